package gomodule

import (
	"go/types"
	"slices"
	"strings"
)

// owner returns the type that a method belongs to, or the symbol itself.
func (x *Index) owner(s *Symbol) *Symbol {
	if name, _, member := strings.Cut(s.Name, "."); member {
		return x.at[s.unit.pkg.Scope().Lookup(name).Pos()]
	}
	return s
}

// abstract reports whether s is an interface, or the method of one.
func (x *Index) abstract(s *Symbol) bool {
	owner := x.owner(s)
	return owner != nil && owner.Kind == "type" && types.IsInterface(owner.object.Type())
}

// Implementations returns, for an interface or its method, the module's types or
// methods that implement it. For any other type or method it returns the
// module's interfaces, or their methods, that it implements.
func (x *Index) Implementations(s *Symbol) []*Symbol {
	owner, abstract := x.owner(s), x.abstract(s)
	if owner == nil || owner.Kind != "type" || s.Kind == "field" {
		return nil
	}
	var found []*Symbol
	for _, other := range x.Symbols {
		if other.Kind != "type" || x.abstract(other) == abstract {
			continue
		}
		concrete, wanted := owner, other
		if abstract {
			concrete, wanted = other, owner
		}
		if s != owner && method(other, s.object.Name()) == nil || !implements(concrete, wanted) {
			continue
		}
		if s != owner {
			other = x.at[method(other, s.object.Name()).Pos()]
		}
		if other != nil && !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	return found
}

func method(t *Symbol, name string) *types.Func {
	object, _, _ := types.LookupFieldOrMethod(t.object.Type(), true, t.object.Pkg(), name)
	fn, _ := object.(*types.Func)
	return fn
}

// implements compares signatures by their spelling. A package is checked once
// with its tests and once for its importers, and go/types holds the two apart.
func implements(concrete, wanted *Symbol) bool {
	methods := wanted.object.Type().Underlying().(*types.Interface)
	for want := range methods.Methods() {
		got := method(concrete, want.Name())
		if got == nil || !want.Exported() && got.Pkg().Path() != want.Pkg().Path() || typeText(got.Signature()) != typeText(want.Signature()) {
			return false
		}
	}
	return methods.NumMethods() > 0
}

// typeText writes a type with no aliases and no names of parameters.
func typeText(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Signature:
		text := "func" + typeText(t.Params()) + typeText(t.Results())
		if t.Variadic() {
			text += "..."
		}
		return text
	case *types.Tuple:
		text := "("
		for v := range t.Variables() {
			text += typeText(v.Type()) + ","
		}
		return text + ")"
	case *types.Pointer:
		return "*" + typeText(t.Elem())
	case *types.Slice:
		return "[]" + typeText(t.Elem())
	case *types.Map:
		return "map[" + typeText(t.Key()) + "]" + typeText(t.Elem())
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
	}
	return types.Unalias(t).String()
}
