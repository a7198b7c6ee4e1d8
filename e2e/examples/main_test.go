package examples

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/yamldoc"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func example(t *testing.T, path string) string {
	return filepath.Join(testbed.Root(t), "examples", path)
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

// copyExample copies files of an example to a new folder.
func copyExample(t *testing.T, name string, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		must(t, os.WriteFile(filepath.Join(dir, file), []byte(read(t, example(t, name+"/"+file))), 0o600))
	}
	return dir
}

func toJSON(t *testing.T, yaml string) []byte {
	t.Helper()
	root, err := yamldoc.Parse([]byte(yaml))
	must(t, err)
	return root.JSON()
}

func decode[T any](t *testing.T, data string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatalf("%v in %.2000s", err, data)
	}
	return value
}

// missing skips a test for want of a dependency, or fails it under CI.
func missing(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason + ", and CI must run this test")
	}
	t.Skip(reason)
}

// output runs a program in dir, and returns its standard output if it succeeds.
func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	p := testbed.Start(t, cmd)
	if exit := p.Wait(); exit != 0 {
		t.Fatalf("%v exits with %d:\n%s%s", cmd.Args, exit, p.Stdout(), p.Stderr())
	}
	return p.Stdout()
}

// planward runs a command in dir that must exit with this code, and returns all that it printed.
func planward(t *testing.T, dir string, want int, args ...string) (stdout, stderr string) {
	t.Helper()
	stdout, stderr, exit := testbed.Run(t, dir, args...)
	if exit != want {
		t.Fatalf("planward %v exits with %d, want %d:\n%s%s", args, exit, want, stdout, stderr)
	}
	return stdout, stderr
}

// validate checks JSON against the published schema with this name.
func validate(t *testing.T, name string, data []byte) error {
	t.Helper()
	folder := "schemas"
	if name == "plan" {
		folder = "plan"
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(testbed.Root(t), folder, name+".schema.json"))
	must(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	must(t, err)
	return schema.Validate(value)
}

func wantValid(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := validate(t, name, data); err != nil {
		t.Errorf("%v\nin %.3000s", err, data)
	}
}
