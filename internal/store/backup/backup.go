// Package backup makes one archive of a data folder, in use or not, and makes a
// data folder from such an archive.
//
// An archive is a gzipped tar: a header that gives the format, the folder's files,
// and a manifest with the checksum of each.
package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

const (
	format       = 1
	headerName   = "planward-backup.json"
	manifestName = "manifest.json"
	// dataPrefix begins the name of each of the folder's files.
	dataPrefix = "data/"

	databaseFile = "temporal.db"
)

// kept is what an archive holds beside the database. The rest of a data folder is
// made again when it is needed, or is not planward's.
var kept = []string{"version.json", "blobs", "code"}

type header struct {
	Format int       `json:"format"`
	Made   time.Time `json:"made"`
}

type manifest struct {
	// SHA256 maps each file's path in the folder to its hash.
	SHA256 map[string]string `json:"sha256"`
}

type Summary struct {
	Made  time.Time
	Files int
	// Bytes is the files' size before compression.
	Bytes int64
}

// A Refusal is a fault in what was asked for, and has changed nothing.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// HasRuns reports whether a folder is, or may be, an embedded server's.
func HasRuns(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Write makes a new file, readable by its owner only. The database is copied at
// one instant and the blobs after it, so each blob that it names is there.
func Write(ctx context.Context, dataDir, file string) (Summary, error) {
	if !HasRuns(dataDir) {
		return Summary{}, refuse("%s holds no runs to back up: name the data folder with --data-dir, or its config with --config", dataDir)
	}
	for _, s := range abandoned(filepath.Dir(file)) {
		_ = s.remove() // What cannot be removed must not cost the user a backup.
	}
	if _, err := os.Lstat(file); err == nil {
		return Summary{}, refuse("%s exists, and a backup never replaces anything: give a new file's name", file)
	}
	work, err := newScratch(filepath.Dir(file))
	if err != nil {
		return Summary{}, refuse("cannot write in %s (%v): choose a folder that exists and is yours", filepath.Dir(file), errors.Unwrap(err))
	}
	defer func() { _ = work.remove() }()
	a := &archive{Summary: Summary{Made: time.Now().UTC()}, sums: map[string]string{}}
	if err := snapshot(ctx, filepath.Join(dataDir, databaseFile), filepath.Join(work.dir, databaseFile)); err != nil {
		return Summary{}, fmt.Errorf("copy %s: %w", databaseFile, err)
	}
	draft := filepath.Join(work.dir, "archive")
	err = create(draft, func(out io.Writer) error { return a.write(ctx, out, work.dir, dataDir) })
	if err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("write %s: %w", file, err)
	}
	syncDir(filepath.Dir(file))
	return a.Summary, nil
}

func openDatabase(file, mode string) (*sql.DB, error) {
	escaped := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(file))
	return sql.Open("sqlite", "file:"+escaped+"?_pragma=busy_timeout(30000)&"+mode)
}

// snapshot is one read transaction, which a server that is writing does not wait for.
func snapshot(ctx context.Context, from, to string) error {
	db, err := openDatabase(from, "mode=rw")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, `VACUUM INTO ?`, to); err != nil {
		return err
	}
	return checkDatabase(ctx, to)
}

func checkDatabase(ctx context.Context, file string) error {
	db, err := openDatabase(file, "mode=ro&immutable=1")
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRowContext(ctx, `SELECT quick_check FROM pragma_quick_check, planward_versions`).Scan(&verdict); err != nil {
		return fmt.Errorf("it is damaged, or is not planward's: %w", err)
	}
	if verdict != "ok" {
		return fmt.Errorf("it is damaged: %s", verdict)
	}
	return nil
}

type archive struct {
	Summary
	tar  *tar.Writer
	sums map[string]string
}

func (a *archive) write(ctx context.Context, out io.Writer, scratch, dataDir string) error {
	zipped := gzip.NewWriter(out)
	a.tar = tar.NewWriter(zipped)
	if err := a.addJSON(headerName, header{Format: format, Made: a.Made}); err != nil {
		return err
	}
	if err := a.addFile(scratch, databaseFile); err != nil {
		return err
	}
	for _, top := range kept {
		err := fs.WalkDir(os.DirFS(dataDir), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.Name() == filepath.Base(scratch):
				return fs.SkipDir
			case !entry.IsDir():
				err = a.addFile(dataDir, name)
			}
			// A draft of a blob comes and goes.
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(a.addJSON(manifestName, manifest{a.sums}), a.tar.Close(), zipped.Close())
}

func (a *archive) addFile(dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: move it out of the data folder", file.Name())
	}
	sum := sha256.New()
	if err := a.add(dataPrefix+name, info.Size(), io.TeeReader(file, sum)); err != nil {
		return err
	}
	a.sums[name], a.Files, a.Bytes = hex.EncodeToString(sum.Sum(nil)), a.Files+1, a.Bytes+info.Size()
	return nil
}

func (a *archive) addJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return a.add(name, int64(len(data)), bytes.NewReader(data))
}

func (a *archive) add(name string, size int64, content io.Reader) error {
	if err := a.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: a.Made.Truncate(time.Second)}); err != nil {
		return err
	}
	_, err := io.CopyN(a.tar, content, size)
	return err
}

// create makes a new, private file durable.
func create(name string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// syncDir makes a folder's names durable, where the file system can.
func syncDir(name string) {
	if dir, err := os.Open(name); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
