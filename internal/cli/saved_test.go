package cli_test

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		// The rule lets only the exact text through, so a misread value fails lint.
		"planward.yaml": "mcp_file: mcp.json\ntools:\n  note:\n    http: {url: 'http://127.0.0.1:1'}\n    input: {properties: {text: {type: string}}}\n" +
			"rules:\n  - {tool: note, deny: \"!(args.text in ['007', '1042', 'café\\\\n'])\"}\n",
		"mcp.json":  "// An editor's file\n{\"servers\": {\n\"off\": {\"command\": \"café\", \"disabled\": true}}}\n",
		"plan.yaml": "vars: {order: {}, word: {}}\nsteps:\n  - {id: a, tool: note, args: {text: 007}}\n  - {id: b, tool: note, args: {text: '${vars.order}'}}\n  - {id: c, tool: note, args: {text: '${vars.word}'}}\n",
		"vars.yaml": "order: 1042\nword: |\n  café\n",
	}
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		dir := t.TempDir()
		for name, text := range files {
			saved, err := form.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			if err != nil {
				t.Fatal(err)
			}
			write(t, dir, name, saved)
		}
		if stdout, stderr, exit := testbed.Run(t, dir, "lint", "plan.yaml", "--var-file", "vars.yaml"); exit != 0 || !strings.Contains(stdout, "3 writes") {
			t.Errorf("%v: exit code %d\n%s%s", form, exit, stdout, stderr)
		}
	}
}
