package access

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommandsThatStartTogetherGetOnePrivateCredential(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "new")
	keys := make([][]byte, 16)
	var loading sync.WaitGroup
	for i := range keys {
		loading.Go(func() {
			if c, err := Load(dataDir); err != nil {
				t.Error(err)
			} else {
				keys[i] = c.Key
			}
		})
	}
	loading.Wait()
	for _, key := range keys {
		if len(key) == 0 || !bytes.Equal(key, keys[0]) {
			t.Fatal("the commands have different keys")
		}
	}
	_, err := PageToken(dataDir)
	must(t, err)
	must(t, filepath.Walk(dataDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && (info.Mode().Perm()&0o077 != 0 || strings.Contains(info.Name(), "draft")) {
			t.Errorf("%s is there, with mode %v", path, info.Mode())
		}
		return err
	}))
	if rules, _ := os.ReadFile(filepath.Join(dataDir, Dir, ".gitignore")); string(rules) != "*\n" {
		t.Errorf(".gitignore = %q", rules)
	}
}

func TestADamagedFileIsNeverTakenForACredential(t *testing.T) {
	for _, file := range []string{"tls/ca.pem", "tls/cert.pem", "tls/key.pem", "page/token"} {
		dataDir := t.TempDir()
		load := func() error {
			if _, err := Load(dataDir); err != nil {
				return err
			}
			_, err := PageToken(dataDir)
			return err
		}
		must(t, load())
		path := filepath.Join(dataDir, Dir, file)
		must(t, os.Truncate(path, 0))
		if err := load(); err == nil || !strings.Contains(err.Error(), filepath.Dir(path)+" is damaged") {
			t.Errorf("with %s empty: %v", file, err)
		}
		must(t, os.RemoveAll(filepath.Dir(path)))
		must(t, load())
	}
}

func TestASessionExpires(t *testing.T) {
	s, err := OpenSessions(t.TempDir())
	must(t, err)
	must(t, s.Begin("old"))
	must(t, os.Chtimes(hashed(s.dir, "old"), time.Time{}, time.Now().Add(-SessionLength-time.Minute)))
	if s.Holds("old") {
		t.Error("the old session holds")
	}
	must(t, s.Begin("new"))
	if files, _ := os.ReadDir(s.dir); len(files) != 1 || !s.Holds("new") {
		t.Errorf("the sessions are %v", files)
	}
}

func TestAGrantIsForOneRunAndItsOptions(t *testing.T) {
	dataDir := t.TempDir()
	grant := func(run, preset, options string) Grant { return Grant{run, preset, json.RawMessage(options)} }
	must(t, grant("a", "research", `{"docs": "/x", "depth": "quick"}`).Record(dataDir))
	if !grant("a", "research", `{"depth":"quick","docs":"/x"}`).Recorded(dataDir) {
		t.Error("the same options, written otherwise, are not granted")
	}
	for _, g := range []Grant{
		grant("b", "research", `{"docs": "/x", "depth": "quick"}`), grant("a", "code", `{"docs": "/x", "depth": "quick"}`), grant("a", "research", `{"docs": "/y", "depth": "quick"}`),
	} {
		if g.Recorded(dataDir) {
			t.Errorf("%s is granted", g)
		}
	}
}
