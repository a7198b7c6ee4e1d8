// Package access keeps what lets people and programs into a data folder's
// server and review page. All of it lies in one folder that only its owner can
// read, and that neither git nor a backup takes in.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is that folder's name in the data folder.
const Dir = "access"

// prepare returns the absolute path of the folder, which it makes or makes private.
func prepare(dataDir string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(dataDir, Dir))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; choose a folder that you can write to with --data-dir", err)
	}
	if err := MakePrivate(dir); err != nil {
		return "", err
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return dir, nil
	}
	return dir, os.WriteFile(ignore, []byte("*\n"), 0o600)
}

func subfolder(dataDir, name string) (string, error) {
	parent, err := prepare(dataDir)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, name)
	return dir, os.MkdirAll(dir, 0o700)
}

// hashed returns the path of the file that stands for a text.
func hashed(dir, text string) string {
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

// MakePrivate takes every right to a file or folder from all but its owner.
func MakePrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = os.Chmod(path, info.Mode()&^0o077)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("other accounts may be able to read %s, and that cannot be changed (%w): make it yours, or choose another folder with --data-dir", path, errors.Unwrap(err))
	}
	return nil
}

// keep returns the path of a folder of files that are made only once. Of
// processes that make it at the same moment, all get the first one's.
func keep(dataDir, name string, generate func() (map[string][]byte, error)) (string, error) {
	parent, err := prepare(dataDir)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, name)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	files, err := generate()
	if err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	for name, data := range files {
		if err := WriteFile(filepath.Join(draft, name), data); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, dir); err != nil {
		if _, missing := os.Stat(dir); missing != nil {
			return "", err
		}
	}
	return dir, nil
}

// WriteFile writes a file that only its owner can read, and waits until it is on the disk.
func WriteFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// SameToken compares two secrets in a time that reveals neither their content nor their length.
func SameToken(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

func damaged(dir string, err error) error {
	return fmt.Errorf("%s is damaged (%w): stop every command and delete it, and the next command makes a new one", dir, err)
}
