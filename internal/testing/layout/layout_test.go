package layout

import (
	"encoding/json"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

const module = "github.com/planward/planward/"

// A ban keeps packages from importing others. In a pattern, "/..." takes in the packages below.
type ban struct {
	from, to []string
	// direct allows the import by way of another package.
	direct bool
	why    string
}

var bans = []ban{
	{
		from: []string{"internal/run/..."}, to: []string{"go.temporal.io/...", "workflows", "activities"},
		why: "the rules of a run are tested without Temporal",
	},
	{
		from: []string{"workflows"}, to: []string{"activities", "internal/config", "modernc.org/sqlite/..."},
		why: "the workflow reaches the config, searching and storage only through activities",
	},
	{
		from: []string{"activities"}, to: []string{"internal/eval/...", "activities/presets", "internal/preset/code/...", "internal/preset/research/...", "go/types"},
		why: "a program that embeds a worker links only what it asks for",
	},
	{
		from: []string{"internal/observe/...", "internal/web", "internal/view/..."}, to: []string{"internal/preset/code/...", "internal/preset/research/..."},
		why: "only the list of presets and their own commands know them by name",
	},
	{
		from: []string{"internal/demo/shop", "internal/demo/onboarding"}, to: []string{"internal/demo"},
		why: "the demo uses its examples, and not the other way round",
	},
	{
		from: []string{"internal/audit"}, to: []string{"internal/run/revision", "internal/run/gate", "internal/run/quorum", "internal/run/ledger", "internal/run/budget"}, direct: true,
		why: "a fault in the workflow's rules would pass an audit that used them",
	},
	{
		from: []string{"worker", "starter", "activities", "internal/cli/..."}, to: []string{"go.temporal.io/server/..."},
		why: "only the planward program links the Temporal server, which is slow to build",
	},
}

type pkg struct {
	ImportPath, Doc        string
	GoFiles, Imports, Deps []string
}

func packages(t *testing.T) (all []pkg) {
	t.Helper()
	root := testbed.Root(t)
	// Reading the folders tells go test that its cached result depends on them.
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
	cmd := exec.Command("go", "list", "-json=ImportPath,Doc,GoFiles,Imports,Deps", "./...")
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		all = append(all, pkg{})
		if err := decoder.Decode(&all[len(all)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func matches(path string, patterns ...string) bool {
	path = strings.TrimPrefix(path, module)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parent, below := strings.CutSuffix(pattern, "/...")
		return path == parent || below && strings.HasPrefix(path, parent+"/")
	})
}

func TestImportsPointTheRightWay(t *testing.T) {
	all := packages(t)
	for _, b := range bans {
		for _, pattern := range slices.Concat(b.from, b.to) {
			exists := func(path string) bool { return matches(path, pattern) }
			if !slices.ContainsFunc(all, func(p pkg) bool { return exists(p.ImportPath) || slices.ContainsFunc(p.Deps, exists) }) {
				t.Errorf("no package matches %s: bring the ban up to date", pattern)
			}
		}
		for _, p := range all {
			imports := p.Deps
			if b.direct {
				imports = p.Imports
			}
			if i := slices.IndexFunc(imports, func(path string) bool { return matches(path, b.to...) }); i >= 0 && matches(p.ImportPath, b.from...) {
				t.Errorf("%s imports %s, but %s", p.ImportPath, imports[i], b.why)
			}
		}
	}
}

func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	for _, p := range packages(t) {
		if p.Doc == "" && len(p.GoFiles) > 0 {
			t.Errorf("%s has no package comment", p.ImportPath)
		}
	}
}
