package gomodule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"golang.org/x/tools/go/ast/astutil"
)

// A Place is a position in a file of the module.
type Place struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// In is the declaration that holds it, if any does.
	In string `json:"in,omitempty"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Column) }

func comparePlaces(a, b Place) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, a.Column-b.Column)
}

// A Problem is something that the compiler would reject.
type Problem struct {
	Place
	Message string
}

func (p Problem) String() string {
	if p.In == "" {
		return p.Place.String() + ": " + p.Message
	}
	return p.Place.String() + ": in " + p.In + ": " + p.Message
}

// A unit is some files, type-checked as one package.
type unit struct {
	// serial tells it from every other, in the keys of the units that import it.
	serial   int
	pkg      *types.Package
	sources  []*source
	problems []Problem
	// info is kept only for an index.
	info *types.Info
}

// A pass checks packages of one module.
type pass struct {
	*Module
	// indexing keeps what each name refers to, and exact positions.
	indexing bool
	// imports holds the unit for each import path, nil while it is being checked.
	imports map[importKey]*unit
}

// An importKey names a package as the tests of under see it, or as all other code does.
type importKey struct {
	path  string
	under *unit
}

// Check returns the problems of the packages in dirs and of all that depend on
// them, tests included.
func (m *Module) Check(ctx context.Context, dirs []string) ([]Problem, error) {
	units, err := m.check(ctx, m.affected(dirs), false)
	var problems []Problem
	for _, u := range units {
		problems = append(problems, u.problems...)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return comparePlaces(a.Place, b.Place) })
	return slices.Compact(problems), err
}

func (m *Module) check(ctx context.Context, pkgs []*Package, indexing bool) ([]*unit, error) {
	var paths []string
	for _, p := range pkgs {
		paths = append(paths, importsOf(p.sources())...)
	}
	seen := map[string]bool{}
	for i := 0; i < len(paths); i++ {
		if p := m.byPath[paths[i]]; p != nil && !seen[p.Path] {
			seen[p.Path], paths = true, append(paths, p.Imports()...)
		}
	}
	if err := m.fetch(ctx, paths); err != nil {
		return nil, err
	}
	c := pass{m, indexing, map[importKey]*unit{}}
	var units []*unit
	for _, p := range pkgs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		inner := c.unit(p.Path, slices.Concat(p.files, p.tests), true, nil)
		if units = append(units, inner); len(p.externalTests) > 0 {
			units = append(units, c.unit(p.Path+"_test", p.externalTests, true, inner))
		}
	}
	return units, nil
}

// importOf returns one of the module's packages for importing, or nil in a cycle.
func (c *pass) importOf(p *Package, under *unit) *unit {
	if under != nil && under.pkg.Path() == p.Path {
		return under
	}
	key := importKey{p.Path, under}
	if _, begun := c.imports[key]; !begun {
		c.imports[key] = nil
		c.imports[key] = c.unit(p.Path, p.files, false, under)
	}
	return c.imports[key]
}

// importer answers with what was resolved beforehand.
type importer map[string]resolved

type resolved struct {
	pkg *types.Package
	err error
}

func (i importer) Import(path string) (*types.Package, error) {
	if r, ok := i[path]; ok {
		return r.pkg, r.err
	}
	return nil, errors.New("it is not an import path")
}

func (c *pass) resolve(from, path string, under *unit) (r resolved, serial int) {
	p := c.byPath[path]
	if under != nil {
		from = strings.TrimSuffix(from, "_test")
	}
	at := strings.LastIndex("/"+path+"/", "/internal/")
	switch {
	case at == 0 || at > 0 && !within(from, path[:at-1]):
		r.err = errors.New("use of internal package not allowed")
	case p == nil:
		if r.pkg = c.exports[path]; r.pkg == nil {
			r.err = cmp.Or(c.missing[path], errors.New("it cannot be found"))
		}
	case p.Name == "main" && (under == nil || under.pkg.Path() != path):
		r.err = errors.New("it is a program, not an importable package")
	case under == nil && c.reaches(p, from, map[*Package]bool{}):
		r.err = errors.New("import cycle not allowed")
	default:
		if u := c.importOf(p, under); u != nil {
			return resolved{pkg: u.pkg}, u.serial
		}
		r.err = errors.New("import cycle not allowed")
	}
	return r, 0
}

// reaches reports whether p is the package at path, or imports it at any remove.
func (m *Module) reaches(p *Package, path string, seen map[*Package]bool) bool {
	if p == nil || seen[p] {
		return false
	}
	seen[p] = true
	return p.Path == path || slices.ContainsFunc(p.files, func(s *source) bool {
		return slices.ContainsFunc(s.imports, func(i gosrc.Import) bool { return m.reaches(m.byPath[i.Path], path, seen) })
	})
}

// unit checks files, unless the same ones were checked against the same imports.
func (c *pass) unit(path string, sources []*source, bodies bool, under *unit) *unit {
	key := fmt.Appendln(nil, path, bodies, c.indexing)
	var files []*ast.File
	for _, s := range sources {
		files = append(files, c.parse(s))
		if bodies || c.indexing {
			key = fmt.Appendln(key, s.path, s.file.Hash())
		} else {
			key = fmt.Appendln(key, s.path, s.outline)
		}
	}
	imports := importer{}
	for _, imported := range importsOf(sources) {
		r, serial := c.resolve(path, imported, under)
		imports[imported], key = r, fmt.Appendln(key, serial, r.err)
	}
	hash := tree.Hash(key)
	if u := c.units[hash]; u != nil {
		return u
	}
	u := &unit{serial: len(c.units) + 1, sources: sources}
	c.units[hash] = u
	config := types.Config{
		Importer: imports, GoVersion: c.goVersion, IgnoreFuncBodies: !bodies, FakeImportC: true, Sizes: types.SizesFor("gc", c.loader.system.GOARCH),
		Error: func(err error) {
			// A message that starts with a tab goes on from the one before.
			if fault, ok := errors.AsType[types.Error](err); ok && bodies && !strings.HasPrefix(fault.Msg, "\t") {
				u.problems = append(u.problems, Problem{c.place(u, blamed(files, fault)), strings.ReplaceAll(fault.Msg, "\n\t", "; ")})
			}
		},
	}
	info := &types.Info{}
	if bodies {
		info.Uses = map[*ast.Ident]types.Object{}
	}
	u.pkg, _ = config.Check(path, c.fset, files, info) // Error has had them all.
	c.finish(u, info)
	return u
}

// finish adds the problems that go/types cannot see.
func (c *pass) finish(u *unit, info *types.Info) {
	if c.indexing {
		u.info = info
	}
	for ident, object := range info.Uses {
		if object.Pkg() == u.pkg && object.Pos().IsValid() && isTest(c.fset.File(object.Pos()).Name()) && !isTest(c.fset.File(ident.Pos()).Name()) {
			u.problems = append(u.problems, Problem{c.place(u, ident.Pos()), "undefined: " + ident.Name + " (only a test file declares it)"})
		}
	}
	var syntax []Problem
	for _, s := range u.sources {
		if list, ok := errors.AsType[scanner.ErrorList](s.err); ok {
			syntax = append(syntax, Problem{Place{Path: s.path, Line: list[0].Pos.Line, Column: list[0].Pos.Column}, "syntax error: " + list[0].Msg})
		}
	}
	if syntax != nil {
		u.problems = syntax
	}
}

// blamed returns the position that the compiler gives. For a call with too few
// arguments that is the last one, where go/types has the closing parenthesis.
func blamed(files []*ast.File, fault types.Error) token.Pos {
	for _, file := range files {
		if file.FileStart <= fault.Pos && fault.Pos < file.FileEnd && strings.HasPrefix(fault.Msg, "not enough arguments") {
			nodes, _ := astutil.PathEnclosingInterval(file, fault.Pos, fault.Pos+1)
			if call, ok := nodes[0].(*ast.CallExpr); ok && call.Rparen == fault.Pos {
				if len(call.Args) == 0 {
					return call.Pos()
				}
				return call.Args[len(call.Args)-1].Pos()
			}
		}
	}
	return fault.Pos
}

func (m *Module) place(u *unit, pos token.Pos) Place {
	at := m.fset.PositionFor(pos, false)
	place := Place{Path: at.Filename, Line: at.Line, Column: at.Column}
	for _, s := range u.sources {
		if s.path != at.Filename {
			continue
		}
		for _, d := range gosrc.Decls(s.syntax) {
			if node := cmp.Or[ast.Node](d.Spec, d.Node); node.Pos() <= pos && pos < node.End() {
				place.In = d.Name
				break
			}
		}
	}
	return place
}
