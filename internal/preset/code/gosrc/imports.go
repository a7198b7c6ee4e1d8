package gosrc

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/token"
	"strconv"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/imports"
)

// An Import has a Name only if the source gives one.
type Import struct{ Name, Path string }

func Imports(file *ast.File) []Import {
	var all []Import
	for _, spec := range file.Imports {
		var i Import
		if i.Path, _ = strconv.Unquote(spec.Path.Value); spec.Name != nil {
			i.Name = spec.Name.Name
		}
		all = append(all, i)
	}
	return all
}

func (f *File) Imports() []Import { return Imports(f.tree) }

// Qualifiers maps each x in an x.Y that the file does not declare to its Ys.
// It is a package, or a name from another file.
func (f *File) Qualifiers() map[string][]string {
	used := map[string][]string{}
	for n := range ast.Preorder(f.tree) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if x, ok := selector.X.(*ast.Ident); ok && x.Obj == nil {
				used[x.Name] = append(used[x.Name], selector.Sel.Name)
			}
		}
	}
	return used
}

// headerEnd is where the package clause and the imports end.
func (f *File) headerEnd() int {
	var last ast.Node = f.tree.Name
	for _, decl := range f.tree.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.IMPORT {
			last = gen
		}
	}
	_, end := f.span(last)
	return end
}

// WithImports returns the file with imports added and dropped. Nothing below them changes.
func (f *File) WithImports(add, drop []Import) (string, error) {
	if len(add)+len(drop) == 0 {
		return f.text, nil
	}
	start, end := f.offset(f.tree.Package), f.headerEnd()
	header, err := Parse("", f.text[start:end]+"\n")
	if err != nil {
		return "", err
	}
	for _, i := range add {
		astutil.AddNamedImport(header.fset, header.tree, i.Name, i.Path)
	}
	for _, i := range drop {
		astutil.DeleteNamedImport(header.fset, header.tree, i.Name, i.Path)
	}
	var out bytes.Buffer
	if err := format.Node(&out, header.fset, header.tree); err != nil {
		return "", err
	}
	sorted, err := imports.Process("header.go", out.Bytes(), &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8})
	return f.text[:start] + string(bytes.TrimSpace(sorted)) + f.text[end:], err
}
