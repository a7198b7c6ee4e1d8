package examples

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestDoubleCharges(t *testing.T) {
	for _, form := range []string{"api", "sql"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			saved := read(t, example(t, "double-charges/"+form+"-plan.yaml"))
			if lines := strings.Count(saved, "\n"); lines > 20 {
				t.Errorf("the plan has %d lines", lines)
			}
			cmd := exec.Command(testbed.Build(t, "./examples/double-charges"), "-listen", "127.0.0.1:0")
			cmd.Dir = t.TempDir()
			url, file := testbed.Start(t, cmd).Await(`(http://\S+)\n`)[1], filepath.Join(cmd.Dir, "shop.db")
			here := strings.NewReplacer("http://127.0.0.1:9000", url, "shop.db", file)
			r := rig.New(t, rig.Options{Config: here.Replace(read(t, example(t, "double-charges/"+form+".yaml")))})
			db, err := sql.Open("sqlite", file)
			must(t, err)
			defer db.Close()

			for _, answer := range []string{"Refunded 3 charges, 260.99 in all.", "Refunded 0 charges, 0 in all."} {
				if s := r.Apply(saved).End(workflows.Completed); s.Answer != answer {
					t.Errorf("the answer is %q, want %q", s.Answer, answer)
				}
				var refunds string
				must(t, db.QueryRow("SELECT group_concat(charge_id || ' ' || amount, ', ' ORDER BY charge_id) FROM refunds").Scan(&refunds))
				if want := "ch_04 19.99, ch_09 120.5, ch_10 120.5, ch_12 42"; refunds != want {
					t.Errorf("the refunds are %s, want %s", refunds, want)
				}
			}
		})
	}
}
