package crash

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"golang.org/x/sys/unix"
)

const diskBytes = 48 << 20

// A disk is a small file system of the test's own.
type disk struct {
	t   *testing.T
	dir string
}

// mountDisk skips the test, also under CI, where it lacks the right to mount.
func mountDisk(t *testing.T) disk {
	testbed.SkipIfShort(t, "a Temporal server")
	d := disk{t, t.TempDir()}
	if err := unix.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprintf("size=%d", diskBytes)); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(d.dir, unix.MNT_DETACH)) })
	return d
}

func (d disk) fill() {
	if err := os.WriteFile(filepath.Join(d.dir, "ballast"), make([]byte, diskBytes+1), 0o600); !errors.Is(err, unix.ENOSPC) {
		d.t.Errorf("the disk did not fill up: %v", err)
	}
}

func (d disk) free() { must(d.t, os.Remove(filepath.Join(d.dir, "ballast"))) }

// serve serves tools that fill the disk when one of them is first called.
func (d disk) serve(trigger string, tools http.Handler) (url string) {
	fill := sync.OnceFunc(d.fill)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/"+trigger {
			fill()
		}
		tools.ServeHTTP(w, r)
	}))
	d.t.Cleanup(endpoint.Close)
	return endpoint.URL
}

func (d disk) write(name string, text []byte) {
	must(d.t, os.WriteFile(filepath.Join(d.dir, name), text, 0o600))
}

func TestKettleGoesOnOnceAFullDiskHasRoom(t *testing.T) {
	t.Parallel()
	d, tools, mux := mountDisk(t), shop.New(), http.NewServeMux()
	mux.Handle("/", tools)
	mux.Handle("/v1/", scripted.Handler(shop.Script))
	d.write("planward.yaml", shop.Config(d.serve("issue_refund", mux), true))
	args := []string{"run", shop.KettleGoal, "--id", kettleID, "--yes"}

	d.fill()
	if _, stderr, exit := testbed.Run(t, d.dir, args...); exit != 1 || !strings.Contains(stderr, "the disk is full: free some space") {
		t.Errorf("on a disk that is full from the start, run left with code %d and said:\n%s", exit, stderr)
	}
	if calls := tools.Calls(); len(calls) > 0 {
		t.Fatalf("a run that could not start made the calls %v", calls)
	}
	d.free()

	// This time the disk fills while the refund is in flight.
	run := testbed.Start(t, testbed.Command(t, d.dir, args...))
	run.Await(`is full\. .*free some space`)
	if effects := tools.Effects(); len(effects) != 1 {
		t.Errorf("while nothing could be recorded, the shop had the effects %v", effects)
	}
	d.free()
	if exit := run.Wait(); exit != 0 || !strings.Contains(run.Stdout(), "refunded 39.99") {
		t.Fatalf("once there was room, run left with code %d:\n%s%s", exit, run.Stdout(), run.Stderr())
	}
	if effects := tools.Effects(); len(effects) != 2 || effects[0].Tool != "issue_refund" || effects[1].Tool != "email_customer" {
		t.Errorf("the shop had the effects %v", effects)
	}
	passesAudit(t, dial(t, testbed.Serve(t, d.dir).Address), d.dir, kettleID, 2)
}

func TestALargeResultWaitsForRoomInTheBlobStore(t *testing.T) {
	t.Parallel()
	d, dir, calls := mountDisk(t), t.TempDir(), make(chan struct{}, 100)
	url := d.serve("export", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls <- struct{}{}
		_, _ = io.WriteString(w, strings.Repeat("x", 1<<20))
	}))
	config := fmt.Sprintf("blobs: %q\ntools: {export: {http: {url: %q}}}", d.dir, url+"/export")
	must(t, os.WriteFile(filepath.Join(dir, "planward.yaml"), []byte(config), 0o600))
	server := testbed.Serve(t, dir)
	c := dial(t, server.Address)
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: workflows.TaskQueue}, workflows.WorkflowType,
		workflows.Input{AutoApprove: true, Plan: rig.Text(`{steps: [{id: all, tool: export}], answer: "${size(all.text)} bytes"}`)})
	must(t, err)

	server.Await(`cannot be stored.*(no space left|disk is full)`)
	d.free()
	var s workflows.Status
	rig.Until(t, "the run to end", func() bool {
		s, err = status(t.Context(), c, run.GetID())
		return err == nil && (s.Status.Ended() || s.Idle)
	})
	if s.Status != workflows.Completed || s.Answer != "1048576 bytes" || len(calls) != 1 {
		t.Errorf("after %d calls of the write, the run stands at %s", len(calls), rig.Show(s))
	}
}
