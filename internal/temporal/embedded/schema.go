package embedded

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.temporal.io/server/schema"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The server's own schema files.
const (
	mainSchema       = "sqlite/v3/temporal"
	visibilitySchema = "sqlite/v3/visibility/schema.sql"
)

// pragmas make each commit durable before it is acknowledged.
var pragmas = [][2]string{{"busy_timeout", "10000"}, {"journal_mode", "wal"}, {"synchronous", "full"}, {"fullfsync", "1"}}

// uriPath escapes what SQLite would read as the end of a file's name.
func uriPath(file string) string {
	return strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(file))
}

func (f folder) openDatabase() (*sql.DB, error) {
	// SQLite gives its log the mode of this file. An existing file is left
	// unopened, since closing it would drop SQLite's locks in this process.
	if file, err := os.OpenFile(f.path(databaseFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	dsn := "file:" + uriPath(f.path(databaseFile)) + "?mode=rw"
	for _, p := range pragmas {
		dsn += "&_pragma=" + p[0] + "(" + p[1] + ")"
	}
	return sql.Open("sqlite", dsn)
}

// prepare brings the database to the current schema. Each change is one
// transaction, so a crash leaves it as it was. The caller holds the host's lock.
func (f folder) prepare(warn func(string)) error {
	if err := f.checkVersion(); err != nil {
		return err
	}
	db, err := f.openDatabase()
	if err != nil {
		return err
	}
	defer db.Close()
	found, err := readVersions(db)
	if err == nil {
		err = found.check()
	}
	switch {
	case err != nil:
		return err
	case found == versions{}:
		err = create(db)
	case found != current:
		err = f.upgrade(db, found, warn)
	}
	if err != nil {
		return err
	}
	return f.label()
}

// readVersions returns the zero value for an empty database.
func readVersions(db *sql.DB) (versions, error) {
	const fix = "restore it from a backup, or choose another folder with --data-dir"
	var tables, ours int
	err := db.QueryRow(`SELECT count(*), count(*) FILTER (WHERE name = 'planward_versions') FROM sqlite_master`).Scan(&tables, &ours)
	var cause *sqlite.Error
	switch {
	case errors.As(err, &cause) && (cause.Code() == sqlite3.SQLITE_NOTADB || cause.Code() == sqlite3.SQLITE_CORRUPT):
		return versions{}, fmt.Errorf("%s is damaged (%w): %s", databaseFile, err, fix)
	case err != nil:
		return versions{}, fmt.Errorf("read %s: %w", databaseFile, err)
	case tables == 0:
		return versions{}, nil
	case ours == 0:
		return versions{}, fmt.Errorf("planward did not make this %s: choose another folder with --data-dir", databaseFile)
	}
	var v versions
	if err := db.QueryRow(`SELECT format, main, visibility FROM planward_versions`).Scan(&v.Format, &v.Schema, &v.Visibility); err != nil {
		return v, fmt.Errorf("%s has no version (%w): %s", databaseFile, err, fix)
	}
	return v, nil
}

func create(db *sql.DB) error {
	err := change(db, func(tx *sql.Tx) error { return runFiles(tx, mainSchema+"/schema.sql", visibilitySchema) })
	if err != nil {
		return fmt.Errorf("set up %s: %w", databaseFile, err)
	}
	return nil
}

func (f folder) upgrade(db *sql.DB, from versions, warn func(string)) error {
	files, err := migrations(from.Schema, current.Schema)
	if err != nil {
		return err
	}
	backup, err := f.backUp(db, from)
	if err != nil {
		return fmt.Errorf("back up %s before upgrading it: %w", databaseFile, err)
	}
	err = change(db, func(tx *sql.Tx) error {
		if err := runFiles(tx, files...); err != nil || from.Visibility == current.Visibility {
			return err
		}
		return rebuildVisibility(tx)
	})
	if err != nil {
		return fmt.Errorf("upgrade from schema %s to %s: %w; the database is unchanged, so the planward that wrote it still opens it", from.Schema, current.Schema, err)
	}
	warn(fmt.Sprintf("Upgraded the data folder to schema %s. The old database is kept as %s.", current.Schema, backup))
	return nil
}

func (f folder) backUp(db *sql.DB, of versions) (string, error) {
	backup := f.path(backupDir, fmt.Sprintf("temporal-%s-%s.db", of.Schema, of.Visibility))
	draft := backup + ".part"
	if err := os.MkdirAll(f.path(backupDir), 0o700); err != nil {
		return "", err
	}
	defer os.Remove(draft)
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	_, err = db.Exec(`VACUUM INTO ?`, draft)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return backup, os.Rename(draft, backup)
}

func runFiles(tx *sql.Tx, files ...string) error {
	for _, file := range files {
		statements, err := fs.ReadFile(schema.Assets(), file)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(string(statements)); err != nil {
			return fmt.Errorf("%s: %w", path.Base(file), err)
		}
	}
	return nil
}

// change runs fn and records the current versions, in one transaction.
func change(db *sql.DB, fn func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(tx); err != nil {
		return err
	}
	if _, err := tx.Exec(`CREATE TABLE IF NOT EXISTS planward_versions (format INT, main TEXT, visibility TEXT); DELETE FROM planward_versions`); err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO planward_versions VALUES (?, ?, ?)`, current.Format, current.Schema, current.Visibility); err != nil {
		return err
	}
	return tx.Commit()
}

// migrations lists, in order, the files that take the main schema from one
// version to a later one.
func migrations(from, to string) ([]string, error) {
	manifests, err := fs.Glob(schema.Assets(), mainSchema+"/versioned/v*/manifest.json")
	if err != nil {
		return nil, err
	}
	versionOf := func(manifest string) string { return strings.TrimPrefix(path.Base(path.Dir(manifest)), "v") }
	slices.SortFunc(manifests, func(a, b string) int { return compareVersions(versionOf(a), versionOf(b)) })
	var files []string
	reached := from
	for _, name := range manifests {
		if v := versionOf(name); compareVersions(v, from) <= 0 || compareVersions(v, to) > 0 {
			continue
		}
		data, err := fs.ReadFile(schema.Assets(), name)
		if err != nil {
			return nil, err
		}
		var manifest struct{ SchemaUpdateCqlFiles []string }
		if err := json.Unmarshal(data, &manifest); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		for _, file := range manifest.SchemaUpdateCqlFiles {
			files = append(files, path.Join(path.Dir(name), file))
		}
		reached = versionOf(name)
	}
	if reached != to {
		return nil, fmt.Errorf("no upgrade leads from schema %s to %s: finish its runs with the planward that wrote it, or choose another folder with --data-dir", from, to)
	}
	return files, nil
}

// compareVersions orders dotted numbers, so that 0.9 comes before 0.10. What
// follows a plus sign has no order.
func compareVersions(a, b string) int {
	numbers := func(version string) (parts []int) {
		version, _, _ = strings.Cut(version, "+")
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(a), numbers(b))
}
