package docindex

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/search/extract"
)

// Unreadable names a file that search could not look in, or not in all of it.
type Unreadable struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// clockGrain is the coarsest step of a file system's clock. A file that was
// written more recently could change again and keep its time.
const clockGrain = 2 * time.Second

type file struct {
	// path is the name in the folder, and target is where it leads. They differ for a link.
	path, target string
	// stamp changes when the file does. It is "" if that cannot be relied on.
	stamp string
}

// A folder is the listing of a source at one moment. No read through it can leave the source.
type folder struct {
	root       *os.Root
	files      []file
	unreadable []Unreadable
}

func openFolder(source, dataDir string) (*folder, error) {
	dir, err := filepath.EvalSymlinks(source)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{}
	if !info.IsDir() {
		f.add(filepath.Base(source), filepath.Base(dir), info)
		f.root, err = os.OpenRoot(filepath.Dir(dir))
		return f, err
	}
	if f.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	data, _ := os.Stat(dataDir) // nil is the same as no file
	if err := f.list(".", data); err != nil {
		return nil, errors.Join(err, f.root.Close())
	}
	return f, nil
}

func (f *folder) list(dir string, data fs.FileInfo) error {
	entries, err := os.ReadDir(filepath.Join(f.root.Name(), dir))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if hidden(entry.Name()) {
			continue
		}
		switch info, err := entry.Info(); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			f.cannotRead(name, err)
		case info.Mode()&fs.ModeSymlink != 0:
			f.addLink(name)
		case !info.IsDir():
			f.add(name, name, info)
		case !os.SameFile(info, data):
			if err := f.list(name, data); err != nil {
				f.cannotRead(name, err)
			}
		}
	}
	return err
}

// hidden matches what a file manager hides, with the lock files of Word.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || slices.Contains([]string{"Thumbs.db", "desktop.ini", "__MACOSX"}, name)
}

func (f *folder) addLink(name string) {
	full, err := filepath.EvalSymlinks(filepath.Join(f.root.Name(), name))
	if err != nil {
		f.cannotRead(name, errors.New("the link leads nowhere"))
		return
	}
	target, err := filepath.Rel(f.root.Name(), full)
	if err != nil || !filepath.IsLocal(target) {
		f.cannotRead(name, errors.New("the link leads out of the folder: copy the file in, or add a source for it"))
		return
	}
	if target == "." || !slices.ContainsFunc(strings.Split(filepath.ToSlash(target), "/"), hidden) {
		return // it is listed under its own name
	}
	if info, err := f.root.Stat(target); err != nil {
		f.cannotRead(name, err)
	} else {
		f.add(name, target, info)
	}
}

func (f *folder) add(name, target string, info fs.FileInfo) {
	switch {
	case !info.Mode().IsRegular():
		f.cannotRead(name, errors.New("not a regular file"))
	case !extract.Supported(name):
		f.cannotRead(name, extract.ErrFormat)
	case info.Size() > extract.MaxFileBytes:
		f.cannotRead(name, errTooLarge)
	case time.Since(info.ModTime()).Abs() < clockGrain:
		f.files = append(f.files, file{name, target, ""})
	default:
		f.files = append(f.files, file{name, target, fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode(), target)})
	}
}

var errTooLarge = fmt.Errorf("the file is over %d MB: split it", extract.MaxFileBytes>>20)

func (f *folder) cannotRead(name string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	f.unreadable = append(f.unreadable, Unreadable{name, err.Error()})
}

func (f *folder) read(entry file) ([]byte, error) {
	opened, err := f.root.Open(entry.target)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, extract.MaxFileBytes+1))
	if len(data) > extract.MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
