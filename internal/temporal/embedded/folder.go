package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	sqliteschema "go.temporal.io/server/schema/sqlite"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
)

// What a data folder holds, beside the blobs.
const (
	databaseFile = "temporal.db"
	versionFile  = "version.json"
	backupDir    = "backups"
	runDir       = presence.Dir
	lockFile     = runDir + "/host.lock"
)

// A folder is the absolute path of a data folder.
type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

func (f folder) notices() presence.Board { return presence.Board(f) }

// versions describe a folder's layout and its two SQLite schemas. The database
// holds the schemas' versions too, and is the one that migration believes; the
// file lets a process that only connects refuse a folder that it cannot host.
type versions struct {
	Format     int    `json:"format"`
	Schema     string `json:"schema"`
	Visibility string `json:"visibility"`
}

var current = versions{Format: 1, Schema: sqliteschema.Version, Visibility: visibilityVersion()}

func (v versions) String() string {
	return fmt.Sprintf("format %d, schema %s, visibility schema %s", v.Format, v.Schema, v.Visibility)
}

// check refuses versions from a later release.
func (v versions) check() error {
	if v.Format > current.Format || compareVersions(v.Schema, current.Schema) > 0 || compareVersions(v.Visibility, current.Visibility) > 0 {
		return fmt.Errorf("a newer planward wrote it (%s; this one knows %s): upgrade planward, or choose another folder with --data-dir", v, current)
	}
	return nil
}

func openFolder(dir string) (folder, error) {
	if dir == "" {
		return "", errors.New("no data folder: name one with --data-dir")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("find the data folder: %w", err)
	}
	f := folder(dir)
	if err := f.checkVersion(); err != nil {
		return "", f.explain(err)
	}
	if err := os.MkdirAll(f.path(runDir), 0o700); err != nil {
		return "", f.explain(fmt.Errorf("%w; choose a folder that you can write to with --data-dir", err))
	}
	if f.full() {
		return "", f.explain(errDiskFull)
	}
	if err := f.makePrivate(); err != nil {
		return "", f.explain(err)
	}
	return f, nil
}

// serverFiles are the patterns of what every data folder comes to hold, and
// workFiles those of what some do.
var (
	serverFiles = []string{databaseFile + "*", versionFile, backupDir, runDir, "blobs", access.Dir}
	workFiles   = []string{".gitignore", "restored.json", "index", "pdf-engine", "code", "eval", "sign-ins"}
)

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		match, _ := filepath.Match(pattern, name)
		return match
	})
}

// shared reports whether the folder holds other files too, as with --data-dir pointed at a project.
func (f folder) shared() bool {
	entries, _ := os.ReadDir(string(f))
	return filepath.Base(string(f)) != ".planward" && slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !matches(serverFiles, e.Name()) && !matches(workFiles, e.Name())
	})
}

// makePrivate closes a folder that was made beforehand, or unpacked, to other
// accounts. A folder that has other uses stays open, with the server's files closed.
func (f folder) makePrivate() error {
	// The sticky bit marks a folder that is everybody's, such as /tmp.
	if info, err := os.Stat(string(f)); err == nil && info.Mode()&fs.ModeSticky == 0 && !f.shared() {
		// A mounted volume may have another owner. What it holds is closed below.
		_ = access.MakePrivate(string(f))
	}
	entries, err := os.ReadDir(string(f))
	for _, e := range entries {
		if err == nil && e.Type()&fs.ModeSymlink == 0 && matches(serverFiles, e.Name()) {
			err = access.MakePrivate(f.path(e.Name()))
		}
	}
	return err
}

// checkVersion lets a missing or damaged file pass, since the host writes it
// again from the database.
func (f folder) checkVersion() error {
	var v versions
	if data, err := os.ReadFile(f.path(versionFile)); err == nil && json.Unmarshal(data, &v) == nil {
		return v.check()
	}
	return nil
}

// label writes the files that describe the folder. Only the host calls it.
func (f folder) label() error {
	if _, err := os.Stat(f.path(".gitignore")); errors.Is(err, fs.ErrNotExist) {
		if err := f.replace(".gitignore", []byte(f.ignoreRules())); err != nil {
			return err
		}
	}
	data, err := json.Marshal(current)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if old, err := os.ReadFile(f.path(versionFile)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return f.replace(versionFile, data)
}

// ignoreRules hides the whole folder from git, unless it is shared.
func (f folder) ignoreRules() string {
	if !f.shared() {
		return "*\n"
	}
	var rules bytes.Buffer
	for _, pattern := range serverFiles {
		rules.WriteString("/" + pattern + "\n")
	}
	return rules.String()
}

// replace writes a file whole or not at all.
func (f folder) replace(name string, data []byte) error {
	draft := f.path(runDir, "draft")
	if err := access.WriteFile(draft, data); err != nil {
		return err
	}
	return os.Rename(draft, f.path(name))
}

// A folderError already names its folder.
type folderError struct{ error }

func (e folderError) Unwrap() error { return e.error }

// explain names the folder in err, and says plainly when the disk is full.
func (f folder) explain(err error) error {
	if errors.As(err, new(folderError)) {
		return err
	}
	if saysFull(err.Error()) || f.full() {
		err = errDiskFull
	}
	return folderError{fmt.Errorf("data folder %s: %w", f, err)}
}
