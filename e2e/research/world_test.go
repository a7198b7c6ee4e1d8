// Package research_test runs the research preset on a real server, with scripted
// replies over the wire and a search service that counts what reaches it.
package research_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/workflows"
)

func TestMain(m *testing.M) { rig.Main(m) }

const question = "How long are the bridge and the tunnel?"

type object = map[string]any

// A web is a search service that speaks Tavily's protocol, and the pages that it finds.
type web struct {
	// pages holds each page's text by its name. A query finds the pages whose
	// names begin with its first word.
	pages map[string]string
	// before, if set, sees each search first, and may give a status to fail it with.
	before func(query string, r *http.Request) int

	url     string
	mu      sync.Mutex
	queries []string
	// asked holds the address of every request.
	asked []string
}

func crossings() *web {
	return &web{pages: map[string]string{
		"bridge-a": "The Harrow bridge is 420 metres long.",
		"tunnel-a": "The Wend tunnel runs for 3 kilometres under the river.",
	}}
}

func (w *web) serve(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /search", w.search)
	mux.HandleFunc("GET /page/{name}", func(out http.ResponseWriter, r *http.Request) {
		text, found := w.pages[r.PathValue("name")]
		if !found || text == "" {
			http.NotFound(out, r)
			return
		}
		out.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(out, "<html><head><title>%s</title></head><body><article><p>%s</p></article></body></html>", r.PathValue("name"), html.EscapeString(text))
	})
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.asked = append(w.asked, r.RequestURI)
		w.mu.Unlock()
		mux.ServeHTTP(out, r)
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
}

func (w *web) search(out http.ResponseWriter, r *http.Request) {
	var in struct{ Query string }
	if json.NewDecoder(r.Body).Decode(&in) != nil || in.Query == "" || len(in.Query) > 400 {
		http.Error(out, `{"detail": {"error": "Max query length is 400 characters."}}`, http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	w.queries = append(w.queries, in.Query)
	w.mu.Unlock()
	if w.before != nil {
		if status := w.before(in.Query, r); status != 0 {
			http.Error(out, `{"detail": {"error": "down"}}`, status)
			return
		}
	}
	results := []object{}
	for name := range w.pages {
		if strings.HasPrefix(name, strings.Fields(in.Query)[0]) {
			results = append(results, object{"title": name, "url": w.url + "/page/" + name, "content": "A snippet.", "score": 0.5})
		}
	}
	slices.SortFunc(results, func(a, b object) int { return strings.Compare(a["title"].(string), b["title"].(string)) })
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(object{"results": results})
}

// searches returns the queries that begin with prefix, in the order that they came.
func (w *web) searches(prefix string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.queries), func(q string) bool { return !strings.HasPrefix(q, prefix) })
}

func (w *web) addresses() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.asked)
}

// A script replaces the diligent reply to some tasks. One that returns nil leaves it.
type script map[string]func(scripted.Request) any

func (s script) model(request scripted.Request) scripted.Reply {
	var reply any
	if own := s[request.Task]; own != nil {
		reply = own(request)
	}
	if reply == nil {
		reply = diligent(request)
	}
	if whole, ok := reply.(scripted.Reply); ok {
		return whole
	}
	return rig.Say(string(marshal(reply)))
}

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

var (
	topicLine   = regexp.MustCompile(`Question: How long is the (\w+)`)
	pageText    = regexp.MustCompile(`(?s)Title: [^\n]*\n\n(.*?\.)\s`)
	findingLine = regexp.MustCompile(`(?m)^\[(\d+)\] .* says: "(.*)"$`)
)

func section(topic string) object {
	return object{"heading": "The " + topic, "question": "How long is the " + topic + "?", "research": true}
}

func outline(sections ...object) object {
	return object{"title": "Crossings", "sections": sections, "unmet": []string{}}
}

func queries(texts ...string) object {
	var list []object
	for _, text := range texts {
		list = append(list, object{"query": text})
	}
	return object{"queries": list}
}

func says(text string, cites ...int) object {
	return object{"text": text, "cites": append([]int{}, cites...)}
}

func keys(request scripted.Request) []string {
	var schema struct{ Required []string }
	_ = json.Unmarshal(request.Schema, &schema)
	return schema.Required
}

// each gives one value to every key that the reply must have.
func each(request scripted.Request, value any) object {
	all := object{}
	for _, key := range keys(request) {
		all[key] = value
	}
	return all
}

func isRepair(request scripted.Request) bool { return !slices.Contains(keys(request), "sentences") }

// diligent quotes each page's first sentence, and writes each quote as a sentence.
func diligent(request scripted.Request) any {
	prompt, list := request.Text(), []object{}
	switch request.Task {
	case "extend", "replan":
		if slices.Contains(keys(request), "sections") {
			return outline(section("bridge"), section("tunnel"))
		}
		return each(request, "Try another word.")
	case "query":
		topic, n := topicLine.FindStringSubmatch(prompt)[1], strings.Count(prompt, "\n- ")
		return queries(fmt.Sprint(topic, " length ", n), fmt.Sprint(topic, " size ", n))
	case "extract":
		if m := pageText.FindStringSubmatch(prompt); m != nil {
			list = append(list, object{"quote": m[1], "claim": m[1], "confidence": "high"})
		}
		return object{"findings": list}
	case "assess":
		return object{"conflicts": list, "missing": "", "covered": true}
	case "write":
		if isRepair(request) {
			return each(request, says(""))
		}
		for _, m := range findingLine.FindAllStringSubmatch(prompt, -1) {
			n, _ := strconv.Atoi(m[1])
			list = append(list, says(m[2], n))
		}
		return object{"sentences": list}
	case "grade":
		return each(request, "supported")
	}
	return rig.Keep()
}

func (w *web) config() string {
	return fmt.Sprintf("search: {provider: tavily, api_key: test-key-0123456789, base_url: %q, per_second: 1000}\nfetch: {allow_private: true}\n", w.url)
}

func start(t *testing.T, w *web, s script) *rig.Rig {
	t.Parallel()
	w.serve(t)
	return rig.New(t, rig.Options{Model: s.model, Config: w.config()})
}

func input(o research.Options) workflows.Input {
	return workflows.Input{Goal: question, Preset: research.Name, Options: marshal(o), AutoApprove: true}
}

// result returns the report of a run, from the blob store if it is large.
func result(t *testing.T, r *rig.Rig, s workflows.Status) (out report.Result) {
	t.Helper()
	data := []byte(rig.Step(s, "report").Result)
	if rig.Step(s, "report").ResultRef != nil {
		stdout, _, _ := r.Command("show", s.ID, "--result", "report")
		data = []byte(stdout)
	}
	if err := json.Unmarshal(data, &out); err != nil {
		t.Fatalf("read the report: %v in %s", err, rig.Show(s))
	}
	return out
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func wantSearches(t *testing.T, w *web, prefix string, want int) {
	t.Helper()
	if got := w.searches(prefix); len(got) != want {
		t.Errorf("the service got %d searches for %q, want %d: %q", len(got), prefix, want, got)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
