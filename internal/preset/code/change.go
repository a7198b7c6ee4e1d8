package code

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/planward/planward/internal/preset/code/gomodule"
	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/plan"
)

// The tools that lint knows by name.
const (
	toolCreate  = "code_create"
	toolEdit    = "code_edit"
	toolDelete  = "code_delete"
	toolRestore = "code_restore"
	toolVerify  = "code_verify"
	toolRead    = "code_read"
	toolSymbol  = "code_symbol"
)

// A change is the arguments of a write. Lint makes it on an overlay, and the tool
// then makes it by the same code.
type change struct {
	tool    string
	Path    string `json:"path"`
	Symbol  string `json:"symbol"`
	Content string `json:"content"`
	Add     bool   `json:"add"`
	After   string `json:"after"`
	Old     string `json:"old"`
	New     string `json:"new"`
	// Was is the stamp of what it changes, as the plan saw it.
	Was string `json:"was"`
	// Check lists the folders to type-check. It is empty inside a group.
	Check []string `json:"check"`

	// The rest is for code_restore.
	To      string `json:"to"`
	Mode    uint32 `json:"mode"`
	Folders int    `json:"folders"`
}

func isWrite(tool string) bool {
	return tool == toolCreate || tool == toolEdit || tool == toolDelete || tool == toolRestore
}

// changeOf returns false if the step is no write, or its arguments cannot be read.
func changeOf(step plan.Step) (c change, ok bool) {
	ok = isWrite(step.Tool) && json.Unmarshal(step.Args, &c) == nil
	c.tool, c.Symbol = step.Tool, gosrc.Symbol(c.Symbol)
	return c, ok
}

func (c change) isGo() bool { return strings.HasSuffix(c.Path, ".go") }

// isSource is false for test data, which may be wrong on purpose.
func (c change) isSource() bool { return c.isGo() && !strings.Contains("/"+c.Path, "/testdata/") }

// target names what the change replaces.
func (c change) target() string {
	if c.Symbol == "" {
		return c.Path
	}
	return c.Symbol + " in " + c.Path
}

// dirs returns the folders whose packages the change can break.
func (c change) dirs() []string {
	switch {
	case c.isGo():
		return []string{path.Dir(c.Path)}
	case gomodule.IsManifest(c.Path):
		return []string{gomodule.Everywhere}
	}
	return nil
}

func parseGo(name string, f *tree.File) (*gosrc.File, error) {
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	return gosrc.Parse(name, text)
}

// source returns the declaration that the change is about, as a file has it, or "".
func (c change) source(f *tree.File) string {
	if file, err := parseGo(c.Path, f); err == nil {
		if found := file.Find(c.Symbol); len(found) > 0 {
			return file.Source(found[0])
		}
	}
	return ""
}

// stamp returns the hash of the declaration or the file that the change is about.
func (c change) stamp(f *tree.File) string {
	if c.Symbol == "" {
		return f.Hash()
	}
	if source := c.source(f); source != "" {
		return tree.Hash(source)
	}
	return tree.Absent
}

// read returns the file that the change is about, if it may be named.
func (c change) read(view *tree.View) (*tree.File, error) {
	if err := view.Check(c.Path); err != nil {
		return nil, refuse("", "path", "%v", err)
	}
	f, err := view.Read(c.Path)
	if err != nil {
		return nil, refuse("", "path", "%v", err)
	}
	return f, nil
}

func (r *repository) permit(c change) error {
	if pattern := r.protected.Match(c.Path); pattern != "" {
		return refuse("", "path", "%s is protected (by %q in code.protected): no plan may change it", c.Path, pattern)
	}
	return nil
}

// apply returns what the change makes of a file. If that is not as the plan saw
// it, the change is refused, unless there is nothing left for it to do.
func (r *repository) apply(ctx context.Context, view *tree.View, c change, before *tree.File) (*tree.File, error) {
	if c.tool == toolRestore {
		return r.restore(ctx, view, c, before)
	}
	now := c.stamp(before)
	if now == c.Was {
		return r.transform(ctx, view, c, before)
	}
	if _, err := parseGo(c.Path, before); c.Symbol != "" && before != nil && err != nil {
		return nil, refuse(staleFile, "was", "%s has changed since the plan saw it, and no longer parses: %v", c.Path, err)
	}
	switch {
	case now == tree.Absent && c.tool == toolDelete:
		return before, nil
	case now == tree.Absent:
		return nil, refuse(missingEntity, "was", "%s is gone since the plan saw it%s", c.target(), r.alternatives(view, c, before))
	case c.tool == toolCreate || c.tool == toolEdit && c.Symbol != "":
		again, from := c, before
		if again.Add = false; c.tool == toolCreate {
			from = nil
		}
		if after, err := r.transform(ctx, view, again, from); err == nil && after.Hash() == before.Hash() {
			return before, nil
		}
	}
	if c.Symbol == "" {
		return nil, refuse(staleFile, "was", "%s has changed since the plan saw it, and that change must be kept: read it again", c.Path)
	}
	return nil, refuse(staleFile, "was", "%s has changed since the plan saw it, and that change must be kept: read it again, or start from what it is now:\n%s",
		c.target(), c.source(before))
}

// typeCheck returns the problems of the packages in dirs and of those that depend on them.
func (r *repository) typeCheck(ctx context.Context, view *tree.View, dirs []string) ([]gomodule.Problem, error) {
	module, err := r.loader.Load(view)
	if err != nil {
		return nil, fmt.Errorf("type-check: %w", err)
	}
	return module.Check(ctx, dirs)
}
