package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// ErrChanged means that a file changed between being read and being written.
var ErrChanged = errors.New("it changed while the edit was being checked")

// Write makes the disk's file the same as the overlay's, in one atomic step, if
// it is still as this view read it. An error means that the file is as it was.
// key is the same for every attempt at one write, and differs between writes.
func (v *View) Write(name, key string) error {
	next, temp := v.overlay[name], tempName(name, key)
	defer v.RemoveTemp(name, key)
	if next != nil {
		if err := v.stage(temp, next); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	now, err := v.load(name)
	switch {
	case err != nil:
	case now.Hash() != v.disk[name].Hash():
		err = ErrChanged
	case next == nil:
		err = v.root.Remove(name)
	default:
		err = v.root.Rename(temp, name)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	// The file has changed by now, and not every system can sync a folder.
	if folder, err := v.root.Open(path.Dir(name)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close())
	}
	return nil
}

// tempName is the same on every attempt, so that the next one finds what a crash left.
func tempName(name, key string) string {
	return path.Join(path.Dir(name), ".planward-"+Hash(name + key)[:12]+".tmp")
}

// RemoveTemp removes what a crashed Write of the file left behind.
func (v *View) RemoveTemp(name, key string) { _ = v.root.Remove(tempName(name, key)) }

func (v *View) stage(temp string, f *File) error {
	if err := v.root.MkdirAll(path.Dir(temp), 0o777); err != nil {
		return err
	}
	_ = v.root.Remove(temp)
	out, err := v.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(f.Mode, 0o666))
	if err != nil {
		return err
	}
	if _, err = out.Write(f.Data); err == nil && f.Mode != 0 {
		err = out.Chmod(f.Mode) // The umask must not change the mode of an existing file.
	}
	return errors.Join(err, out.Sync(), out.Close())
}

// MissingFolders counts the folders that writing the file would make.
func (v *View) MissingFolders(name string) (n int) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := v.root.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			n++
		}
	}
	return n
}

// Prune removes up to n folders above the file, as far as they are empty.
func (v *View) Prune(name string, n int) {
	for dir := path.Dir(name); n > 0 && dir != "."; dir, n = path.Dir(dir), n-1 {
		if info, err := v.root.Lstat(dir); err == nil && info.IsDir() {
			_ = v.root.Remove(dir)
		}
	}
}
