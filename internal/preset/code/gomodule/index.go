package gomodule

import (
	"cmp"
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
)

// An Index knows what every name in a module refers to.
type Index struct {
	m *Module
	// Symbols holds the top-level declarations, and the fields and methods of types.
	Symbols []*Symbol
	// A package is checked more than once, so an object is known by its position.
	at map[token.Pos]*Symbol
}

type Symbol struct {
	// Name is Type.Name for a method or a field.
	Name string
	// Kind is func, method, field, type, var or const.
	Kind string
	// Place.In is the declaration that an edit would name.
	Place   Place
	Package *Package

	object types.Object
	unit   *unit
	uses   []use
}

type use struct {
	pos  token.Pos
	unit *unit
	// from is the declaration that it is in.
	from *Symbol
}

// Index type-checks the whole module. What does not compile is indexed as far as it can be.
func (m *Module) Index(ctx context.Context) (*Index, error) {
	units, err := m.check(ctx, m.Packages, true)
	if err != nil {
		return nil, err
	}
	x := &Index{m: m, at: map[token.Pos]*Symbol{}}
	for _, u := range units {
		for _, name := range u.pkg.Scope().Names() {
			x.declare(u, u.pkg.Scope().Lookup(name))
		}
	}
	slices.SortFunc(x.Symbols, func(a, b *Symbol) int { return comparePlaces(a.Place, b.Place) })
	for _, u := range units {
		for _, s := range u.sources {
			x.link(u, s.syntax)
		}
	}
	return x, nil
}

func (x *Index) add(u *unit, object types.Object, name, kind string) {
	s := &Symbol{Name: name, Kind: kind, Place: x.m.place(u, object.Pos()), object: object, unit: u}
	if s.Package = x.m.Package(path.Dir(s.Place.Path)); s.Package != nil && s.Place.In != "" && x.at[object.Pos()] == nil {
		x.Symbols, x.at[object.Pos()] = append(x.Symbols, s), s
	}
}

func (x *Index) declare(u *unit, object types.Object) {
	name := object.Name()
	switch object.(type) {
	case *types.Func:
		x.add(u, object, name, "func")
	case *types.Var:
		x.add(u, object, name, "var")
	case *types.Const:
		x.add(u, object, name, "const")
	case *types.TypeName:
		x.add(u, object, name, "type")
		named, ok := object.Type().(*types.Named)
		if !ok {
			return
		}
		for method := range named.Methods() {
			x.add(u, method, name+"."+method.Name(), "method")
		}
		// A type that is defined as another has that one's members.
		own := func(member types.Object) bool { return x.m.place(u, member.Pos()).In == name }
		switch t := named.Underlying().(type) {
		case *types.Struct:
			for field := range t.Fields() {
				if own(field) {
					x.add(u, field, name+"."+field.Name(), "field")
				}
			}
		case *types.Interface:
			for method := range t.ExplicitMethods() {
				if own(method) {
					x.add(u, method, name+"."+method.Name(), "method")
				}
			}
		}
	}
}

func (x *Index) link(u *unit, file *ast.File) {
	var last ast.Node
	for _, d := range gosrc.Decls(file) {
		node := cmp.Or[ast.Node](d.Spec, d.Node)
		if node == last {
			continue
		}
		last = node
		from := x.at[d.Ident.Pos()]
		if from == nil { // Nothing can refer to init or _.
			from = &Symbol{Name: d.Name, Kind: d.Kind, Place: x.m.place(u, d.Ident.Pos())}
			from.Package = x.m.Package(path.Dir(from.Place.Path))
		}
		for n := range ast.Preorder(node) {
			if ident, ok := n.(*ast.Ident); ok && u.info.Uses[ident] != nil {
				if s := x.at[u.info.Uses[ident].Pos()]; s != nil {
					s.uses = append(s.uses, use{ident.Pos(), u, from})
				}
			}
		}
	}
}

// Find returns the symbols that a name can mean: Name or Type.Name, alone or
// after its package's name, folder or import path.
func (x *Index) Find(name string) []*Symbol {
	name = gosrc.Symbol(name)
	return slices.DeleteFunc(slices.Clone(x.Symbols), func(s *Symbol) bool {
		pkg, qualified := strings.CutSuffix(name, "."+s.Name)
		return name != s.Name && (!qualified || pkg != s.Package.Name && pkg != s.Package.Dir && pkg != s.Package.Path)
	})
}

// Signature returns the symbol's declaration without its body or its members.
func (s *Symbol) Signature() string {
	qualifier := func(p *types.Package) string {
		if p == s.object.Pkg() {
			return ""
		}
		return p.Name()
	}
	text := types.ObjectString(s.object, qualifier)
	_, isStruct := s.object.Type().Underlying().(*types.Struct)
	if head, _, cut := strings.Cut(text, "struct{"); cut && s.Kind == "type" && isStruct {
		return head + "struct"
	}
	return text
}

// IsTest reports whether go test runs the symbol.
func (s *Symbol) IsTest() bool {
	return s.Kind == "func" && isTest(s.Place.Path) && s.Name != "TestMain" &&
		slices.ContainsFunc([]string{"Test", "Benchmark", "Fuzz", "Example"}, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) })
}

// References returns each place that names the symbol.
func (x *Index) References(s *Symbol) []Place {
	places := make([]Place, len(s.uses))
	for i, use := range s.uses {
		places[i] = x.m.place(use.unit, use.pos)
	}
	slices.SortFunc(places, comparePlaces)
	return places
}

// A Caller is a declaration that leads to a symbol.
type Caller struct {
	*Symbol
	// Via is what it refers to. Depth is 1 if that is the symbol itself.
	Via   *Symbol
	Depth int
}

// Callers returns the functions and variables that refer to a symbol, those that
// refer to them, and so on, nearest first. A call of an interface's method counts
// as a call of each implementation.
func (x *Index) Callers(s *Symbol) []Caller {
	found, seen := []Caller{{Symbol: s}}, map[*Symbol]bool{s: true}
	for i := 0; i < len(found); i++ {
		callee := found[i]
		targets := []*Symbol{callee.Symbol}
		if callee.Kind == "method" && !x.abstract(callee.Symbol) {
			targets = append(targets, x.Implementations(callee.Symbol)...)
		}
		for _, target := range targets {
			for _, use := range target.uses {
				if from := use.from; !seen[from] && from.Kind != "type" {
					seen[from], found = true, append(found, Caller{from, target, callee.Depth + 1})
				}
			}
		}
	}
	return found[1:]
}
