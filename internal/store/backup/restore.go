package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxHeaderBytes = 64 << 10
	// maxManifestBytes is enough for three million files.
	maxManifestBytes = 512 << 20
)

// Restore makes a data folder, which must be missing or empty, from an archive.
// Nothing is put in place until all of it has been checked. What a restore that was
// killed has left counts as empty.
func Restore(ctx context.Context, file, dataDir string) (summary Summary, err error) {
	for _, s := range abandoned(dataDir) {
		err = errors.Join(err, rollBack(s, dataDir))
	}
	if err != nil {
		return summary, fmt.Errorf("remove what an unfinished restore left in %s: %w", dataDir, err)
	}
	if err := checkEmpty(dataDir, ""); err != nil {
		return summary, err
	}
	in, err := os.Open(file)
	if err != nil {
		return summary, refuse("cannot read %s (%v): check the path", file, errors.Unwrap(err))
	}
	defer in.Close()
	if _, missing := os.Lstat(dataDir); missing != nil {
		// This removes the folder only if nothing was put in it.
		defer os.Remove(dataDir)
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return summary, err
	}
	work, err := newScratch(dataDir)
	if err != nil {
		return summary, err
	}
	defer func() { _ = rollBack(work, dataDir) }()
	if summary, err = unpack(ctx, in, work.dir); err != nil {
		return summary, fmt.Errorf("nothing was restored from %s: %w", file, err)
	}
	if err := checkEmpty(dataDir, filepath.Base(work.dir)); err != nil {
		return summary, err
	}
	return summary, install(work.dir, dataDir)
}

func checkEmpty(dataDir, but string) error {
	entries, err := os.ReadDir(dataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refuse("cannot restore into %s (%v): name an empty folder with --data-dir", dataDir, errors.Unwrap(err))
	}
	for _, entry := range entries {
		// A new volume comes with a lost+found.
		if name := entry.Name(); name != but && name != "lost+found" {
			return refuse("%s is not empty (it holds %q), and a restore never replaces anything: stop every command and move the folder away, or name another with --data-dir", dataDir, name)
		}
	}
	return nil
}

func damaged(format string, args ...any) error {
	return refuse("it is damaged or cut short (%s): use another copy", fmt.Sprintf(format, args...))
}

func unpack(ctx context.Context, in io.Reader, into string) (Summary, error) {
	notOne := refuse("it is not a planward backup: give a file that `planward backup` made")
	unzipped, err := gzip.NewReader(in)
	if err != nil {
		return Summary{}, notOne
	}
	entries := tar.NewReader(unzipped)
	var h header
	if first, err := entries.Next(); err != nil || first.Name != headerName || json.NewDecoder(io.LimitReader(entries, maxHeaderBytes)).Decode(&h) != nil || h.Format < 1 {
		return Summary{}, notOne
	}
	if h.Format > format {
		return Summary{}, refuse("a newer planward made it (format %d; this one knows %d): upgrade planward", h.Format, format)
	}
	summary, sums := Summary{Made: h.Made}, map[string]string{}
	for ctx.Err() == nil {
		entry, err := entries.Next()
		if err != nil {
			return summary, damaged("%v before the manifest", err)
		}
		if entry.Name == manifestName {
			return summary, verify(ctx, entries, unzipped, sums, into)
		}
		name, ok := strings.CutPrefix(entry.Name, dataPrefix)
		if !ok || entry.Typeflag != tar.TypeReg || !belongs(name) || sums[name] != "" {
			return summary, refuse("it holds %.200q, which has no place in a data folder: use another copy", entry.Name)
		}
		if sums[name], err = extract(entries, filepath.Join(into, name)); err != nil {
			return summary, err
		}
		summary.Files, summary.Bytes = summary.Files+1, summary.Bytes+entry.Size
	}
	return summary, ctx.Err()
}

// belongs refuses a path that would leave the folder, or that no backup holds.
func belongs(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	_, err := filepath.Localize(name)
	return err == nil && (name == databaseFile || slices.Contains(kept, top))
}

func extract(content io.Reader, file string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	sum := sha256.New()
	err := create(file, func(out io.Writer) error {
		_, err := io.Copy(io.MultiWriter(out, sum), content)
		if _, disk := errors.AsType[*fs.PathError](err); err != nil && !disk {
			return damaged("%v", err)
		}
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

// verify reads the manifest, which is the present entry and must be the last.
func verify(ctx context.Context, entries *tar.Reader, unzipped io.Reader, sums map[string]string, dir string) error {
	var m manifest
	if err := json.NewDecoder(io.LimitReader(entries, maxManifestBytes)).Decode(&m); err != nil {
		return damaged("its manifest cannot be read")
	}
	if _, err := entries.Next(); !errors.Is(err, io.EOF) {
		return damaged("it does not end after its manifest")
	}
	// gzip checks its own sum at the very end.
	if _, err := io.Copy(io.Discard, io.LimitReader(unzipped, maxHeaderBytes)); err != nil {
		return damaged("%v", err)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(m.SHA256)), slices.Sorted(maps.Keys(sums)), []string{databaseFile}) {
		if sums[name] == "" || sums[name] != m.SHA256[name] {
			return damaged("%.200q is missing, or does not match its checksum", name)
		}
	}
	if err := checkDatabase(ctx, filepath.Join(dir, databaseFile)); err != nil {
		return refuse("%s: %v", databaseFile, err)
	}
	return nil
}
