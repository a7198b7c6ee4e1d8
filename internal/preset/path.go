package preset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Path is a file or folder of the worker that one of a run's options names.
type Path struct {
	// Option is the option's name, and Name its value.
	Option, Name string
	// Roots are the folders in which it may lie, from the config's RootsKey.
	Roots    []string
	RootsKey string
}

// Check refuses a path that lies in none of its roots. If the config lists none,
// only the worker's owner may name a path. The error is the same whether or not
// the path exists.
func (p Path) Check(byOwner bool) error {
	switch {
	case len(p.Roots) == 0 && byOwner, slices.ContainsFunc(p.Roots, p.within):
		return nil
	case len(p.Roots) == 0:
		return fmt.Errorf("%s: this worker opens no path that a run names, as its config has no %s: list there the folders that runs may use", p.Option, p.RootsKey)
	}
	return fmt.Errorf("%s: %.300q is not within %s (%s): choose a path there, or add its folder to the worker's config", p.Option, p.Name, p.RootsKey, strings.Join(p.Roots, ", "))
}

// within tries both readings of "link/..": Go's functions drop it, while the
// system goes to the parent of the link's target.
func (p Path) within(root string) bool {
	name := p.Name
	if !filepath.IsAbs(name) {
		dir, err := os.Getwd()
		if err != nil {
			return false
		}
		name = dir + string(filepath.Separator) + name
	}
	_, inside := Relative(root, name)
	if target, err := filepath.EvalSymlinks(name); inside && err == nil {
		_, inside = Relative(root, target)
	}
	return inside
}

// Relative returns a path as seen from a folder, with the links of both
// resolved, and reports whether it lies in that folder.
func Relative(folder, path string) (string, bool) {
	below, err := filepath.Rel(resolved(folder), resolved(path))
	return filepath.ToSlash(below), err == nil && filepath.IsLocal(below)
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}
