// Package code tests the code preset end to end: on a real Temporal server, on
// real Go modules, and with a model's replies scripted over the wire.
package code

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestMain(m *testing.M) { rig.Main(m) }

type files = map[string]string

var calculator = files{
	"go.mod":       "module example.com/calc\n\ngo 1.22\n",
	"calc.go":      "package calc\n\nfunc One() int { return 1 }\n\nfunc Two() int { return 2 }\n\nfunc Three() int { return 3 }\n\nfunc Scale(n int) int { return n }\n",
	"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestScale(t *testing.T) {\n\tif Scale(1) != 1 {\n\t\tt.Fatal(\"the scale is off\")\n\t}\n}\n",
	"use/use.go": "package use\n\nimport \"example.com/calc\"\n\nfunc A() int { return calc.Scale(1) }\n\nfunc B() int { return calc.Scale(2) }\n\n" +
		"func C() int { return calc.Scale(3) }\n\nfunc D() int { return calc.Scale(4) }\n",
}

// buildOnly spares most tests the time that linking a test program takes.
const buildOnly = "code: {verify: [[go, build, ./...]]}"

type world struct {
	*rig.Rig
	t    *testing.T
	repo string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, o rig.Options) *world {
	w := &world{t: t, repo: t.TempDir()}
	o.Roots = []string{w.repo}
	w.Rig = rig.New(t, o)
	for path, text := range calculator {
		w.write(path, text)
	}
	return w
}

func scriptedWorld(t *testing.T, script rig.Script) *world {
	t.Parallel()
	return newWorld(t, rig.Options{Model: script.Model(), Config: buildOnly})
}

func (w *world) start(auto bool) *rig.Run {
	options, _ := json.Marshal(files{"dir": w.repo})
	return w.Start(workflows.Input{Goal: "Change the calculator.", Preset: "code", Options: options, AutoApprove: auto})
}

func (w *world) undo(run *rig.Run) {
	w.t.Helper()
	ended := run.Describe().GetWorkflowExecutionInfo().GetExecution().GetRunId()
	w.StartAs(run.ID, workflows.Input{Undo: ended, AutoApprove: true}).End(workflows.Completed)
	w.wantFiles(calculator)
}

func (w *world) write(path, text string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(filepath.Dir(filepath.Join(w.repo, path)), 0o777))
	must(w.t, os.WriteFile(filepath.Join(w.repo, path), []byte(text), 0o666))
}

func (w *world) files() files {
	all, folder := files{}, os.DirFS(w.repo)
	must(w.t, fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, err error) error {
		if data, err := fs.ReadFile(folder, path); err == nil {
			all[path] = string(data)
		}
		return err
	}))
	return all
}

func (w *world) wantFiles(want files) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.files()); diff != "" {
		w.t.Errorf("the files differ (-want +got):\n%s", diff)
	}
}

// edited returns the calculator with pairs of old and new text replaced.
func edited(pairs ...string) files {
	all := files{}
	for path, text := range calculator {
		all[path] = strings.NewReplacer(pairs...).Replace(text)
	}
	return all
}

func edit(path, symbol, content string) plan.Step {
	args, _ := json.Marshal(files{"path": path, "symbol": symbol, "content": content})
	return plan.Step{ID: "edit_" + symbol, Tool: "code_edit", Args: args, Why: "The task asks for it."}
}

func returns(symbol, value string) plan.Step {
	return edit("calc.go", symbol, "func "+symbol+"() int { return "+value+" }")
}

// change is a scripted plan of edits, with their map and a verification.
func change(steps ...plan.Step) scripted.Reply {
	p, mapped := plan.Plan{Steps: append(steps, plan.Step{ID: "verify", Tool: "code_verify"})}, map[string]bool{}
	for _, step := range steps {
		var args struct{ Path string }
		if json.Unmarshal(step.Args, &args) == nil && args.Path != "" && !mapped[args.Path] {
			mapped[args.Path], p.Files = true, append(p.Files, plan.File{Path: args.Path, Change: plan.Modify})
		}
	}
	data, _ := json.Marshal(p)
	return rig.Say(`{"decision": "plan", "reason": "A scripted reply.", ` + string(data[1:]))
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// lastWord returns the last message of a request, which for a repair holds lint's findings.
func lastWord(r scripted.Request) string { return r.Messages[len(r.Messages)-1].Content }
