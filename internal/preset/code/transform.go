package code

import (
	"context"
	"go/format"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
)

// transform returns what a change makes of a file, whatever its stamp.
func (r *repository) transform(ctx context.Context, view *tree.View, c change, before *tree.File) (*tree.File, error) {
	switch {
	case c.tool == toolCreate && before != nil:
		return nil, refuse("", "path", "%s exists already: change it with code_edit", c.Path)
	case c.tool == toolCreate:
		return r.create(ctx, view, c)
	case before == nil:
		return nil, refuse(missingEntity, "path", "there is no file %s%s", c.Path, r.alternatives(view, c, nil))
	case c.tool == toolDelete && c.Symbol == "":
		return nil, nil
	}
	text, err := before.Text()
	switch {
	case err != nil:
		err = refuse("", "path", "%s cannot be edited: %v", c.Path, err)
	case c.Symbol != "" && c.Old+c.New == "":
		text, err = r.editDeclaration(ctx, view, c, before)
	case c.Old != "" && c.Symbol+c.Content+c.After == "":
		if text, err = replaceOnce(c, text); err == nil {
			err = stillParses(c, before, text)
		}
	default:
		err = refuse("", "", "give either symbol and content, for a Go declaration, or old and new, for any text")
	}
	if err != nil {
		return nil, err
	}
	return before.WithText(text), nil
}

func (r *repository) create(ctx context.Context, view *tree.View, c change) (*tree.File, error) {
	if !c.isSource() {
		return tree.NewFile([]byte(c.Content), 0), nil
	}
	if _, err := gosrc.Parse(c.Path, c.Content); err != nil {
		return nil, refuse("", "content", "is not a whole Go file: %v", err)
	}
	formatted, err := format.Source([]byte(c.Content))
	if err != nil {
		return nil, refuse("", "content", "is not a whole Go file: %v", err)
	}
	text, err := r.fixImports(ctx, view, c, nil, string(formatted), nil)
	return tree.NewFile([]byte(text), 0), err
}

func replaceOnce(c change, text string) (string, error) {
	old, replacement := strings.ReplaceAll(c.Old, "\r\n", "\n"), strings.ReplaceAll(c.New, "\r\n", "\n")
	// A file with mixed line ends keeps them, so a match may have to cross a CRLF.
	if crlf := strings.ReplaceAll(old, "\n", "\r\n"); !strings.Contains(text, old) && strings.Contains(text, crlf) {
		old, replacement = crlf, strings.ReplaceAll(replacement, "\n", "\r\n")
	}
	first := strings.Index(text, old)
	switch {
	case first < 0:
		return "", refuse(missingEntity, "old", "%s does not hold this text: copy it exactly, with its spaces", c.Path)
	case first != strings.LastIndex(text, old):
		return "", refuse("", "old", "%s holds this text more than once: give more of the lines around it", c.Path)
	}
	return text[:first] + replacement + text[first+len(old):], nil
}

// stillParses refuses a text edit that breaks a Go file's syntax, as no later step could find a declaration in it.
func stillParses(c change, before *tree.File, text string) error {
	if _, err := parseGo(c.Path, before); err == nil && c.isSource() {
		if _, err := gosrc.Parse(c.Path, text); err != nil {
			return refuse("", "new", "leaves a syntax error: %v", err)
		}
	}
	return nil
}

// fixImports returns an edited Go file with the imports that it needs.
func (r *repository) fixImports(ctx context.Context, view *tree.View, c change, before *gosrc.File, text string, stated []gosrc.Import) (string, error) {
	after, err := gosrc.Parse(c.Path, text)
	if err != nil {
		return "", refuse("", "content", "leaves a file that does not parse: %v", err)
	}
	module, err := r.loader.Load(view)
	if err != nil {
		return "", err
	}
	return module.FixImports(ctx, c.Path, before, after, stated)
}
