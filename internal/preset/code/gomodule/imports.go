package gomodule

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"golang.org/x/tools/go/packages"
)

// FixImports returns the file at name after an edit, with the imports that the
// edit needs and without those that it made useless. A package is looked for
// among stated, then the module's imports and packages, then the standard library.
// before is nil for a new file.
func (m *Module) FixImports(ctx context.Context, name string, before, after *gosrc.File, stated []gosrc.Import) (string, error) {
	var was map[string][]string
	if before != nil {
		was = before.Qualifiers()
	}
	now, present := after.Qualifiers(), after.Imports()
	var add, drop []gosrc.Import
	if before != nil && len(stated) == 0 && slices.Equal(slices.Sorted(maps.Keys(was)), slices.Sorted(maps.Keys(now))) {
		return after.WithImports(nil, nil)
	}
	if err := m.fetch(ctx, pathsOf(slices.Concat(present, stated))); err != nil {
		return "", err
	}
	taken := m.declared(path.Dir(name), name, after.Package())
	for _, i := range stated {
		if as := m.nameOf(i); !slices.Contains(present, i) && (now[as] != nil || as == "_" || as == ".") {
			add, taken[as] = append(add, i), true
		}
	}
	for _, i := range present {
		as := m.nameOf(i)
		if taken[as] = true; now[as] == nil && (was[as] != nil || before == nil && as != "_" && as != "." && m.knows(i)) {
			drop = append(drop, i)
		}
	}
	for _, as := range slices.Sorted(maps.Keys(now)) {
		if taken[as] {
			continue
		}
		found, err := m.findImport(ctx, name, as, now[as])
		if err != nil {
			return "", err
		}
		add = append(add, found...)
	}
	return after.WithImports(add, drop)
}

// knows reports whether the name of an import is more than a guess.
func (m *Module) knows(i gosrc.Import) bool {
	return m.byPath[i.Path] != nil || m.exports[i.Path] != nil
}

func pathsOf(imports []gosrc.Import) []string {
	var paths []string
	for _, i := range imports {
		paths = append(paths, i.Path)
	}
	return paths
}

// declared returns the top-level names of a package's files, but for one file.
func (m *Module) declared(dir, except, pkg string) map[string]bool {
	names := map[string]bool{}
	if p := m.Package(dir); p != nil {
		for _, s := range p.sources() {
			if s.path != except && s.name == pkg {
				for _, d := range gosrc.Decls(m.parse(s)) {
					names[d.Name] = true
				}
			}
		}
	}
	return names
}

// nameOf returns the name under which an import is used. It guesses that of a
// package which is not loaded.
func (m *Module) nameOf(i gosrc.Import) string {
	switch {
	case i.Name != "":
		return i.Name
	case m.byPath[i.Path] != nil:
		return m.byPath[i.Path].Name
	case m.exports[i.Path] != nil:
		return m.exports[i.Path].Name()
	}
	dir, base := path.Split(i.Path)
	if dir != "" && strings.HasPrefix(base, "v") && strings.Trim(base[1:], "0123456789") == "" {
		base = path.Base(dir)
	}
	base, _, _ = strings.Cut(strings.TrimPrefix(base, "go-"), ".")
	return strings.TrimSuffix(base, "-go")
}

// findImport returns the first package of that name which has all the members, if any has.
func (m *Module) findImport(ctx context.Context, file, as string, members []string) ([]gosrc.Import, error) {
	var near, far []gosrc.Import
	for _, p := range m.Packages {
		for _, s := range p.sources() {
			if p.Dir == path.Dir(file) {
				near = append(near, s.imports...)
			} else {
				far = append(far, s.imports...)
			}
		}
		far = append(far, gosrc.Import{Path: p.Path})
	}
	if found, err := m.firstWith(ctx, append(near, far...), as, members); found != nil || err != nil {
		return found, err
	}
	if m.std == nil {
		all, err := m.list(ctx, packages.NeedName, "std")
		if err != nil {
			return nil, err
		}
		for _, p := range all {
			if parts := strings.Split(p.PkgPath, "/"); !slices.Contains(parts, "internal") && parts[0] != "vendor" {
				m.std = append(m.std, gosrc.Import{Path: p.PkgPath})
			}
		}
		// Of two that would do, this puts the safer first: crypto/rand and html/template.
		slices.SortFunc(m.std, func(a, b gosrc.Import) int { return strings.Compare(a.Path, b.Path) })
	}
	return m.firstWith(ctx, slices.Clone(m.std), as, members)
}

func (m *Module) firstWith(ctx context.Context, candidates []gosrc.Import, as string, members []string) ([]gosrc.Import, error) {
	candidates = slices.DeleteFunc(candidates, func(i gosrc.Import) bool { return m.nameOf(i) != as })
	if err := m.fetch(ctx, pathsOf(candidates)); err != nil {
		return nil, err
	}
	for _, i := range candidates {
		has := func(member string) bool {
			return m.exports[i.Path] != nil && m.exports[i.Path].Scope().Lookup(member) != nil
		}
		if p := m.byPath[i.Path]; p != nil {
			names := m.declared(p.Dir, "", p.Name)
			has = func(member string) bool { return names[member] }
		}
		if !slices.ContainsFunc(members, func(member string) bool { return !has(member) }) {
			return []gosrc.Import{i}, nil
		}
	}
	return nil, nil
}
