package rig

import (
	"flag"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// parallel replaces the default of one test for each core, as these tests wait
// far more than they compute.
const parallel = "12"

var server struct {
	sync.Mutex
	managed      bool
	address, web string
	stops        []func()
}

// Main runs a package's tests, and then stops the server that they shared. Call
// it from TestMain.
func Main(m *testing.M) {
	flag.Parse()
	chosen := false
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "test.parallel" })
	if !chosen {
		_ = flag.Set("test.parallel", parallel)
	}
	server.managed = true
	m.Run()
	for _, stop := range slices.Backward(server.stops) {
		stop()
	}
}

// Full reports whether slow cases should run at their full size.
func Full() bool { return os.Getenv("PLANWARD_FULL") == "1" }

// outlasting lets the server outlive the test that happened to start it.
type outlasting struct{ testing.TB }

func (outlasting) Cleanup(stop func()) { server.stops = append(server.stops, stop) }

// serve starts the package's server if it is not yet running.
func serve(t testing.TB) (address, web string) {
	t.Helper()
	testbed.SkipIfShort(t, "a Temporal server")
	server.Lock()
	defer server.Unlock()
	if !server.managed {
		t.Fatal("this package needs: func TestMain(m *testing.M) { rig.Main(m) }")
	}
	if server.address == "" {
		dir, err := os.MkdirTemp("", "planward-rig-")
		if err != nil {
			t.Fatal(err)
		}
		owner := outlasting{t}
		owner.Cleanup(func() { _ = os.RemoveAll(dir) })
		cmd := testbed.Command(t, dir, "serve", "--port", "0", "--ui-port", "0")
		tie(cmd)
		p := testbed.Start(owner, cmd).AwaitServer()
		server.address, server.web = p.Address, p.WebURL
	}
	return server.address, server.web
}
