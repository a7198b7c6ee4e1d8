package storage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// Each canary enters a run by one way only.
const (
	goalCanary     = "goalcanary"
	argumentCanary = "argumentcanary"
	resultCanary   = "resultcanary"
	blobCanary     = "blobcanary"
	errorCanary    = "errorcanary"
	titleCanary    = "titlecanary"
	feedbackCanary = "feedbackcanary"
	scheduleCanary = "schedulecanary"
)

// gateFirst keeps a run that waits from having made any read.
const gateFirst = "approval: {when: first}"

// A world is a project's folder, with tools that count their effects and a scripted model.
type world struct {
	t        *testing.T
	dir, url string

	mu       sync.Mutex
	payments map[string]int
	keys     map[string]bool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func newKey(t *testing.T) (text, id string) {
	text = seal.Generate()
	var keys seal.Keys
	must(t, keys.Add(text))
	return text, keys.Sealing()
}

func encryption(keys ...string) string {
	return `encryption: {keys: ["` + strings.Join(keys, `", "`) + `"]}`
}

func newWorld(t *testing.T, settings ...string) *world {
	w := &world{t: t, dir: t.TempDir(), payments: map[string]int{}, keys: map[string]bool{}}
	routes := http.NewServeMux()
	routes.Handle("/v1/", scripted.Handler(script))
	routes.HandleFunc("/tools/{name}", w.tool)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	w.url = server.URL
	w.configure(settings...)
	return w
}

func (w *world) configure(settings ...string) {
	w.write("planward.yaml", strings.ReplaceAll(`
models: {default: {base_url: "BASE/v1", name: scripted}}
review: never
tools:
  fetch: {http: {url: "BASE/tools/fetch"}, effect: read}
  paid: {http: {url: "BASE/tools/paid"}, effect: read}
  broken: {http: {url: "BASE/tools/broken"}, effect: read}
  pay: {http: {url: "BASE/tools/pay"}, effect: write}
  pay_keyed: {http: {url: "BASE/tools/pay"}, effect: write, idempotent: true}
  pay_checked:
    http: {url: "BASE/tools/pay"}
    effect: write
    reconcile: {tool: paid, args: {to: "${args.to}"}, done_if: result.paid, settles_within: 1ms}
`, "BASE", w.url)+strings.Join(settings, "\n"))
}

func (w *world) tool(out http.ResponseWriter, r *http.Request) {
	var args struct {
		To    string
		Keyed bool
	}
	_ = json.NewDecoder(r.Body).Decode(&args)
	w.mu.Lock()
	defer w.mu.Unlock()
	var result any
	switch r.PathValue("name") {
	case "fetch":
		result = map[string]string{"text": strings.Repeat(blobCanary+" ", 4000) + args.To}
	case "paid":
		result = map[string]bool{"paid": w.payments[args.To] > 0}
	case "pay":
		if key := r.Header.Get("Idempotency-Key"); !args.Keyed || !w.keys[key] {
			w.payments[args.To]++
			w.keys[key] = true
		}
		result = map[string]string{"receipt": resultCanary}
	default:
		http.Error(out, errorCanary, http.StatusBadRequest)
		return
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(result)
}

func script(r scripted.Request) scripted.Reply {
	if strings.Contains(r.Text(), errorCanary) {
		return scripted.Reply{Content: `{"decision": "unreachable", "reason": "the tool is broken"}`}
	}
	return scripted.Reply{Content: fmt.Sprintf(`{"decision": "plan", "steps": [
		{"id": "large", "tool": "fetch", "title": %q},
		{"id": "payment", "tool": "pay", "args": {"to": %q, "revised": %t}},
		{"id": "last", "tool": "broken"}]}`, titleCanary, argumentCanary, strings.Contains(r.Text(), feedbackCanary))}
}

func (w *world) wantPayments(to string, want int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := w.payments[to]; got != want {
		w.t.Errorf("%s was paid %d times, want %d", to, got, want)
	}
}

func (w *world) write(name, text string) {
	must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

// plan saves a plan that fetches a large value, which is a name's own, and then pays that name.
func (w *world) plan(name, payTool string) string {
	text := fmt.Sprintf(`{"goal": "Pay %s, %s", "steps": [{"id": "large", "title": %q, "tool": "fetch", "args": {"to": %[1]q}},
		{"id": "payment", "tool": %[4]q, "args": {"to": %[1]q}}]}`, name, goalCanary, titleCanary, payTool)
	w.write(name+".json", text)
	return name + ".json"
}

// run runs planward, and returns its stdout and then its stderr.
func (w *world) run(wantExit int, args ...string) string {
	w.t.Helper()
	stdout, stderr := w.streams(wantExit, args...)
	return stdout + stderr
}

func (w *world) streams(wantExit int, args ...string) (stdout, stderr string) {
	w.t.Helper()
	stdout, stderr, exit := testbed.Run(w.t, w.dir, args...)
	if exit != wantExit {
		w.t.Fatalf("%q exited %d, want %d:\n%.3000s\n%.3000s", args, exit, wantExit, stdout, stderr)
	}
	return stdout, stderr
}

func decoded[T any](w *world, wantExit int, args ...string) (v T) {
	w.t.Helper()
	stdout, _ := w.streams(wantExit, append(args, "--json")...)
	must(w.t, json.Unmarshal([]byte(stdout), &v))
	return v
}

func (w *world) status(wantExit int, args ...string) workflows.Status {
	w.t.Helper()
	return decoded[workflows.Status](w, wantExit, args...)
}

// files returns the paths of the files below a part of the data folder.
func (w *world) files(below string) (paths []string) {
	must(w.t, filepath.WalkDir(filepath.Join(w.dir, ".planward", below), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// grep returns the names of the files in the data folder that hold a text.
func (w *world) grep(text string) (names []string) {
	for _, path := range w.files(".") {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}
