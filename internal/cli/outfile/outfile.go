// Package outfile checks and writes the files that commands save for the user.
package outfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/planward/planward/internal/cli/exit"
)

// IsStdout reports whether the value of -o means standard output.
func IsStdout(path string) bool { return path == "" || path == "-" }

// Check finds out before a model is paid whether its plan can be saved.
func Check(path string) error {
	if IsStdout(path) {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return exit.Usagef("%s is a folder: give -o the name of a file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return exit.Usagef("cannot save %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

// Replace leaves an existing file as it was unless all of data is written.
func Replace(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".planward-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err := errors.Join(err, next.Chmod(info.Mode().Perm()), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
