package blob

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/run/wire"
)

// abcHash is the SHA-256 test vector for "abc".
const abcHash = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want one with %q", err, part)
	}
}

func open(t *testing.T, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet 100%")
	testStore(t, dir, dir)
	testUpkeep(t, dir+"2", dir+"2")
}

func TestFileURL(t *testing.T) {
	dir := t.TempDir()
	testStore(t, "file://"+dir+"/a%20b", dir+"/a b")
}

func TestS3(t *testing.T) {
	rclone, err := exec.LookPath("rclone")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("rclone, which serves S3 for this test, is not on PATH")
	}
	check(t, err)
	root := t.TempDir()
	check(t, os.Mkdir(filepath.Join(root, "bucket"), 0o700))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := l.Addr().String()
	check(t, l.Close())
	const secret = "test-secret-key"
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	server := exec.CommandContext(t.Context(), rclone, "serve", "s3", root,
		"--addr", address, "--auth-key", "test,"+secret, "--config", "", "--cache-dir", t.TempDir())
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			check(t, conn.Close())
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	location := "s3://bucket/team?region=us-east-1&use_path_style=true&endpoint=http://" + address
	testStore(t, location, filepath.Join(root, "bucket", "team"))
	testUpkeep(t, strings.Replace(location, "team", "team2", 1), filepath.Join(root, "bucket", "team2"))

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-"+secret)
	_, err = open(t, location).Get(t.Context(), abcHash)
	if err == nil || errors.Is(err, ErrMissing) || strings.Contains(err.Error(), secret) {
		t.Errorf("with a wrong key: %v", err)
	}
}

// testStore is passed by every backend. Its files land under dir.
func testStore(t *testing.T, location, dir string) {
	ctx := t.Context()
	s := open(t, location)
	if _, err := s.Get(ctx, abcHash); !errors.Is(err, ErrMissing) {
		t.Errorf("Get before Put: %v, want ErrMissing", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("something was created before the first Put")
	}
	hash, err := s.Put(ctx, []byte("abc"))
	if err != nil || hash != abcHash {
		t.Fatalf("Put = %s, %v", hash, err)
	}
	if _, err := s.Get(ctx, hashOf([]byte("other"))); !errors.Is(err, ErrMissing) {
		t.Errorf("Get of another blob: %v, want ErrMissing", err)
	}

	check(t, os.WriteFile(filepath.Join(dir, keyOf(hash)), []byte("abd"), 0o600))
	_, err = s.Get(ctx, hash)
	wantError(t, err, "damaged")
	_, err = s.Put(ctx, []byte("abc"))
	check(t, err)
	for range 2 {
		data, err := s.Get(ctx, hash)
		if err != nil || string(data) != "abc" {
			t.Fatalf("Get = %q, %v", data, err)
		}
		data[0] = 'x'
	}

	reader := open(t, location)
	var wg sync.WaitGroup
	for _, size := range []int{0, 1, 100 << 10, 20 << 20} {
		wg.Go(func() {
			want := bytes.Repeat([]byte{'z'}, size)
			hash, err := s.Put(ctx, want)
			got, getErr := reader.Get(ctx, hash)
			if err != nil || getErr != nil || !bytes.Equal(got, want) {
				t.Errorf("%d bytes came back as %d: %v, %v", size, len(got), err, getErr)
			}
		})
	}
	wg.Wait()
}

func TestEqualPutsAtOnceAreWholeAndPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "blobs")
	data := bytes.Repeat([]byte("ab"), 200<<10)
	var wg sync.WaitGroup
	for range 16 {
		s := open(t, dir)
		wg.Go(func() {
			hash, err := s.Put(t.Context(), data)
			if err == nil {
				_, err = s.Get(t.Context(), hash)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if files := privateFiles(t, dir); len(files) != 2 {
		t.Errorf("files = %q, want the blob and .gitignore", files)
	}
}

func privateFiles(t *testing.T, dir string) (files []string) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if !info.IsDir() {
			files = append(files, path)
		}
		return nil
	}))
	return files
}

func TestBadNamesAndLocations(t *testing.T) {
	s := open(t, t.TempDir())
	for _, name := range []string{"", "sha256:", "sha256:../../secret", abcHash + "\n", strings.ToUpper(abcHash), abcHash[7:]} {
		_, err := s.Get(t.Context(), name)
		wantError(t, err, "not a blob's name")
	}
	for location, want := range map[string]string{
		"":                        "no location",
		"gs://bucket":             "unknown scheme",
		"s3://":                   "names no bucket",
		"s3://bucket?colour=red":  "colour",
		"s3://id:hunter2@bucket":  "AWS_SECRET_ACCESS_KEY",
		"s3://id:hunter2/x@where": "not a valid URL",
		"file://blobs/here":       "three slashes",
		"store_test.go":           "is a file",
	} {
		_, err := Open(t.Context(), location)
		wantError(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestKeepAndLoad(t *testing.T) {
	s := open(t, t.TempDir())
	for _, size := range []int{2, wire.MaxInlineBytes, wire.MaxInlineBytes + 1} {
		data := json.RawMessage(`"` + strings.Repeat("a", size-2) + `"`)
		v, err := s.Keep(t.Context(), data)
		check(t, err)
		if large := size > wire.MaxInlineBytes; large != (v.Blob != "") || large != (v.JSON == nil) || large && v.Bytes != size {
			t.Errorf("%d bytes are kept as blob %q of %d bytes, with %d inline", size, v.Blob, v.Bytes, len(v.JSON))
		}
		if got, err := s.Load(t.Context(), v); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
	v, err := s.Keep(t.Context(), nil)
	check(t, err)
	if got, err := s.Load(t.Context(), v); !v.IsZero() || got != nil || err != nil {
		t.Errorf("nothing is kept as %+v, and comes back as %q, %v", v, got, err)
	}
	_, err = s.Keep(t.Context(), json.RawMessage(`{"cut`))
	wantError(t, err, "not valid JSON")
}

func TestLoadPicksAnItem(t *testing.T) {
	s := open(t, t.TempDir())
	items := []string{`9007199254740993`, `"a,]\"é"`, `{"k": [1, 2]}`, `null`, `[]`, `1.50`}
	hash, err := s.Put(t.Context(), []byte(" [ "+strings.Join(items, " ,\n\t")+" ] "))
	check(t, err)
	for i, want := range items {
		if got, err := s.Load(t.Context(), wire.Value{Blob: hash, Item: i + 1}); err != nil || string(got) != want {
			t.Errorf("item %d = %s, %v; want %s", i+1, got, err, want)
		}
	}
	if allocs := testing.AllocsPerRun(10, func() { _, _ = s.Load(t.Context(), wire.Value{Blob: hash, Item: 3}) }); allocs > 4 {
		t.Errorf("%v allocations for one item: the array is split again", allocs)
	}
	for _, item := range []int{-1, 7} {
		_, err = s.Load(t.Context(), wire.Value{Blob: hash, Item: item})
		wantError(t, err, "it has 6 items")
	}
	hash, err = s.Put(t.Context(), []byte(`{"a": 1}`))
	check(t, err)
	_, err = s.Load(t.Context(), wire.Value{Blob: hash, Item: 1})
	wantError(t, err, "not a JSON array")
}

func TestTheCacheKeepsWhatWasUsedLastWithinItsSize(t *testing.T) {
	e := entry{data: make([]byte, 1000)}
	c := newCache(2 * e.size())
	c.add("a", e)
	c.add("b", e)
	c.add("b", e)
	c.get("a")
	c.add("c", e)
	c.add("too large", entry{data: make([]byte, 5000)})
	if got := strings.Join(c.entries.Keys(), " "); got != "a c" || c.size != 2*e.size() {
		t.Errorf("the cache holds %q in %d bytes", got, c.size)
	}
}
