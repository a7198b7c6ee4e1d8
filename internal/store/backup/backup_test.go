package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saved backs up a folder whose database is open, with a row that is only in its log.
func saved(t *testing.T) (file string) {
	dir := filepath.Join(t.TempDir(), "100% data?")
	for _, name := range []string{"blobs/ab/one", "code/journal", "run/host.lock", "notes.txt"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("text of "+name), 0o600))
	}
	db, err := openDatabase(filepath.Join(dir, databaseFile), "_pragma=journal_mode(wal)")
	must(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE planward_versions (format INT); INSERT INTO planward_versions VALUES (1)`)
	must(t, err)
	unfinished, err := db.Begin()
	must(t, err)
	defer func() { _ = unfinished.Rollback() }()
	_, err = unfinished.Exec(`INSERT INTO planward_versions VALUES (2)`)
	must(t, err)

	file = filepath.Join(t.TempDir(), "runs.tar.gz")
	_, err = Write(t.Context(), dir, file)
	must(t, err)
	if _, err := Write(t.Context(), dir, file); !errors.As(err, new(*Refusal)) {
		t.Errorf("a second backup to the same file: %v", err)
	}
	return file
}

func TestRoundTrip(t *testing.T) {
	dir, began := filepath.Join(t.TempDir(), "new", "folder"), time.Now()
	if at, err := RestoredAt(dir); err != nil || !at.IsZero() {
		t.Errorf("before a restore, RestoredAt = %v, %v", at, err)
	}
	_, err := Restore(t.Context(), saved(t), dir)
	must(t, err)
	var names []string
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if want := []string{".gitignore", "blobs", "code", markerFile, databaseFile}; !slices.Equal(names, want) {
		t.Errorf("the folder holds %q, want %q", names, want)
	}
	if data, err := os.ReadFile(filepath.Join(dir, "blobs/ab/one")); string(data) != "text of blobs/ab/one" {
		t.Errorf("the blob is %q, %v", data, err)
	}
	db, err := openDatabase(filepath.Join(dir, databaseFile), "mode=rw")
	must(t, err)
	defer db.Close()
	var rows string
	if must(t, db.QueryRow(`SELECT group_concat(format) FROM planward_versions`).Scan(&rows)); rows != "1" {
		t.Errorf("the rows are %s, want the committed one", rows)
	}
	if at, err := RestoredAt(dir); err != nil || at.Before(began) {
		t.Errorf("RestoredAt = %v, %v", at, err)
	}
	must(t, os.WriteFile(filepath.Join(dir, markerFile), []byte("{}"), 0o600))
	if _, err := RestoredAt(dir); err == nil {
		t.Error("a marker with no time passes for no marker")
	}
}

// rewritten returns an archive with each entry as change leaves it, or without it.
func rewritten(t *testing.T, archive []byte, change func(h *tar.Header, data *[]byte) (keep bool)) []byte {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	for from, to := tar.NewReader(unzipped), tar.NewWriter(zipped); ; {
		h, err := from.Next()
		if errors.Is(err, io.EOF) {
			must(t, errors.Join(to.Close(), zipped.Close()))
			return out.Bytes()
		}
		must(t, err)
		data, err := io.ReadAll(from)
		must(t, err)
		if change(h, &data) {
			h.Size = int64(len(data))
			must(t, to.WriteHeader(h))
			_, err = to.Write(data)
			must(t, err)
		}
	}
}

func TestABadArchiveRestoresNothing(t *testing.T) {
	good, err := os.ReadFile(saved(t))
	must(t, err)
	const blob = "data/blobs/ab/one"
	with := func(name string, change func(*tar.Header, *[]byte)) []byte {
		return rewritten(t, good, func(h *tar.Header, data *[]byte) bool {
			if h.Name == name && change != nil {
				change(h, data)
			}
			return h.Name != name || change != nil
		})
	}
	renamed := func(to string) []byte { return with(blob, func(h *tar.Header, _ *[]byte) { h.Name = to }) }
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"empty":          {nil, "not a planward backup"},
		"no header":      {with(headerName, nil), "not a planward backup"},
		"newer":          {with(headerName, func(_ *tar.Header, data *[]byte) { *data = []byte(`{"format": 2}`) }), "upgrade planward"},
		"cut":            {good[:len(good)/2], "cut short"},
		"cut at the end": {good[:len(good)-4], "cut short"},
		"no manifest":    {with(manifestName, nil), "cut short"},
		"a file missing": {with(blob, nil), "blobs/ab/one"},
		"a file changed": {with(blob, func(_ *tar.Header, data *[]byte) { (*data)[0]++ }), "checksum"},
		"a way up":       {renamed("data/blobs/../../../outside"), "has no place"},
		"absolute":       {renamed("/" + blob), "has no place"},
		"unknown":        {renamed("data/" + markerFile), "has no place"},
		"twice":          {renamed("data/" + databaseFile), "has no place"},
		"a link":         {with(blob, func(h *tar.Header, data *[]byte) { h.Typeflag, h.Linkname, *data = tar.TypeSymlink, "..", nil }), "has no place"},
	} {
		file, parent := filepath.Join(t.TempDir(), "bad"), t.TempDir()
		must(t, os.WriteFile(file, c.archive, 0o600))
		_, err := Restore(t.Context(), file, filepath.Join(parent, "data"))
		if !errors.As(err, new(*Refusal)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error = %v, want a refusal with %q", name, err, c.want)
		}
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Errorf("%s left %v", name, left)
		}
	}
}
