// Package gomodule type-checks a Go module as a view has it, and answers
// questions about its structure. The module's own packages are checked from
// source, each once for each state. All others come from the compiler's export
// data, by way of go/packages.
package gomodule

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"go/build"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"golang.org/x/mod/module"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const (
	// maxAge bounds how long a dependency in a local folder can change unseen.
	maxAge = 5 * time.Minute
	// maxUnits bounds the memory of a long run.
	maxUnits = 5000
)

// A Loader remembers what was parsed and checked. Neither it nor its modules are
// safe for concurrent use.
type Loader struct {
	dir string
	env []string
	// system decides which files are part of the build.
	system build.Context
	// caches has one entry for each state of go.mod.
	caches map[string]*cache
}

// A cache holds packages that share one file set and one copy of each dependency, so their types can be compared.
type cache struct {
	created time.Time
	fset    *token.FileSet
	sources map[string]*source
	units   map[string]*unit
	// exports holds the dependencies that were asked for, and imported all that they mention.
	exports  map[string]*types.Package
	imported map[string]*types.Package
	std      []gosrc.Import
}

// NewLoader returns a loader for the module in dir. env is the go command's.
func NewLoader(dir string, env, tags []string) *Loader {
	// A plan that nobody has approved must not fetch a module, change go.mod, or start a program.
	env = append(slices.Clone(env), "GOPROXY=off", "GONOPROXY=none", "GOFLAGS=-buildvcs=false", "GOPACKAGESDRIVER=off")
	l := &Loader{dir: dir, env: env, system: build.Default, caches: map[string]*cache{}}
	l.system.BuildTags = tags
	for _, setting := range env {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "GOOS":
			l.system.GOOS = value
		case "GOARCH":
			l.system.GOARCH = value
		case "CGO_ENABLED":
			l.system.CgoEnabled = value != "0"
		}
	}
	return l
}

func (l *Loader) cacheFor(key string) *cache {
	for key, c := range l.caches {
		if time.Since(c.created) > maxAge || len(c.units) > maxUnits {
			delete(l.caches, key)
		}
	}
	if l.caches[key] == nil {
		l.caches[key] = &cache{
			created: time.Now(), fset: token.NewFileSet(), sources: map[string]*source{}, units: map[string]*unit{},
			exports: map[string]*types.Package{}, imported: map[string]*types.Package{"unsafe": types.Unsafe},
		}
	}
	return l.caches[key]
}

// manifests are the files that decide which dependencies there are.
var manifests = []string{"go.mod", "go.sum", "go.work", "vendor/modules.txt"}

// IsManifest reports whether a change to the file can affect every package.
func IsManifest(path string) bool { return slices.Contains(manifests, path) }

func (m *Module) list(ctx context.Context, mode packages.LoadMode, patterns ...string) ([]*packages.Package, error) {
	config := &packages.Config{
		Context: ctx, Mode: mode, Dir: m.loader.dir, Env: m.loader.env, Overlay: map[string][]byte{},
		BuildFlags: []string{"-tags=" + strings.Join(m.loader.system.BuildTags, ",")},
	}
	for _, name := range manifests {
		if f, _ := m.view.Read(name); f != nil && m.view.Changed(name) {
			config.Overlay[filepath.Join(m.loader.dir, name)] = f.Data
		}
	}
	found, err := packages.Load(config, patterns...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the go command cannot read the module: %s", oneLine(err.Error()))
	}
	return found, nil
}

// fetch loads, with one go command, those of the paths that are dependencies.
func (m *Module) fetch(ctx context.Context, paths []string) error {
	var wanted []string
	for _, path := range paths {
		if m.byPath[path] != nil || m.exports[path] != nil || m.missing[path] != nil || path == "C" || slices.Contains(wanted, path) {
			continue
		}
		// The go command takes some words for patterns.
		if module.CheckImportPath(path) != nil || strings.Contains(path, "...") || slices.Contains([]string{"all", "std", "cmd", "tool", "work"}, path) {
			m.missing[path] = errors.New("it is not an import path")
		} else if m.owns(path) {
			m.missing[path] = errors.New("the module has no such package")
		} else if path == "unsafe" {
			m.exports[path] = types.Unsafe
		} else {
			wanted = append(wanted, path)
		}
	}
	if wanted == nil {
		return nil
	}
	found, err := m.list(ctx, packages.NeedName|packages.NeedExportFile, wanted...)
	if err != nil {
		return err
	}
	for _, path := range wanted {
		m.missing[path] = errors.New("no module of go.mod has it")
	}
	for _, p := range found {
		if pkg, err := m.readExport(p); err != nil {
			m.missing[p.PkgPath] = err
		} else {
			m.exports[p.PkgPath] = pkg
			delete(m.missing, p.PkgPath)
		}
	}
	return nil
}

func (m *Module) readExport(p *packages.Package) (*types.Package, error) {
	switch {
	case len(p.Errors) > 0 && strings.Contains(p.Errors[0].Msg, "GOPROXY=off"):
		return nil, errors.New("its module is not downloaded, and a plan fetches none: run go get or go mod download first")
	case len(p.Errors) > 0:
		return nil, errors.New(oneLine(p.Errors[0].Msg))
	case p.ExportFile == "":
		return nil, errors.New("it does not compile")
	}
	file, err := os.Open(p.ExportFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := gcexportdata.NewReader(bufio.NewReader(file))
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, m.fset, m.imported, p.PkgPath)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func manifestKey(view *tree.View) string {
	var key string
	for _, name := range manifests {
		f, _ := view.Read(name)
		key += f.Hash()
	}
	return key
}
