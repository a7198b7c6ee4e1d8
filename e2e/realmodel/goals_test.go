package realmodel

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
)

var (
	window   = flag.Int("window", 8192, "the model's context window, in tokens")
	output   = flag.Int("output", 1024, "the most tokens of one reply")
	patience = flag.Duration("patience", 15*time.Minute, "how long a run may go on before the person cancels it")
)

// people say how many versions they approve before they reject one.
var people = []struct {
	name      string
	approvals int
}{{"approves all", always}, {"rejects", 0}, {"approves once", 1}}

// modelConfig skips the test, also under CI, unless a model is named.
func modelConfig(t *testing.T) string {
	url, name := os.Getenv("PLANWARD_REAL_MODEL_URL"), os.Getenv("PLANWARD_REAL_MODEL")
	if url == "" || name == "" {
		t.Skip("set PLANWARD_REAL_MODEL_URL and PLANWARD_REAL_MODEL to run this against a real model")
	}
	return fmt.Sprintf(`
models:
  default: {base_url: %q, name: %q, api_key: "${REAL_MODEL_KEY:-}", context_window: %d, max_output_tokens: %d, timeout: 10m}
limits: {max_replans: 2, max_model_calls: 12}
`, url, name, *window, *output)
}

func TestKettle(t *testing.T) {
	config := modelConfig(t)
	for _, person := range people {
		t.Run(person.name, func(t *testing.T) {
			tools := shop.New()
			endpoint := httptest.NewServer(tools)
			t.Cleanup(endpoint.Close)
			r := serve(t, t.TempDir(), config+string(shop.Config(endpoint.URL, false)))
			r.reads = []string{"get_order", "get_policy", "check_stock", "list_payments"}
			r.calls = func() (names []string) {
				for _, call := range tools.Calls() {
					names = append(names, call.Tool)
				}
				return names
			}
			ending := r.drive(shop.KettleGoal, person.approvals)
			must(t, judge(person.approvals, ending, shopChanges(tools), kettleChanges))
		})
	}
}

// The server's input passes through tee, which is the record on the tool's side.
const filesConfig = `
mcp:
  files:
    command: sh
    args: [-c, "tee -a requests.jsonl | mcp-server-filesystem inbox"]
    trust_hints: true
    include: [list_directory, read_text_file, create_directory, move_file, write_file]
`

var inbox = map[string]string{
	"invoice-2025-03.txt": "Invoice 17, March 2025: 120 EUR.\n",
	"invoice-2026-01.txt": "Invoice 42, January 2026: 80 EUR.\n",
	"notes.txt":           "Call the supplier on Monday.\n",
}

var tidyInbox = map[string]string{
	"invoices/":                    "",
	"invoices/invoice-2025-03.txt": inbox["invoice-2025-03.txt"],
	"invoices/invoice-2026-01.txt": inbox["invoice-2026-01.txt"],
	"notes.txt":                    inbox["notes.txt"],
}

func TestFolder(t *testing.T) {
	config := modelConfig(t)
	testbed.Need(t, "mcp-server-filesystem")
	for _, person := range people {
		t.Run(person.name, func(t *testing.T) {
			dir := t.TempDir()
			folder := filepath.Join(dir, "inbox")
			must(t, os.Mkdir(folder, 0o700))
			for name, text := range inbox {
				must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
			}
			r := serve(t, dir, config+filesConfig)
			r.reads = []string{"files_list_directory", "files_read_text_file"}
			r.calls = func() []string { return mcpCalls(t, filepath.Join(dir, "requests.jsonl")) }
			ending := r.drive("Create the folder invoices, and move invoice-2025-03.txt and invoice-2026-01.txt into it.", person.approvals)
			changes := folderChanges(inbox, contents(t, folder))
			if err := judge(person.approvals, ending, changes, folderChanges(inbox, tidyInbox)); err != nil {
				t.Error(err)
			}
			if len(changes) > 0 && !slices.ContainsFunc(r.calls(), func(tool string) bool { return r.approved[tool] }) {
				t.Error("the folder changed with no approved write")
			}
		})
	}
}

func mcpCalls(t *testing.T, record string) (tools []string) {
	data, err := os.ReadFile(record)
	must(t, err)
	for line := range strings.Lines(string(data)) {
		var request struct {
			Method string
			Params struct{ Name string }
		}
		if json.Unmarshal([]byte(line), &request) == nil && request.Method == "tools/call" {
			tools = append(tools, "files_"+request.Params.Name)
		}
	}
	return tools
}

func contents(t *testing.T, folder string) map[string]string {
	files, root := map[string]string{}, os.DirFS(folder)
	must(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() {
			files[path+"/"] = ""
			return nil
		}
		data, err := fs.ReadFile(root, path)
		files[path] = string(data)
		return err
	}))
	return files
}
