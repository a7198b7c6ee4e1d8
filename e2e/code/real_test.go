package code

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/planward/planward/internal/rig"
	"github.com/planward/planward/workflows"
)

// A real model may fail to make the change, and the log says how it went. What
// must hold whatever it replies is that the module still compiles, and that a
// run which says completed has passed the module's tests.
func TestARealModel(t *testing.T) {
	url, name := os.Getenv("PLANWARD_REAL_MODEL_URL"), os.Getenv("PLANWARD_REAL_MODEL")
	if url == "" || name == "" {
		t.Skip("set PLANWARD_REAL_MODEL_URL and PLANWARD_REAL_MODEL to try a real model")
	}
	w := newWorld(t, rig.Options{Config: fmt.Sprintf(
		"{models: {default: {base_url: %q, name: %q, context_window: 8192, max_output_tokens: 400, timeout: 15m}}, limits: {max_model_calls: 4, max_time: 1h}}", url, name)})
	options, _ := json.Marshal(files{"dir": w.repo})
	start := time.Now()
	run := w.Start(workflows.Input{Goal: "In calc.go, make the function Two return 22.", Preset: "code", Options: options, AutoApprove: true})
	s := run.Status()
	for ; !s.Status.Ended(); s = run.Status() {
		if s.Idle {
			t.Logf("it waits for a person: %s", rig.Show(s.Questions))
			run.Cancel()
		}
		time.Sleep(2 * time.Second)
	}
	t.Logf("after %s: %s", time.Since(start).Round(time.Second), rig.Show(s))
	t.Logf("calc.go:\n%s", w.files()["calc.go"])
	check := exec.Command("go", "vet", "./...")
	if check.Dir = w.repo; s.Status == workflows.Completed {
		check.Args[1] = "test"
	}
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("the run ended %s and left the module broken:\n%s", s.Status, out)
	}
}
