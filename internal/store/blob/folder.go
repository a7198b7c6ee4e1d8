package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A folder is the absolute path of a store on disk, which may not exist yet.
type folder string

func openFolder(path string) (backend, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name a folder", path)
	}
	return folder(path), nil
}

func openFolderURL(u *url.URL) (backend, error) {
	switch {
	case u.Host == ".":
		return openFolder("." + u.Path)
	case u.Host != "" && u.Host != "localhost", u.Path == "":
		return nil, errors.New("a file URL takes three slashes and an absolute path: file:///path")
	case runtime.GOOS == "windows":
		return openFolder(strings.TrimPrefix(u.Path, "/"))
	}
	return openFolder(u.Path)
}

func (f folder) String() string { return string(f) }
func (f folder) close() error   { return nil }

func (f folder) read(_ context.Context, key string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(f), key))
}

func (f folder) list(ctx context.Context, below string) ([]object, error) {
	var found []object
	err := fs.WalkDir(os.DirFS(string(f)), path.Clean(below), func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				found = append(found, object{key, info.Size(), info.ModTime()})
			}
		}
		if err != nil && !absent(err) {
			return err
		}
		return ctx.Err()
	})
	return found, err
}

func (f folder) remove(_ context.Context, key string) error {
	file := filepath.Join(string(f), key)
	if err := os.Remove(file); err != nil {
		return err
	}
	return syncDir(filepath.Dir(file))
}

// removeIfOlder moves the file aside and looks again, since a writer may replace
// it between the first look and the move.
func (f folder) removeIfOlder(_ context.Context, key string, than time.Time) (bool, error) {
	file := filepath.Join(string(f), key)
	if info, err := os.Stat(file); err != nil || !info.ModTime().Before(than) {
		return false, err
	}
	aside := file + "." + rand.Text() + ".pruned"
	if err := os.Rename(file, aside); err != nil {
		return false, err
	}
	if info, err := os.Stat(aside); err != nil || !info.ModTime().Before(than) {
		return false, errors.Join(err, os.Rename(aside, file), syncDir(filepath.Dir(file)))
	}
	return true, os.Remove(aside)
}

func (f folder) write(ctx context.Context, key string, data []byte) error {
	return explainFull(f.commit(ctx, key, data, os.Rename))
}

// create links the file into place, as a link does not replace what is there.
func (f folder) create(ctx context.Context, key string, data []byte) error {
	return explainFull(f.commit(ctx, key, data, func(temp, file string) error {
		switch err := os.Link(temp, file); {
		case errors.Is(err, fs.ErrExist):
			return ErrExists
		case err != nil: // Some file systems have no links.
			return os.Rename(temp, file)
		}
		return nil
	}))
}

func explainFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk is full (%w): free some space", syscall.ENOSPC)
	}
	return err
}

// commit writes a temporary file beside the final one, since a rename is atomic only within one file system.
func (f folder) commit(ctx context.Context, key string, data []byte, place func(temp, file string) error) error {
	if err := f.makeRoot(); err != nil {
		return err
	}
	file := filepath.Join(string(f), key)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close(), ctx.Err()); err != nil {
		return err
	}
	err = place(temp.Name(), file)
	for key != "." && err == nil {
		key = path.Dir(key)
		err = syncDir(filepath.Join(string(f), key))
	}
	return err
}

// makeRoot makes the folder, and keeps one that it made out of version control.
func (f folder) makeRoot() error {
	if _, err := os.Stat(string(f)); err == nil {
		return nil
	}
	if err := makeDir(string(f)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(f), ".gitignore"), []byte("*\n"), 0o600)
}

// makeDir is os.MkdirAll with each new folder's name made durable.
func makeDir(path string) error {
	err := os.Mkdir(path, 0o700)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = makeDir(parent); err == nil {
			err = os.Mkdir(path, 0o700)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and need not.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
