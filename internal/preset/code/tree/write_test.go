package tree

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(dir string, data []byte, meanwhile func()) error {
	view, err := Open(dir, nil)
	if err != nil {
		return err
	}
	defer view.Close()
	if _, err := view.Read("file"); err != nil {
		return err
	}
	meanwhile()
	view.Put("file", NewFile(data, 0o644))
	return view.Write("file", "key")
}

func filled(letter byte) []byte { return bytes.Repeat([]byte{letter}, 8<<20) }

func TestMain(m *testing.M) {
	// As a child, the test program rewrites a file until it is killed.
	for i := byte(0); os.Getenv("TREE_TEST_WRITE") != ""; i++ {
		if put(os.Getenv("TREE_TEST_WRITE"), filled('a'+i%2), func() {}) != nil {
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}

func TestAKillInMidWriteLeavesTheFileWhole(t *testing.T) {
	dir := t.TempDir()
	file, temp := filepath.Join(dir, "file"), filepath.Join(dir, tempName("file", "key"))
	must(t, os.WriteFile(file, filled('a'), 0o644))
	// A kill counts only if the unfinished copy is still there after it.
	for caught, tries := 0, 0; caught < 3; tries++ {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "TREE_TEST_WRITE="+dir)
		must(t, child.Start())
		seen := awaitFile(temp)
		must(t, child.Process.Kill())
		_ = child.Wait()
		if !seen || tries == 200 {
			t.Fatal("the child was never caught writing")
		}
		if _, err := os.Stat(temp); err == nil {
			caught++
		}
		data, err := os.ReadFile(file)
		if err != nil || !bytes.Equal(data, filled('a')) && !bytes.Equal(data, filled('b')) {
			t.Fatalf("the file is torn: %d bytes, %v", len(data), err)
		}
		must(t, put(dir, filled('a'), func() {}))
		if left, _ := os.ReadDir(dir); len(left) != 1 {
			t.Fatalf("the next attempt left %v", left)
		}
	}
}

func awaitFile(path string) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}

func TestAChangeJustBeforeTheWriteIsKept(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	err := put(dir, []byte("mine"), func() { must(t, os.WriteFile(file, []byte("theirs"), 0o644)) })
	data, _ := os.ReadFile(file)
	if left, _ := os.ReadDir(dir); !errors.Is(err, ErrChanged) || string(data) != "theirs" || len(left) != 1 {
		t.Errorf("got %v, with %q in %v", err, data, left)
	}
}
