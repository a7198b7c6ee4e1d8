package code

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"golang.org/x/tools/txtar"
)

// A world is the preset on a real module, with no workflow around it.
type world struct {
	*preset.Preset
	t     testing.TB
	dir   string
	tools plan.Catalog
	keys  int
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shop(t testing.TB, settings string) *world {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	must(t, err)
	files, err := txtar.FS(archive)
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, files))
	return open(t, dir, settings)
}

func open(t testing.TB, dir, settings string) *world {
	t.Helper()
	cfg, err := config.Parse([]byte(settings), dir)
	must(t, err)
	options, _ := json.Marshal(Options{Dir: dir})
	w := &world{t: t, dir: dir, tools: plan.Builtins(true)}
	w.Preset, err = Open(t.Context(), preset.Env{Config: cfg, DataDir: t.TempDir()}, options)
	must(t, err)
	for _, each := range w.Tools {
		w.tools[each.Spec().Name] = each.Spec()
	}
	return w
}

type args = map[string]any

func step(tool string, a args) plan.Step {
	data, _ := json.Marshal(a)
	return plan.Step{Tool: tool, Args: data, Why: "It is needed."}
}

func replace(path, symbol, content string) plan.Step {
	return step(toolEdit, args{"path": path, "symbol": symbol, "content": content})
}

func insert(path, symbol, content string) plan.Step {
	return step(toolEdit, args{"path": path, "symbol": symbol, "content": content, "add": true})
}

func swap(path, old, replacement string) plan.Step {
	return step(toolEdit, args{"path": path, "old": old, "new": replacement})
}

func create(path, content string) plan.Step {
	return step(toolCreate, args{"path": path, "content": content})
}

func remove(path, symbol string) plan.Step {
	return step(toolDelete, args{"path": path, "symbol": symbol})
}

// planOf names the steps s1, s2 and so on, maps their files, and ends in a verification.
func planOf(steps ...plan.Step) *plan.Plan {
	p := &plan.Plan{Steps: append(slices.Clone(steps), plan.Step{Tool: toolVerify})}
	for i := range p.Steps {
		p.Steps[i].ID = fmt.Sprintf("s%d", i+1)
	}
	for path, change := range netChanges(&preset.Draft{Plan: p}) {
		p.Files = append(p.Files, plan.File{Path: path, Change: change})
	}
	return p
}

// check does what the engine does with a saved plan.
func (w *world) check(p *plan.Plan) (*preset.Draft, plan.Findings) {
	w.t.Helper()
	return w.checkIn(preset.Run{Current: &plan.Plan{}}, p, 0)
}

func (w *world) checkIn(run preset.Run, p *plan.Plan, frozen int) (*preset.Draft, plan.Findings) {
	w.t.Helper()
	run.Tools = w.tools
	d := &preset.Draft{Run: run, Plan: new(*p), Frozen: frozen}
	must(w.t, w.Amend(w.t.Context(), d))
	if findings := plan.Lint(d.Plan, plan.Context{Tools: w.tools}); len(findings.Errors()) > 0 {
		return d, findings
	}
	findings, err := w.Lint(w.t.Context(), d)
	must(w.t, err)
	return d, findings
}

// approved returns the writes of a plan that must pass lint.
func (w *world) approved(steps ...plan.Step) []plan.Step {
	w.t.Helper()
	d, findings := w.check(planOf(steps...))
	if len(findings.Errors()) > 0 {
		w.t.Fatal(findings)
	}
	return d.Plan.Steps[:len(steps)]
}

func (w *world) call(s plan.Step, key string) (json.RawMessage, error) {
	w.t.Helper()
	resolved, err := plan.Scope{}.Expand(s.Template())
	must(w.t, err)
	must(w.t, plan.CheckCall(w.tools[s.Tool], resolved, nil))
	i := slices.IndexFunc(w.Tools, func(each tool.Tool) bool { return each.Spec().Name == s.Tool })
	return w.Tools[i].Call(tool.WithKey(w.t.Context(), key), resolved)
}

// make makes writes, each twice as a retry would, and returns the steps that undo them.
func (w *world) make(steps ...plan.Step) (undo []plan.Step) {
	w.t.Helper()
	for _, s := range steps {
		w.keys++
		result, err := w.call(s, fmt.Sprint(w.keys))
		must(w.t, err)
		state := w.snapshot()
		again, err := w.call(s, fmt.Sprint(w.keys))
		if err != nil || string(again) != string(result) {
			w.t.Fatalf("a retry gave %s, %v after %s", again, err, result)
		}
		w.wantState(state)
		if back := w.tools[s.Tool].Undo; back != nil {
			resolved, err := plan.Scope{Lookup: func(string) (json.RawMessage, error) { return result, nil }}.Expand(back.Args)
			must(w.t, err)
			undo = slices.Insert(undo, 0, plan.Step{ID: "undo_" + s.ID, Tool: back.Tool, Args: resolved})
		}
	}
	return undo
}

func (w *world) wantRefusal(s plan.Step, want string) {
	w.t.Helper()
	state := w.snapshot()
	_, err := w.call(s, "refused")
	if outcome, _ := tool.Classify(err); outcome != tool.Refused || !strings.Contains(err.Error(), want) {
		w.t.Errorf("got %s: %v; want a refusal with %q", outcome, err, want)
	}
	w.wantState(state)
}

// snapshot maps each path to its mode and content.
func (w *world) snapshot() map[string]string {
	state := map[string]string{}
	must(w.t, filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			data, _ := os.ReadFile(path)
			state[path] = info.Mode().String() + string(data)
		}
		return err
	}))
	return state
}

func (w *world) wantState(want map[string]string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.snapshot()); diff != "" {
		w.t.Errorf("the files differ (-want +got):\n%s", diff)
	}
}

func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, path))
	must(w.t, err)
	return string(data)
}

func (w *world) write(path, text string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(filepath.Dir(filepath.Join(w.dir, path)), 0o777))
	must(w.t, os.WriteFile(filepath.Join(w.dir, path), []byte(text), 0o666))
}

// meddle is somebody else's edit.
func (w *world) meddle(path, old, replacement string) {
	w.t.Helper()
	wantIn(w.t, w.read(path), old)
	w.write(path, strings.Replace(w.read(path), old, replacement, 1))
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// wantFindings checks that there is one finding for each part, in order.
func wantFindings(t testing.TB, findings plan.Findings, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(findings, parts, func(f plan.Finding, part string) bool { return strings.Contains(f.String(), part) }) {
		t.Errorf("findings:\n%v\nwant:\n%s", findings, strings.Join(parts, "\n"))
	}
}
