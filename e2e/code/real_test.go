package code

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

const textPackage = `package text

import "strings"

// Initials returns the first letter of each word.
func Initials(name string) string {
	letters := ""
	for _, word := range strings.Fields(name) {
		letters += word[:1]
	}
	return letters
}

// Mean returns the average length of the words.
func Mean(words []string) int {
	total := 0
	for _, word := range words {
		total += len(word)
	}
	return total / len(words)
}
`

// Each change is judged by a test that is added after the run, so the model never sees it.
func TestARealModel(t *testing.T) {
	url, name := os.Getenv("PLANWARD_REAL_MODEL_URL"), os.Getenv("PLANWARD_REAL_MODEL")
	if url == "" || name == "" {
		t.Skip("set PLANWARD_REAL_MODEL_URL and PLANWARD_REAL_MODEL to try a real model")
	}
	for _, c := range []struct{ name, goal, pkg, holds string }{
		{"constant", "In calc.go, make the function Two return 22.", "calc", "Two() == 22 && One() == 1"},
		{"guard", "Mean panics on an empty list. Make it return 0 for one.", "text", `Mean(nil) == 0 && Mean([]string{"a", "abc"}) == 2`},
		{"behaviour", "Make Initials return capital letters.", "text", `Initials("ada king") == "AK"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, rig.Options{Config: fmt.Sprintf(`
models: {default: {base_url: %q, name: %q, context_window: 8192, max_output_tokens: 600, temperature: 0, timeout: 15m}}
limits: {max_model_calls: 6, max_time: 1h}`, url, name)})
			w.write("text/text.go", textPackage)
			options, _ := json.Marshal(files{"dir": w.repo})
			start := time.Now()
			run := w.Start(workflows.Input{Goal: c.goal, Preset: "code", Options: options, AutoApprove: true})
			s := run.Status()
			for ; !s.Status.Ended(); s = run.Status() {
				if s.Idle {
					t.Logf("it waits for a person: %s", rig.Show(s.Questions))
					run.Cancel()
				}
				time.Sleep(2 * time.Second)
			}
			t.Logf("%s after %s and %d model calls. %s %s", s.Status, time.Since(start).Round(time.Second), s.Usage.ModelCalls, s.Changed, s.Answer)

			w.write(map[string]string{"text": "text/"}[c.pkg]+"hidden_test.go",
				fmt.Sprintf("package %s\n\nimport \"testing\"\n\nfunc TestHidden(t *testing.T) {\n\tif !(%s) {\n\t\tt.Fail()\n\t}\n}\n", c.pkg, c.holds))
			check := exec.Command("go", "test", "./...")
			check.Dir = w.repo
			if out, err := check.CombinedOutput(); err != nil || s.Status != workflows.Completed {
				t.Errorf("the change was not made:\n%s\n%s", out, rig.Show(s))
			}
		})
	}
}
