package gosrc

import (
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/scanner"
	"slices"
	"strings"
)

// A Snippet is one declaration as a plan gives it, with any imports before it.
type Snippet struct {
	file *File
	decl Decl
}

// ParseSnippet reads content, which must declare symbol and be one declaration.
func ParseSnippet(symbol, content string) (*Snippet, error) {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	f, err := Parse("", content)
	if err != nil {
		// On the first line, the clause leaves the numbers of lines as they are.
		if f, err = Parse("", "package p;"+content); err != nil {
			if list, ok := errors.AsType[scanner.ErrorList](err); ok {
				err = fmt.Errorf("line %d: %s", list[0].Pos.Line, list[0].Msg)
			}
			return nil, fmt.Errorf("is not a whole Go declaration: %w", err)
		}
		content = "package p\n\n" + content
	}
	formatted, err := format.Source([]byte(content))
	if err == nil {
		f, err = Parse("", string(formatted))
	}
	if err != nil {
		return nil, fmt.Errorf("is not a whole Go declaration: %w", err)
	}
	decls, found := Decls(f.tree), f.Find(symbol)
	switch {
	case len(decls) == 0:
		return nil, fmt.Errorf("declares nothing: give the whole declaration of %s", symbol)
	case len(found) == 0:
		return nil, fmt.Errorf("declares %s, not %s: a method is named Type.Method, and to rename, add the new name and delete the old", listed(f.Names()), symbol)
	case decls[0].Node != decls[len(decls)-1].Node:
		return nil, fmt.Errorf("declares %s: a step changes one declaration, so give each its own", listed(f.Names()))
	}
	return &Snippet{f, found[0]}, nil
}

func listed(names []string) string { return strings.Join(names[:min(len(names), 8)], ", ") }

func (s *Snippet) Imports() []Import { return s.file.Imports() }

// text returns the declaration with all the comments around it.
func (s *Snippet) text() string { return strings.TrimSpace(s.file.text[s.file.headerEnd():]) }

func grouped(d Decl) bool {
	gen, ok := d.Node.(*ast.GenDecl)
	return ok && gen.Lparen.IsValid()
}

// Replace returns the file with a snippet in place of a declaration. One that
// has no doc comment keeps the old one.
func (f *File) Replace(d Decl, s *Snippet) (string, error) {
	if grouped(d) && !grouped(s.decl) && len(d.Node.(*ast.GenDecl).Specs) > 1 {
		return f.replaceSpec(d, s)
	}
	start, end := f.span(d.Node)
	if docOf(s.decl.Node) == nil {
		start = f.offset(d.Node.Pos())
	}
	return f.text[:start] + s.text() + f.text[end:], nil
}

func (f *File) replaceSpec(d Decl, s *Snippet) (string, error) {
	if d.Kind != s.decl.Kind {
		return "", fmt.Errorf("%s is in a %s group, so it cannot become a %s: delete it, then add it", d.Name, d.Kind, s.decl.Kind)
	}
	start, end := f.span(d.Spec)
	from, to := s.file.span(s.decl.Node)
	doc := s.file.text[from:s.file.offset(s.decl.Node.Pos())]
	if doc == "" {
		start = f.offset(d.Spec.Pos())
	}
	return f.inGroup(d, start, end, doc+s.file.text[s.file.offset(s.decl.Spec.Pos()):to])
}

// inGroup replaces a part of d's group, and aligns the group again.
func (f *File) inGroup(d Decl, start, end int, text string) (string, error) {
	from, to := f.offset(d.Node.Pos()), f.offset(d.Node.End())
	group, err := format.Source([]byte(f.text[from:start] + text + f.text[min(end, to-1):to]))
	return f.text[:from] + string(group) + f.text[to:], err
}

// Add returns the file with a snippet below a declaration or, with nil, at its end.
func (f *File) Add(s *Snippet, after *Decl) string {
	end := len(strings.TrimRight(f.text, " \t\r\n"))
	if after == nil {
		return f.text[:end] + "\n\n" + s.text() + "\n"
	}
	_, end = f.span(after.Node)
	return f.text[:end] + "\n\n" + s.text() + f.text[end:]
}

// Delete returns the file without a declaration and its comments.
func (f *File) Delete(d Decl) (string, error) {
	if spec, ok := d.Spec.(*ast.ValueSpec); ok && len(spec.Names) > 1 {
		return "", fmt.Errorf("%s shares its declaration with other names: replace that with code_edit", d.Name)
	}
	if gen, ok := d.Node.(*ast.GenDecl); ok && len(gen.Specs) > 1 {
		if d.Kind == "const" && d.Spec != gen.Specs[len(gen.Specs)-1] && slices.ContainsFunc(gen.Specs, implicit) {
			return "", fmt.Errorf("deleting %s would change the values of the constants below it: replace the whole group with code_edit", d.Name)
		}
		start, end := f.span(d.Spec)
		return f.inGroup(d, len(strings.TrimSuffix(strings.TrimRight(f.text[:start], " \t"), "\n")), end, "")
	}
	start, end := f.span(d.Node)
	above, below := strings.TrimRight(f.text[:start], " \t\r\n"), strings.TrimLeft(f.text[end:], " \t\r\n;")
	if below == "" {
		return above + "\n", nil
	}
	return above + "\n\n" + below, nil
}

// implicit reports whether a constant's value depends on its place in its group.
func implicit(spec ast.Spec) bool {
	values := spec.(*ast.ValueSpec).Values
	for _, value := range values {
		for n := range ast.Preorder(value) {
			if ident, ok := n.(*ast.Ident); ok && ident.Name == "iota" {
				return true
			}
		}
	}
	return len(values) == 0
}
