package toolbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/tool"
)

// call returns a tool's result, which must fit its output schema, or its outcome and error.
func call(t *testing.T, called tool.Tool, args string) string {
	t.Helper()
	result, err := called.Call(t.Context(), json.RawMessage(args))
	if outcome, _ := tool.Classify(err); err != nil {
		return fmt.Sprintf("%s: %v", outcome, err)
	}
	compiler := jsonschema.NewCompiler()
	schema, _ := jsonschema.UnmarshalJSON(bytes.NewReader(called.Spec().Output))
	value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(result))
	if err := compiler.AddResource("output.json", schema); err != nil {
		t.Fatal(err)
	}
	if err := compiler.MustCompile("output.json").Validate(value); err != nil {
		t.Error(err)
	}
	return string(result)
}

func documents(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{"films.jsonl": `{"id":7,"title":"Tide","year":2004,"text":"A keeper forgets."}`, "poster.png": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func serveEvidence(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		switch {
		case r.URL.Path == "/search":
			fmt.Fprintf(w, `{"results":[{"url":"http://%s/page","title":"Page","content":"search-key","score":0.5}]}`, r.Host)
		case r.URL.Path == "/page":
			fmt.Fprint(w, "Plain words.")
		case r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer vector-key":
			http.NotFound(w, r)
		case body.Input[0] == "broke":
			http.Error(w, `{"error":{"type":"insufficient_quota","message":"vector-key"}}`, http.StatusTooManyRequests)
		case body.Input[0] == "busy":
			w.WriteHeader(http.StatusTooManyRequests)
		case body.Input[0] == "none":
			fmt.Fprint(w, `{"data":[]}`)
		default:
			fmt.Fprint(w, `{"data":[{"index":0,"embedding":[3,4]}]}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEvidenceTools(t *testing.T) {
	address, data := serveEvidence(t), filepath.Join(t.TempDir(), "data #1?")
	c, err := config.Parse(fmt.Appendf(nil, `
sources: {wiki: {path: ., description: Films up to 2020}}
embeddings: {base_url: "%[1]s/v1", name: scripted, api_key: vector-key}
search: {provider: tavily, api_key: search-key, base_url: "%[1]s"}
fetch: {allow_private: true}`, address), documents(t))
	if err != nil {
		t.Fatal(err)
	}
	box, err := OpenIn(t.Context(), c, data, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	if _, err := os.Stat(data); err == nil {
		t.Error("opening began to index")
	}
	described := search.Describe(c)
	if len(described) != 2 || !strings.HasPrefix(described[0].Contract, "Films up to 2020. ") || described[1].Origin != search.Web {
		t.Errorf("the sources are %+v", described)
	}
	for _, source := range described {
		search, get := box.Catalog()[source.Search], box.Catalog()[source.Get]
		if search.Writes() || get.Writes() || !strings.Contains(source.Contract, "Cannot return") || !strings.Contains(search.Description, source.Contract) || !strings.Contains(get.Description, source.Search) {
			t.Errorf("%+v has the tools %+v and %+v", source, search, get)
		}
	}
	for _, c := range [][3]string{
		{"wiki_search", `{"query":"amnesia"}`, `{"results":[{"id":"7","title":"Tide","snippet":"A keeper forgets.","score":0.5}],"unreadable":[{"path":"poster.png","why":"not a`},
		{"wiki_search", `{"query":"amnesia","mode":"lexical"}`, `{"results":[],`},
		{"wiki_search", `{"query":"amnesia","mode":"vector","filter":{"year":1999}}`, `{"results":[],`},
		{"wiki_search", `{"query":" "}`, "refused: the query is empty"},
		{"wiki_search", `{"query":"x","mode":"fuzzy"}`, `refused: "fuzzy" is not a mode`},
		{"wiki_search", `{"query":"broke"}`, `refused: embeddings: HTTP 429 Too Many Requests: {"error":{"type":"insufficient_quota","message":"[redacted]"}}`},
		{"wiki_search", `{"query":"busy"}`, "busy: embeddings"},
		{"wiki_search", `{"query":"none"}`, "failed: embeddings: the reply does not hold"},
		{"wiki_get", `{"id":7}`, `{"id":"7","title":"Tide","text":"A keeper forgets.","source":"wiki","fields":{"id":7,"title":"Tide","year":2004},"path":"films.jsonl","line":1,"sha256":"`},
		{"wiki_get", `{}`, "refused: the id is missing"},
		{"web_search", `{"query":"x"}`, `{"results":[{"id":"URL","title":"Page","snippet":"[redacted]","score":0.5}]}`},
		{"web_get", `{"id":"` + address + `/page"}`, `{"id":"URL","title":"URL","text":"Plain words.","url":"URL","fetched_at":"2`},
	} {
		called, _ := box.Tool(c[0])
		if got := strings.ReplaceAll(call(t, called, c[1]), address+"/page", "URL"); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s %s gives %s", c[0], c[1], got)
		}
	}
	if indexes, _ := os.ReadDir(filepath.Join(data, "index")); len(indexes) != 2 {
		t.Errorf("the data folder holds %v, not an index and its lock", indexes)
	}
}

func TestFetchAlone(t *testing.T) {
	box, err := open(t, "fetch:")
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	get, ok := box.Tool("web_get")
	if !ok || len(box.Catalog()) != 1 || !strings.Contains(get.Spec().Description, "there is no search") {
		t.Fatalf("the tools are %+v", box.Catalog())
	}
	if got := call(t, get, `{"id":"`+serveEvidence(t)+`/page"}`); !strings.Contains(got, "not public") {
		t.Errorf("loopback gives %s", got)
	}
}

func TestOpenFolder(t *testing.T) {
	dir := documents(t)
	source, tools, closer, err := search.OpenFolder("docs", filepath.Join(dir, "films.jsonl"), t.TempDir(), &config.Config{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer closer.Close()
	if got := call(t, tools[0], `{"query":"forgetting"}`); source.Search != tools[0].Spec().Name || !strings.Contains(got, `"id":"7"`) || strings.Contains(got, "poster") {
		t.Errorf("%+v gives %s", source, got)
	}
	if got := call(t, tools[0], `{"query":"x","mode":"vector"}`); !strings.Contains(got, "needs embeddings") {
		t.Errorf("vector search gives %s", got)
	}
	for name, want := range map[string]string{"none": "check the path", "poster.png": "not a supported format"} {
		if _, _, _, err := search.OpenFolder("docs", filepath.Join(dir, name), t.TempDir(), &config.Config{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
