package eval

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
)

// A world is a folder whose config has a real shop, and two scripted models.
type world struct {
	*testing.T
	dir, url string
	shop     *shop.Shop
	// asked counts the model's calls, and notified the notifications.
	asked, notified atomic.Int64
}

func newWorld(t *testing.T, script func(scripted.Request) scripted.Reply) *world {
	t.Parallel()
	w := &world{T: t, dir: t.TempDir(), shop: shop.New()}
	mux := http.NewServeMux()
	mux.Handle("/", w.shop)
	mux.HandleFunc("/notify", func(http.ResponseWriter, *http.Request) { w.notified.Add(1) })
	mux.Handle("/v1/", scripted.Handler(func(r scripted.Request) scripted.Reply {
		w.asked.Add(1)
		return script(r)
	}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.url = server.URL
	w.write("planward.yaml", string(shop.Config(w.url, false))+strings.ReplaceAll(`
models:
  default: {base_url: BASE/v1, name: scripted, price: {input: 1, output: 1}}
  weak: {base_url: BASE/v1, name: scripted-weak}
notify: [{url: BASE/notify}]
`, "BASE", w.url))
	return w
}

func (w *world) write(name, text string) {
	w.Helper()
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return string(data)
}

// run returns a command's two streams, and fails the test on another exit code.
func (w *world) run(exit int, args ...string) (stdout, stderr string) {
	w.Helper()
	stdout, stderr, got := testbed.Run(w.T, w.dir, args...)
	if got != exit {
		w.Fatalf("%v: exit %d, want %d\n%s\n%s", args, got, exit, stdout, stderr)
	}
	return stdout, stderr
}

// eval saves its report as last.json too.
func (w *world) eval(exit int, args ...string) *tally.Report {
	w.Helper()
	stdout, _ := w.run(exit, append([]string{"eval", "--json"}, args...)...)
	w.write("last.json", stdout)
	var report tally.Report
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		w.Fatalf("%v: %s", err, stdout)
	}
	return &report
}

func (w *world) holds(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func say(content string) scripted.Reply { return scripted.Reply{Content: content} }

func propose(steps string) scripted.Reply {
	return say(`{"decision":"plan","steps":[` + steps + `]}`)
}

const lookUp = `{"id":"o","tool":"get_order","args":{"order_id":"1077"}}`
