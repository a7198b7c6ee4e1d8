package access

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// SessionLength is how long a browser stays signed in to the review page.
const SessionLength = 7 * 24 * time.Hour

// PageToken returns the review page's token for a config that has none, and makes it the first time.
func PageToken(dataDir string) (string, error) { return keptToken(dataDir, "page") }

// PageSecret returns the secret with which the review page seals its cookies and, unless the
// config has a key for that, signs for its proxy's names. Unlike the token, it is never shown.
func PageSecret(dataDir string) (string, error) { return keptToken(dataDir, "page-secret") }

const pageAddressFile = "page-address"

// NotePage tells the other commands of a data folder where the review page is served, until forget is called.
func NotePage(dataDir, address string) (forget func(), err error) {
	path := filepath.Join(dataDir, Dir, pageAddressFile)
	return func() { _ = os.Remove(path) }, WriteFile(path, []byte(address))
}

// PageAddress returns what NotePage was given, or "".
func PageAddress(dataDir string) string {
	address, _ := os.ReadFile(filepath.Join(dataDir, Dir, pageAddressFile))
	return string(address)
}

func keptToken(dataDir, name string) (string, error) {
	dir, err := keep(dataDir, name, func() (map[string][]byte, error) {
		return map[string][]byte{"token": []byte(rand.Text() + "\n")}, nil
	})
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(filepath.Join(dir, "token"))
	token := strings.TrimSpace(string(data))
	if err == nil && len(token) < len(rand.Text()) {
		err = errors.New("the token is cut short")
	}
	if err != nil {
		return "", damaged(dir, err)
	}
	return token, nil
}

// Sessions are the review page's cookies that still hold. Each is a file named
// by the cookie's hash. It lists those signed in, and not those signed out, so
// that no loss of the folder can bring an ended one back.
type Sessions struct{ dir string }

// OpenSessions returns a data folder's sessions, which any number of processes may share.
func OpenSessions(dataDir string) (*Sessions, error) {
	dir, err := subfolder(dataDir, "sessions")
	return &Sessions{dir}, err
}

// Begin makes a cookie hold for SessionLength, and clears away those that have expired.
func (s *Sessions) Begin(cookie string) error {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && expired(info) {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return WriteFile(hashed(s.dir, cookie), nil)
}

// Holds reports whether a cookie was begun, and has neither ended nor expired.
func (s *Sessions) Holds(cookie string) bool {
	info, err := os.Stat(hashed(s.dir, cookie))
	return err == nil && !expired(info)
}

// End ends a cookie, with every copy of it.
func (s *Sessions) End(cookie string) error {
	if err := os.Remove(hashed(s.dir, cookie)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Not every system can sync a folder.
	if dir, err := os.Open(s.dir); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

func expired(info fs.FileInfo) bool { return time.Since(info.ModTime()) > SessionLength }
