package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
)

const largeBytes = 40_000

// A world is the tools and the scripted model of the project in dir.
type world struct {
	*testing.T
	dir, url string
	mu       sync.Mutex
	writes   []string
	// refused is a write that the tools turn down.
	refused string
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, dir: t.TempDir()}
	mux := http.NewServeMux()
	mux.HandleFunc("/tools/{name}", func(out http.ResponseWriter, r *http.Request) {
		var args struct{ Who string }
		_ = json.NewDecoder(r.Body).Decode(&args)
		switch name := r.PathValue("name"); name {
		case "dump":
			fmt.Fprintf(out, `{"text": %q}`, strings.Repeat("x", largeBytes))
			return
		case "charge", "refund":
			w.mu.Lock()
			defer w.mu.Unlock()
			if name+" "+args.Who == w.refused {
				out.WriteHeader(http.StatusForbidden)
				return
			}
			w.writes = append(w.writes, name+" "+args.Who)
		}
		fmt.Fprint(out, `{"n": 0}`)
	})
	mux.Handle("/v1/", scripted.Handler(func(r scripted.Request) scripted.Reply {
		steps := `[{"id": "stock", "tool": "look", "expect": "result.n > 0"}]`
		switch {
		case r.Task == "review":
			return scripted.Reply{Content: `{"decision": "keep"}`}
		case r.Task == "replan" || strings.Contains(r.Run, "child"):
			steps = `[{"id": "pay", "tool": "charge", "args": {"who": "` + r.Run + `"}}]`
		}
		return scripted.Reply{Content: `{"decision": "plan", "steps": ` + steps + `}`}
	}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *world) refuse(write string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused = write
}

func (w *world) start(args ...string) *testbed.Process {
	cmd := testbed.Command(w, w.dir, args...)
	cmd.Env = testbed.Env("WORLD=" + w.url)
	return testbed.Start(w, cmd)
}

// run returns the stdout of a command that must exit with the code given.
func (w *world) run(exit int, args ...string) string {
	w.Helper()
	p := w.start(args...)
	if got := p.Wait(); got != exit {
		w.Fatalf("planward %s exited %d, want %d:\n%s%s", strings.Join(args, " "), got, exit, p.Stdout(), p.Stderr())
	}
	return p.Stdout()
}

// wantWrites checks the writes since the last check.
func (w *world) wantWrites(want ...string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.writes, want) {
		w.Errorf("the tools saw the writes %q, want %q", w.writes, want)
	}
	w.writes = nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
