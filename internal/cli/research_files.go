package cli

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planward/planward/internal/config"
)

// spareSources refuses an -o that would replace one of the documents.
func (a *app) spareSources(o researchOptions) error {
	if toStdout(o.output) {
		return nil
	}
	if o.preset.Docs != "" && existsIn(o.output, o.preset.Docs) {
		return usagef("-o would overwrite %s, which is in --docs: choose another name or folder", o.output)
	}
	// What needs the config reports its faults. --from and a cluster do not need it.
	if cfg, err := config.Load(a.configFile); err == nil {
		for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
			if existsIn(o.output, cfg.Sources[name].Path) {
				return usagef("-o would overwrite %s, which is in the source %s: choose another name or folder", o.output, name)
			}
		}
	}
	return nil
}

// existsIn reports whether a file exists and, with links followed, is root or lies below it.
func existsIn(file, root string) bool {
	rootInfo, err := os.Stat(root)
	if err != nil {
		return false
	}
	if file, err = filepath.Abs(file); err != nil {
		return false
	}
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return false
	}
	for ; ; file = filepath.Dir(file) {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, rootInfo) {
			return true
		}
		if file == filepath.Dir(file) {
			return false
		}
	}
}

// holdsNoFile reports whether a path is a folder with nothing but folders below it.
func holdsNoFile(path string) bool {
	none := true
	_ = fs.WalkDir(os.DirFS(path), ".", func(_ string, entry fs.DirEntry, err error) error {
		if none = err == nil && entry.IsDir(); !none {
			return fs.SkipAll
		}
		return nil
	})
	return none
}
