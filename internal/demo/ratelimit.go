package demo

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/plan"
)

const ratelimitGoal = "Add rate limiting to the API."

var (
	//go:embed ratelimit.txtar
	notesService []byte
	//go:embed ratelimit.yaml
	ratelimitPlans string
)

func ratelimit() Demo {
	watch := &folderWatch{}
	return Demo{
		Name: "ratelimit", Goal: ratelimitGoal, Preset: code.Name, Answer: "per client",
		Summary: "Lint sends back a code change that would not compile. The next is approved as a diff, made and tested.",
		world: world{
			config:  noTools,
			script:  ratelimitScript,
			prepare: watch.prepare,
			effects: watch.effects,
		},
	}
}

// A folderWatch tells how the service's files have changed, each time it is asked.
type folderWatch struct {
	files   map[string]string
	changes []string
}

func (w *folderWatch) prepare(dir string) (json.RawMessage, error) {
	files, err := txtar.FS(txtar.Parse(notesService))
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return nil, err
	}
	*w = folderWatch{files: readFolder(dir)}
	return json.Marshal(code.Options{Dir: dir})
}

func (w *folderWatch) effects(dir string) []string {
	now := readFolder(dir)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was, existed := w.files[name]; !existed {
			w.changes = append(w.changes, "Created "+name+".")
		} else if was != now[name] {
			w.changes = append(w.changes, "Changed "+name+".")
		}
		delete(w.files, name)
	}
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		w.changes = append(w.changes, "Deleted "+name+".")
	}
	w.files = now
	return w.changes
}

func readFolder(dir string) map[string]string {
	files, folder := map[string]string{}, os.DirFS(dir)
	_ = fs.WalkDir(folder, ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(folder, name); err == nil {
			files[name] = string(data)
		}
		return nil
	})
	return files
}

func ratelimitScript(r scripted.Request) scripted.Reply {
	if !strings.Contains(r.Text(), ratelimitGoal) {
		return playbook.Unknown(ratelimitGoal)
	}
	prompt := playbook.Prompt(r.Text())
	scope, key := "per client", "key, _, _ := net.SplitHostPort(r.RemoteAddr)"
	if prompt.Shows("answer", `"per endpoint"`) {
		scope, key = "per endpoint", "key := r.URL.Path"
	}
	book := playbook.Must[playbook.Book]([]byte(strings.NewReplacer("SCOPE", scope, "KEY", key).Replace(ratelimitPlans)))
	findings, refused := strings.CutPrefix(r.Last(), "That reply was refused")
	switch {
	case r.Task == "plan":
		return playbook.Whole(book["explore"], "read the router, its callers and the settings, and ask what the limit is for.")
	case r.Task == "review":
		return playbook.Keep()
	case r.Task != "extend":
		return playbook.Unreachable("the script has only one change to offer, and cannot read feedback or failures.")
	case !refused:
		return playbook.Whole(withUsualMistakes(book["change"]), "add a limiter.")
	}
	var faults []string
	for line := range strings.Lines(findings) {
		if fault, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			faults = append(faults, fmt.Sprintf("(%d) %s.", len(faults)+1, fault))
		}
	}
	return playbook.Whole(book["change"], "this mends the first draft, which lint sent back: "+strings.Join(faults, " "))
}

// withUsualMistakes returns the plan as a hasty planner writes it: a type comes
// after its use, a caller is forgotten, a file is not in the map, and a test is a stub.
func withUsualMistakes(p plan.Plan) plan.Plan {
	p.Steps[0], p.Steps[1] = p.Steps[1], p.Steps[0]
	p.Steps = slices.DeleteFunc(p.Steps, func(step plan.Step) bool { return step.ID == "main_call" })
	p.Files = slices.DeleteFunc(p.Files, func(file plan.File) bool { return file.Path == "main.go" || file.Path == "config.yaml" })
	p.Steps[len(p.Steps)-2].Args = json.RawMessage(`{"path": "api/router_test.go", "symbol": "TestRateLimit", "add": true,
		"content": "func TestRateLimit(t *testing.T) {\n// implement this\n}"}`)
	return p
}
