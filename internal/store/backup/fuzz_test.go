package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzUnpack gives an archive one file of any name and type, with the right checksum, and then damages one byte of the tar.
func FuzzUnpack(f *testing.F) {
	file := filepath.Join(f.TempDir(), databaseFile)
	db, err := openDatabase(file, "_pragma=page_size(512)")
	if err != nil {
		f.Fatal(err)
	}
	_, err = db.Exec(`CREATE TABLE planward_versions (format INT); INSERT INTO planward_versions VALUES (1)`)
	err = errors.Join(err, db.Close())
	database, readErr := os.ReadFile(file)
	if err := errors.Join(err, readErr); err != nil {
		f.Fatal(err)
	}
	for _, name := range []string{"blobs/ab/one", "blobs/../../out", "code//a", "version.json", databaseFile, "run/host.lock"} {
		f.Add(name, byte(tar.TypeReg), uint16(0), byte(0))
	}
	f.Add("blobs/link", byte(tar.TypeSymlink), uint16(0), byte(0))
	f.Add("blobs/one", byte(tar.TypeReg), uint16(3072), byte(1))
	f.Fuzz(func(t *testing.T, name string, kind byte, at uint16, flip byte) {
		var plain, zipped bytes.Buffer
		a, files := &archive{tar: tar.NewWriter(&plain), sums: map[string]string{}}, map[string]string{databaseFile: string(database), name: "text"}
		for name, content := range files {
			sum := sha256.Sum256([]byte(content))
			a.sums[name] = hex.EncodeToString(sum[:])
		}
		must(t, errors.Join(a.addJSON(headerName, header{Format: format}), a.add(dataPrefix+databaseFile, int64(len(database)), bytes.NewReader(database))))
		if a.tar.WriteHeader(&tar.Header{Typeflag: kind, Name: dataPrefix + name, Size: 4, Linkname: "target"}) != nil {
			return
		}
		_, _ = a.tar.Write([]byte("text")) // Some types have no content.
		must(t, errors.Join(a.addJSON(manifestName, manifest{a.sums}), a.tar.Close()))
		plain.Bytes()[int(at)%plain.Len()] ^= flip
		writer, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
		_, err := writer.Write(plain.Bytes())
		must(t, errors.Join(err, writer.Close()))

		outer := t.TempDir()
		into := filepath.Join(outer, "a", "data")
		_, err = unpack(t.Context(), &zipped, into)
		if name == "blobs/ab/one" && kind == tar.TypeReg && flip == 0 {
			must(t, err)
		}
		got := map[string]string{}
		must(t, filepath.WalkDir(outer, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			name, inside := strings.CutPrefix(path, into+string(filepath.Separator))
			if !inside || !entry.Type().IsRegular() {
				t.Fatalf("it made %s", path)
			}
			content, err := os.ReadFile(path)
			got[filepath.ToSlash(name)] = string(content)
			return err
		}))
		if err == nil && !maps.Equal(got, files) {
			t.Fatalf("it accepted the archive, and the files are %.20q", got)
		}
	})
}
