package gomodule

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"golang.org/x/mod/modfile"
)

// A Module is the Go code of a view at one moment.
type Module struct {
	*cache
	loader *Loader
	view   *tree.View
	// Path is "" if the repository has no go.mod at its root. It then has no packages.
	Path      string
	goVersion string
	// Packages are in the order of their folders.
	Packages []*Package
	byPath   map[string]*Package
	// others are the paths of the modules that go.mod requires.
	others []string
	// missing says why an import cannot be had. It is not cached, as a person may fix it.
	missing map[string]error
}

// A Package is the files of one folder that are part of the build.
type Package struct {
	Dir, Path, Name string
	// tests are in the package, and externalTests in Name_test.
	files, tests, externalTests []*source
}

// A source is one state of a Go file.
type source struct {
	path string
	file *tree.File
	// built is false if the file is for another system or other tags.
	built   bool
	name    string
	imports []gosrc.Import

	// The rest is set by parse.
	syntax *ast.File
	err    error
	// outline hashes all but the bodies of functions, which no importer can depend on.
	outline string
}

// Load finds the packages of a view. It type-checks nothing yet.
func (l *Loader) Load(view *tree.View) (*Module, error) {
	m := &Module{cache: l.cacheFor(manifestKey(view)), loader: l, view: view, byPath: map[string]*Package{}, missing: map[string]error{}}
	if err := m.readManifest(); err != nil || m.Path == "" {
		return m, err
	}
	paths, err := view.List()
	if err != nil {
		return nil, err
	}
	var nested tree.Patterns
	for _, name := range paths {
		if strings.HasSuffix(name, "/go.mod") {
			nested = append(nested, tree.Exactly(path.Dir(name)))
		}
	}
	for _, name := range paths {
		if !strings.HasSuffix(name, ".go") || slices.ContainsFunc(strings.Split(name, "/"), ignored) || nested.Match(name) != "" {
			continue
		}
		// What cannot be read, such as a link that leads outside, is left to the compiler.
		if f, _ := view.Read(name); f != nil {
			m.add(m.source(name, f))
		}
	}
	slices.SortFunc(m.Packages, func(a, b *Package) int { return strings.Compare(a.Dir, b.Dir) })
	return m, nil
}

func ignored(name string) bool {
	return name == "testdata" || name == "vendor" || name[0] == '.' || name[0] == '_'
}

func (m *Module) readManifest() error {
	f, err := m.view.Read("go.mod")
	if f == nil {
		return err
	}
	manifest, err := modfile.ParseLax("go.mod", f.Data, nil)
	if err != nil {
		return errors.New(oneLine(err.Error()))
	}
	if manifest.Module == nil {
		return errors.New("go.mod has no module line")
	}
	if m.Path, m.goVersion = manifest.Module.Mod.Path, "go1.16"; manifest.Go != nil {
		m.goVersion = "go" + manifest.Go.Version
	}
	for _, required := range manifest.Require {
		m.others = append(m.others, required.Mod.Path)
	}
	return nil
}

func within(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }

// owns reports whether only this module could have the package.
func (m *Module) owns(path string) bool {
	nested := func(other string) bool { return len(other) > len(m.Path) && within(path, other) }
	work, _ := m.view.Read("go.work")
	return within(path, m.Path) && work == nil && !slices.ContainsFunc(m.others, nested)
}

func (m *Module) source(name string, f *tree.File) *source {
	key := name + f.Hash()
	if s := m.sources[key]; s != nil {
		return s
	}
	s := &source{path: name, file: f}
	system := m.loader.system
	system.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.Data)), nil }
	built, err := system.MatchFile(path.Split(name))
	s.built = built || err != nil // Parsing it will say what is wrong.
	if head, _ := parser.ParseFile(token.NewFileSet(), name, f.Data, parser.ImportsOnly); head != nil {
		s.name, s.imports = head.Name.Name, gosrc.Imports(head)
	}
	m.sources[key] = s
	return s
}

func (m *Module) add(s *source) {
	if !s.built {
		return
	}
	dir := path.Dir(s.path)
	p := m.Package(dir)
	if p == nil {
		p = &Package{Dir: dir, Path: path.Join(m.Path, dir), Name: strings.TrimSuffix(s.name, "_test")}
		m.byPath[p.Path], m.Packages = p, append(m.Packages, p)
	}
	switch {
	case !isTest(s.path):
		if p.files = append(p.files, s); len(p.files) == 1 {
			p.Name = s.name
		}
	case strings.HasSuffix(s.name, "_test"):
		p.externalTests = append(p.externalTests, s)
	default:
		p.tests = append(p.tests, s)
	}
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// Package returns the package in a folder, or nil.
func (m *Module) Package(dir string) *Package { return m.byPath[path.Join(m.Path, dir)] }

func (p *Package) sources() []*source { return slices.Concat(p.files, p.tests, p.externalTests) }

// Files lists the package's paths, tests last.
func (p *Package) Files() []string {
	var paths []string
	for _, s := range p.sources() {
		paths = append(paths, s.path)
	}
	return paths
}

// Imports lists, sorted, what the package imports, leaving out its tests.
func (p *Package) Imports() []string { return importsOf(p.files) }

func importsOf(sources []*source) []string {
	var paths []string
	for _, s := range sources {
		paths = append(paths, pathsOf(s.imports)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (m *Module) parse(s *source) *ast.File {
	if s.syntax != nil {
		return s.syntax
	}
	s.syntax, s.err = parser.ParseFile(m.fset, s.path, s.file.Data, parser.ParseComments|parser.SkipObjectResolution)
	var outline []byte
	from := 0
	for _, decl := range s.syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil && s.err == nil {
			outline = append(outline, s.file.Data[from:fn.Body.Lbrace-s.syntax.FileStart]...)
			from = int(fn.Body.Rbrace - s.syntax.FileStart)
		}
	}
	s.outline = tree.Hash(append(outline, s.file.Data[from:]...))
	return s.syntax
}

// Everywhere stands for all folders.
const Everywhere = "./..."

// affected returns the packages in dirs and all that depend on them, if only in their tests.
func (m *Module) affected(dirs []string) []*Package {
	if slices.Contains(dirs, Everywhere) {
		return m.Packages
	}
	changed := map[string]bool{}
	for _, dir := range dirs {
		changed[path.Join(m.Path, dir)] = true
	}
	uses := func(p *Package, sources []*source) bool {
		return changed[p.Path] || slices.ContainsFunc(importsOf(sources), func(imported string) bool { return changed[imported] })
	}
	for size := 0; size != len(changed); {
		size = len(changed)
		for _, p := range m.Packages {
			if uses(p, p.files) {
				changed[p.Path] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(m.Packages), func(p *Package) bool { return !uses(p, p.sources()) })
}
