package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

// interrupted leaves the run "r" with the first of its two writes made.
func interrupted(t *testing.T, d *postTool) {
	t.Helper()
	p := start(t, d.dir, "apply", "two.yaml", "--id", "r", "--yes")
	d.awaitCall(t)
	p.Signal(os.Interrupt)
	p.Await("sends no new write until it is resumed")
	d.release()
	wantExit(t, p, 130)
}

func TestAnInterruptedRunWritesNoMoreUntilItIsResumed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serve  bool
		then   string
		writes int
	}{
		"resume":              {false, "resume", 4},
		"resume, under serve": {true, "resume", 4},
		"cancel":              {false, "cancel", 3},
		"cancel, under serve": {true, "cancel", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := servePostTool(t)
			if c.serve {
				testbed.Serve(t, d.dir)
			}
			interrupted(t, d)
			wantExit(t, start(t, d.dir, "apply", "two.yaml", "--yes", "--var", "who=other"), 0)
			d.wantEachOnce(t, 3)
			start(t, d.dir, "list").Await("paused")
			start(t, d.dir, c.then, "r").Wait()
			d.wantEachOnce(t, c.writes)
			start(t, d.dir, "show", "r").Await(map[string]string{"resume": "completed", "cancel": "canceled"}[c.then])
		})
	}
}

func TestACommandMakesNoCallForARunThatItDoesNotName(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	d.release()
	wantExit(t, start(t, d.dir, "apply", "two.yaml", "--id", "left", "--yes", "--detach"), 0)
	wantExit(t, start(t, d.dir, "apply", "two.yaml", "--yes", "--var", "who=other"), 0)
	d.wantEachOnce(t, 2)
	wantExit(t, start(t, d.dir, "resume", "left"), 0)
	d.wantEachOnce(t, 4)
}

func TestInterruptDoesNotWaitForAHungModel(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 10)
	model := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(model.Close)
	dir := t.TempDir()
	write(t, dir, "planward.yaml", "models: {default: {name: hung, timeout: 20m, base_url: '"+model.URL+"'}}")
	p := start(t, dir, "run", "Say hello.", "--yes")
	rig.Until(t, "the model to be asked", func() bool { return len(asked) > 0 })
	p.Signal(os.Interrupt)
	wantExit(t, p, 130)
}
