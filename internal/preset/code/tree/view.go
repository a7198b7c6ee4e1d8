// Package tree reads and writes the files of a repository, and nothing outside
// it. Changes go to an overlay first, and to the disk one whole file at a time.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
)

// MaxFileBytes is the largest file that is read or changed.
const MaxFileBytes = 16 << 20

// A View is a repository with an overlay. It reads each file once, so that one
// check sees one state. It is not safe for concurrent use.
type View struct {
	root   *os.Root
	hidden Patterns
	// In both maps, nil is a file that is absent.
	disk, overlay map[string]*File
	listing       []string
}

// Open returns a view of dir in which the hidden paths cannot be named.
func Open(dir string, hidden Patterns) (*View, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the repository: %w", err)
	}
	return &View{root: root, hidden: hidden, disk: map[string]*File{}, overlay: map[string]*File{}}, nil
}

func (v *View) Close() error { return v.root.Close() }

// WithoutOverlay returns the same view without its overlay. It needs no Close.
func (v *View) WithoutOverlay() *View {
	bare := *v
	bare.overlay = map[string]*File{}
	return &bare
}

// Read returns a file as the overlay has it, or nil if it is absent. A path from
// a plan must have passed Check.
func (v *View) Read(path string) (*File, error) {
	if f, ok := v.overlay[path]; ok {
		return f, nil
	}
	if f, ok := v.disk[path]; ok {
		return f, nil
	}
	f, err := v.load(path)
	if err == nil {
		v.disk[path] = f
	}
	return f, err
}

func (v *View) load(path string) (*File, error) {
	info, err := v.root.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder: name a file", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxFileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxFileBytes>>20)
	}
	data, err := v.root.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return NewFile(data, info.Mode().Perm()), nil
}

// Put changes a file in the overlay. Nil deletes it.
func (v *View) Put(path string, f *File) { v.overlay[path] = f }

// Changed reports whether the overlay has the path.
func (v *View) Changed(path string) bool {
	_, ok := v.overlay[path]
	return ok
}

// List returns, sorted, the paths of all files and links that are not hidden.
func (v *View) List() ([]string, error) {
	if v.listing == nil {
		err := fs.WalkDir(v.root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case path == ".":
				return err
			case err != nil:
				// A folder that cannot be read holds nothing that a plan could use.
			case isGit(entry.Name()) || entry.Name() == "node_modules" || v.hidden.Match(path) != "":
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir():
				v.listing = append(v.listing, path)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("list the repository: %w", err)
		}
	}
	paths := slices.AppendSeq(slices.Clone(v.listing), maps.Keys(v.overlay))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return v.Changed(path) && v.overlay[path] == nil }), nil
}

// Peek checks a path and returns the disk's file, which it does not keep in memory.
func (v *View) Peek(path string) (*File, error) {
	if err := v.Check(path); err != nil {
		return nil, err
	}
	return v.load(path)
}
