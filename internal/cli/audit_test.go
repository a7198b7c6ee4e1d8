package cli_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

func TestAuditOfFiles(t *testing.T) {
	dir, data := t.TempDir(), filepath.Join(testbed.Root(t), "workflows", "testdata")
	recorded := func(name string) string { return filepath.Join(data, "histories", name+".json.gz") }
	write(t, dir, "doctored.json", withPayloads(t, recorded("edit/01-start"), func(payload []byte) []byte {
		if !bytes.Contains(payload, []byte(`"purpose":"step"`)) {
			return payload
		}
		return bytes.ReplaceAll(payload, []byte(`"amount":40`), []byte(`"amount":400`))
	}))
	for _, c := range []struct {
		args []string
		exit int
		want string
	}{
		{[]string{recorded("kettle/01-start")}, 0, "version 2, by finance (not proven) at"},
		{[]string{recorded("continue/*")}, 0, "Verdict passed"},
		{[]string{recorded("reset/*")}, 0, "a reset erased it"},
		{[]string{recorded("foreach/*"), "--data-dir", data}, 0, "Verdict passed"},
		{[]string{recorded("foreach/*")}, 3, "use the worker's --data-dir"},
		{[]string{recorded("subplan/01-start")}, 3, "Verdict incomplete"},
		{[]string{"doctored.json"}, 1, "P1 arguments: step refund wrote with refund, but it sent"},
		{[]string{"doctored.json", "--json"}, 1, `"verdict": "violated"`},
		{[]string{recorded("kettle/*"), recorded("edit/*")}, 2, "audit one run at a time"},
	} {
		stdout, stderr, exit := testbed.Run(t, dir, append([]string{"audit"}, c.args...)...)
		if exit != c.exit || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("audit %q exited with %d, want %d and %q:\n%s%s", c.args, exit, c.exit, c.want, stdout, stderr)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("an audit of files should start no server and leave nothing, got %v", left)
	}
}

// withPayloads returns a recorded history with each of its payloads changed.
func withPayloads(t *testing.T, path string, change func([]byte) []byte) string {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`"data": "[^"]*"`).ReplaceAllStringFunc(string(text), func(field string) string {
		payload, err := base64.StdEncoding.DecodeString(strings.Split(field, `"`)[3])
		if err != nil {
			t.Fatal(err)
		}
		return `"data": "` + base64.StdEncoding.EncodeToString(change(payload)) + `"`
	})
}
