// Package gosrc finds and changes the declarations of one Go file. It works on
// bytes, so that all of the file that is not edited stays exactly as it was.
package gosrc

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

// A File is parsed source.
type File struct {
	text string
	fset *token.FileSet
	tree *ast.File
}

// Parse reads a file. name appears in errors.
func Parse(name, text string) (*File, error) {
	fset := token.NewFileSet()
	tree, err := parser.ParseFile(fset, name, text, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	return &File{text, fset, tree}, nil
}

func (f *File) offset(pos token.Pos) int { return f.fset.PositionFor(pos, false).Offset }

func (f *File) Package() string { return f.tree.Name.Name }

// A Decl is the declaration of one top-level name.
type Decl struct {
	// Name is Type.Method for a method.
	Name string
	// Kind is func, method, type, var or const.
	Kind  string
	Ident *ast.Ident
	Node  ast.Decl
	// Spec is nil for a function.
	Spec ast.Spec
}

// Decls lists a file's declarations in order.
func Decls(file *ast.File) []Decl {
	var decls []Decl
	for _, node := range file.Decls {
		switch node := node.(type) {
		case *ast.FuncDecl:
			d := Decl{Name: node.Name.Name, Kind: "func", Ident: node.Name, Node: node}
			if node.Recv != nil && len(node.Recv.List) > 0 {
				d.Name, d.Kind = receiver(node.Recv.List[0].Type)+"."+d.Name, "method"
			}
			decls = append(decls, d)
		case *ast.GenDecl:
			for _, spec := range node.Specs {
				var names []*ast.Ident
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = []*ast.Ident{spec.Name}
				case *ast.ValueSpec:
					names = spec.Names
				}
				for _, name := range names {
					decls = append(decls, Decl{name.Name, node.Tok.String(), name, node, spec})
				}
			}
		}
	}
	return decls
}

func receiver(expr ast.Expr) string {
	for n := range ast.Preorder(expr) {
		if ident, ok := n.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}

// Symbol returns a name in the form that Decl has it: (*T).M is T.M.
func Symbol(name string) string {
	return strings.NewReplacer("(", "", ")", "", "*", "").Replace(strings.TrimSpace(name))
}

func (f *File) Names() []string {
	var names []string
	for _, d := range Decls(f.tree) {
		names = append(names, d.Name)
	}
	return names
}

// Find returns the declarations of a name. Only init and _ can have several.
func (f *File) Find(name string) []Decl {
	return slices.DeleteFunc(Decls(f.tree), func(d Decl) bool { return d.Name != name })
}

// Source returns a declaration with its comments. For one in a group, it is the whole group.
func (f *File) Source(d Decl) string {
	start, end := f.span(d.Node)
	return f.text[start:end]
}

func docOf(node ast.Node) *ast.CommentGroup {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return node.Doc
	case *ast.GenDecl:
		return node.Doc
	case *ast.TypeSpec:
		return node.Doc
	case *ast.ValueSpec:
		return node.Doc
	}
	return nil
}

// span covers a node, its doc comment and a comment that ends its last line.
func (f *File) span(node ast.Node) (start, end int) {
	start, end = f.offset(node.Pos()), f.offset(node.End())
	if doc := docOf(node); doc != nil {
		start = f.offset(doc.Pos())
	}
	if rest, _, _ := strings.Cut(f.text[end:], "\n"); strings.HasPrefix(strings.TrimSpace(rest), "//") {
		end += len(strings.TrimSuffix(rest, "\r"))
	}
	return start, end
}

// Defined returns the names that other code could refer to: those at the top
// level, and the fields and methods of types, as Type.Name.
func (f *File) Defined() map[string]bool {
	names := map[string]bool{}
	for _, d := range Decls(f.tree) {
		names[d.Name] = true
		if spec, ok := d.Spec.(*ast.TypeSpec); ok {
			ast.Inspect(spec.Type, func(n ast.Node) bool {
				if field, ok := n.(*ast.Field); ok {
					for _, name := range field.Names {
						names[d.Name+"."+name.Name] = true
					}
				}
				_, signature := n.(*ast.FuncType)
				return !signature
			})
		}
	}
	return names
}

// Signatures returns the type of each function, method and interface method, as
// written, with single spaces.
func (f *File) Signatures() map[string]Signature {
	all := map[string]Signature{}
	text := func(t *ast.FuncType) string {
		return strings.Join(strings.Fields(f.text[f.offset(t.Params.Pos()):f.offset(t.End())]), " ")
	}
	for _, d := range Decls(f.tree) {
		if fn, ok := d.Node.(*ast.FuncDecl); ok {
			all[d.Name] = Signature{Text: text(fn.Type)}
		} else if spec, ok := d.Spec.(*ast.TypeSpec); ok {
			if methods, ok := spec.Type.(*ast.InterfaceType); ok {
				for _, m := range methods.Methods.List {
					if t, ok := m.Type.(*ast.FuncType); ok && len(m.Names) == 1 {
						all[d.Name+"."+m.Names[0].Name] = Signature{Text: text(t), Abstract: true}
					}
				}
			}
		}
	}
	return all
}

// A Signature is a function's parameters and results.
type Signature struct {
	Text string
	// Abstract is true for an interface's method.
	Abstract bool
}
