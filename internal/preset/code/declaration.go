package code

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
)

// editDeclaration returns a Go file's text with one declaration replaced, added or deleted.
func (r *repository) editDeclaration(ctx context.Context, view *tree.View, c change, before *tree.File) (string, error) {
	if !c.isGo() {
		return "", refuse("", "symbol", "only a Go file has symbols: edit %s with old and new", c.Path)
	}
	file, err := parseGo(c.Path, before)
	if err != nil {
		return "", refuse("", "path", "the file does not parse, so mend it with old and new: %v", err)
	}
	found := file.Find(c.Symbol)
	switch several := c.Symbol == "init" || c.Symbol == "_"; {
	case c.Add && len(found) > 0 && !several:
		return "", refuse("", "add", "%s exists already: leave out add to replace it", c.target())
	case !c.Add && len(found) == 0:
		hint := ""
		if c.tool == toolEdit {
			hint = ". If it is meant to be new, set add: true"
		}
		return "", refuse(missingEntity, "symbol", "%s has no %s%s%s", c.Path, c.Symbol, r.alternatives(view, c, before), hint)
	case !c.Add && len(found) > 1:
		return "", refuse("", "symbol", "%s declares %s more than once: edit it with old and new", c.Path, c.Symbol)
	}
	if c.tool == toolDelete {
		text, err := file.Delete(found[0])
		if err != nil {
			return "", refuse("", "symbol", "%v", err)
		}
		return r.fixImports(ctx, view, c, file, text, nil)
	}
	snippet, err := gosrc.ParseSnippet(c.Symbol, c.Content)
	if err != nil {
		return "", refuse("", "content", "%v", err)
	}
	var text string
	switch above := file.Find(gosrc.Symbol(c.After)); {
	case !c.Add:
		if text, err = file.Replace(found[0], snippet); err != nil {
			return "", refuse("", "content", "%v", err)
		}
	case c.After == "":
		text = file.Add(snippet, nil)
	case len(above) == 0:
		return "", refuse(missingEntity, "after", "%s has no %s%s", c.Path, c.After, nearest(c.After, file.Names()))
	default:
		text = file.Add(snippet, &above[0])
	}
	return r.fixImports(ctx, view, c, file, text, snippet.Imports())
}

// alternatives ends a message about a missing file or symbol with what may have been meant.
func (r *repository) alternatives(view *tree.View, c change, f *tree.File) string {
	paths, _ := view.List()
	if f == nil {
		return nearest(c.Path, paths)
	}
	var names []string
	for _, other := range paths {
		if path.Dir(other) != path.Dir(c.Path) || !strings.HasSuffix(other, ".go") {
			continue
		}
		sibling, _ := view.Read(other)
		file, err := parseGo(other, sibling)
		if err != nil {
			continue
		}
		if other != c.Path && len(file.Find(c.Symbol)) > 0 {
			return fmt.Sprintf("; it is in %s", other)
		}
		names = append(names, file.Names()...)
	}
	return nearest(c.Symbol, names)
}
