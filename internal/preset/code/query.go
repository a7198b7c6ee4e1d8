package code

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gomodule"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/internal/text/clip"
)

func (r *repository) addQueries(set *toolset) {
	addViewing(r, set, readSpec("code_packages", "List the Go packages, with their files and imports."), r.packages)
	addViewing(r, set, readSpec("code_symbols", "List Go symbols with their signatures."), r.symbols)
	addQuery(r, set, toolSymbol, "Give the source of a Go symbol.", sourceOf)
	addQuery(r, set, "code_references", "List every place that refers to a Go symbol.", references)
	addQuery(r, set, "code_callers", "List a function's callers, their callers, and so on.", callers(func(*gomodule.Symbol) bool { return true }))
	addQuery(r, set, "code_implementations", "List what implements an interface or its method, or the interfaces that a type implements.", implementations)
	addQuery(r, set, "code_tests", "List the tests that reach a Go symbol.", callers((*gomodule.Symbol).IsTest))
}

func (r *repository) module(view *tree.View) (*gomodule.Module, error) {
	module, err := r.loader.Load(view)
	if err == nil && module.Path == "" {
		err = errors.New("the repository is not a Go module: use code_list, code_search and code_read")
	}
	return module, err
}

func (r *repository) index(ctx context.Context, view *tree.View) (*gomodule.Index, error) {
	module, err := r.module(view)
	if err != nil {
		return nil, err
	}
	return module.Index(ctx)
}

type goPackage struct {
	Package string   `json:"package"`
	Files   []string `json:"files"`
	Imports []string `json:"imports,omitempty"`
}

func (r *repository) packages(_ context.Context, view *tree.View, args listArgs) (listing[goPackage], error) {
	found := newListing[goPackage]()
	module, err := r.module(view)
	if err != nil {
		return found, err
	}
	paths, err := args.paths(view)
	for _, p := range module.Packages {
		if slices.ContainsFunc(p.Files(), func(file string) bool { _, listed := slices.BinarySearch(paths, file); return listed }) {
			found.add(goPackage{p.Path, p.Files(), p.Imports()})
		}
	}
	return found, err
}

type symbol struct {
	Symbol    string `json:"symbol"`
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Signature string `json:"signature"`
}

func describe(s *gomodule.Symbol) symbol {
	return symbol{s.Name, s.Place.Path, s.Place.Line, clip.To(s.Signature(), 400)}
}

type symbolsArgs struct {
	Package string `json:"package,omitempty" jsonschema:"its folder, name or import path"`
	Name    string `json:"name,omitempty" jsonschema:"a part of the symbol's name"`
}

func (r *repository) symbols(ctx context.Context, view *tree.View, args symbolsArgs) (listing[symbol], error) {
	found := newListing[symbol]()
	index, err := r.index(ctx, view)
	if err != nil {
		return found, err
	}
	for _, s := range index.Symbols {
		if p := s.Package; slices.Contains([]string{"", p.Dir, "./" + p.Dir, p.Name, p.Path}, args.Package) &&
			strings.Contains(strings.ToLower(s.Name), strings.ToLower(args.Name)) {
			found.add(describe(s))
		}
	}
	return found, nil
}

type symbolArgs struct {
	Symbol string `json:"symbol" jsonschema:"Name, Type.Method or package.Name"`
}

// addQuery adds a read that is about one symbol.
func addQuery[Out any](r *repository, set *toolset, name, description string, answer func(*tree.View, *gomodule.Index, *gomodule.Symbol) Out) {
	addViewing(r, set, readSpec(name, description), func(ctx context.Context, view *tree.View, args symbolArgs) (out Out, err error) {
		index, err := r.index(ctx, view)
		if err != nil {
			return out, err
		}
		var names []string
		found := index.Find(args.Symbol)
		switch len(found) {
		case 1:
			return answer(view, index, found[0]), nil
		case 0:
			for _, s := range index.Symbols {
				names = append(names, s.Package.Name+"."+s.Name)
			}
			return out, refuse(missingEntity, "symbol", "the module has no %s%s", args.Symbol, nearest(args.Symbol, names))
		}
		for _, s := range found {
			names = append(names, s.Package.Path+"."+s.Name)
		}
		return out, refuse("", "symbol", "%s can mean several things: name one of %s", args.Symbol, strings.Join(names, ", "))
	})
}

// A declaration is the source that an edit of Symbol would replace. Hash is its stamp.
type declaration struct {
	Symbol string `json:"symbol"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Source string `json:"source"`
	Hash   string `json:"hash"`
}

func sourceOf(view *tree.View, _ *gomodule.Index, s *gomodule.Symbol) declaration {
	c := change{Path: s.Place.Path, Symbol: s.Place.In}
	f, _ := view.Read(c.Path) // The index was made from it.
	return declaration{c.Symbol, c.Path, s.Place.Line, clip.To(c.source(f), maxTextBytes), c.stamp(f)}
}

func references(_ *tree.View, index *gomodule.Index, s *gomodule.Symbol) listing[gomodule.Place] {
	return newListing(index.References(s)...)
}

type caller struct {
	Symbol string `json:"symbol"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Calls  string `json:"calls"`
	Depth  int    `json:"depth"`
}

func callers(keep func(*gomodule.Symbol) bool) func(*tree.View, *gomodule.Index, *gomodule.Symbol) listing[caller] {
	return func(_ *tree.View, index *gomodule.Index, s *gomodule.Symbol) listing[caller] {
		found := newListing[caller]()
		for _, c := range index.Callers(s) {
			if keep(c.Symbol) {
				found.add(caller{c.Name, c.Place.Path, c.Place.Line, c.Via.Name, c.Depth})
			}
		}
		return found
	}
}

func implementations(_ *tree.View, index *gomodule.Index, s *gomodule.Symbol) listing[symbol] {
	found := newListing[symbol]()
	for _, other := range index.Implementations(s) {
		found.add(describe(other))
	}
	return found
}
