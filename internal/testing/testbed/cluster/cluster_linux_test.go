package cluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/planward/planward/internal/testing/testbed"
)

const parentVariable = "CLUSTER_TEST_PARENT_DIR"

func TestARestartedClusterEndsWithAParentThatIsKilled(t *testing.T) {
	if dir := os.Getenv(parentVariable); dir != "" {
		beParent(t, dir)
		return
	}
	testbed.SkipIfShort(t, "a Temporal server on PostgreSQL")
	if _, err := findPostgres(); err != nil {
		unavailable(t, err)
	}
	testbed.Build(t, serverPackage)
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = testbed.Env(parentVariable + "=" + t.TempDir())
	parent := testbed.Start(t, cmd)
	found := parent.Await(`serving (\S+) and (\S+) from (.+)\n`)
	defer os.RemoveAll(found[3])
	parent.Kill()
	for _, address := range found[1:3] {
		for deadline := time.Now().Add(testbed.Patience); ; time.Sleep(20 * time.Millisecond) {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				break
			}
			_ = conn.Close()
			if time.Now().After(deadline) {
				t.Fatalf("%s is still served", address)
			}
		}
	}
}

func beParent(t *testing.T, dir string) {
	c := Need(t, Options{Dir: dir})
	started := func() string {
		conn, err := pgconn.Connect(t.Context(), c.DatabaseURL)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		results, err := conn.Exec(t.Context(), "SELECT pg_postmaster_start_time()").ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return string(results[0].Rows[0][0])
	}
	before := started()
	if err := c.RestartDatabase(t.Context()); err != nil || started() == before {
		t.Fatalf("PostgreSQL has not restarted: %v", err)
	}
	fmt.Printf("serving %s and %s from %s\n", c.Address, c.database.url("").Host, c.database.dir)
	time.Sleep(testbed.Patience)
}
