// Package testbed runs planward's programs as real processes for tests. It does
// not link the Temporal server, so a test package that uses it builds quickly.
package testbed

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/mod/modfile"
)

const module = "github.com/planward/planward"

// Root returns the folder that holds planward's go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := FindRoot()
	if err != nil {
		t.Fatalf("find the module: %v", err)
	}
	return dir
}

// A test may change its folder or its environment before it first builds.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
	cacheDir, _ = os.UserCacheDir()
)

// FindRoot is Root for callers that are not tests.
var FindRoot = sync.OnceValues(func() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// The benchmarks run from a module of their own, below this one.
		if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil && modfile.ModulePath(text) == module {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod of %s above %s", module, startDir)
})

// SkipIfShort skips the test under "go test -short". Build and Need call it, so only
// a test that starts a server in its own process has to.
func SkipIfShort(t testing.TB, needs string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out the tests that need %s", needs)
	}
}

// Binary returns the path of the planward program.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, ".")
}

var builds sync.Map

// Build returns the path of a main package's program. pkg is relative to the
// module's root, as in "./worker". The path is the same from one test run to
// the next, so the go command links again only when the source has changed.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	SkipIfShort(t, "a build of "+path.Join(module, pkg))
	program, err := Compile(pkg)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Compile is Build for callers that are not tests.
func Compile(pkg string) (string, error) {
	dir, err := FindRoot()
	if err != nil {
		return "", err
	}
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(dir, pkg) }))
	program, err := once.(func() (string, error))()
	if err != nil {
		return "", fmt.Errorf("build %s: %w", pkg, err)
	}
	return program, nil
}

func build(root, pkg string) (string, error) {
	base := cmp.Or(cacheDir, os.TempDir())
	importPath := path.Join(module, pkg)
	dir := filepath.Join(base, "planward-testbed", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root+"\n"+importPath))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	program := filepath.Join(dir, path.Base(importPath))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	// A commit stamp or debug information would make for more and slower links.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", program, importPath)
	cmd.Dir, cmd.Env = root, startEnv
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return program, touchSources(root, importPath)
}

// touchSources makes "go test" see the program's source as an input of the
// test. It would otherwise reuse a cached pass after that source had changed.
func touchSources(root, importPath string) error {
	cmd := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", importPath)
	cmd.Dir, cmd.Env = root, startEnv
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("list sources: %w", err)
	}
	for dir := range strings.Lines(string(output)) {
		if _, err := os.ReadDir(strings.TrimSpace(dir)); err != nil {
			return err
		}
	}
	return nil
}

// Need returns the path of a program on PATH. Without it the test is skipped,
// or fails when CI is true.
func Need(t testing.TB, program string) string {
	t.Helper()
	SkipIfShort(t, "the program "+program)
	found, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH, and CI must run this test", program)
	}
	if err != nil {
		t.Skipf("%s is not on PATH", program)
	}
	return found
}
