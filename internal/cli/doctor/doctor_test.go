package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/model/catalogue"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

// examine runs the checks on a folder of files, and returns them by "kind name".
func examine(t *testing.T, timeout time.Duration, files map[string]string) map[string]view.Check {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "PLANWARD_MODEL"} {
		t.Setenv(name, "")
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	checks := map[string]view.Check{}
	for _, c := range Run(t.Context(), Options{
		DataDir: ".planward", Timeout: timeout,
		OpenBlobs: func(ctx context.Context) (*blob.Store, error) { return blob.Open(ctx, ".planward/blobs") },
		Connect:   func(context.Context) (*runs.Client, error) { return nil, errors.New("connected with no data folder") },
	}) {
		checks[c.Kind+" "+c.Name] = c
		if (c.Fix == "") != (c.Status == view.CheckOK) {
			t.Errorf("a check has a fix unless it is ok: %+v", c)
		}
	}
	if left, _ := filepath.Glob(".planward*"); len(left) > 0 {
		t.Errorf("the checks left %v behind", left)
	}
	return checks
}

// want takes, for each check, its status and then a part of its detail or fix.
func want(t *testing.T, checks map[string]view.Check, wanted map[string]string) {
	t.Helper()
	for name, text := range wanted {
		status, part, _ := strings.Cut(text, " ")
		if c := checks[name]; c.Status != status || !strings.Contains(c.Detail+" fix: "+c.Fix, part) {
			t.Errorf("%s is %+v, want %s", name, c, text)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func stopped() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestModelsAndTheirStructuredOutput(t *testing.T) {
	const key = "sk-never-to-be-shown-0123"
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			Model  string
			Format struct{ Type string } `json:"response_format"`
		}
		_ = json.NewDecoder(r.Body).Decode(&call)
		content := `{"planward": "ready"}`
		switch format := call.Format.Type; {
		case call.Model == "locked":
			http.Error(w, `{"error": {"message": "Incorrect API key: `+key+`"}}`, http.StatusUnauthorized)
			return
		case call.Model == "grammarless" && format == "json_schema":
			http.Error(w, `{"error": {"message": "no grammar support"}}`, http.StatusBadRequest)
			return
		case call.Model == "object" && format == "json_schema", call.Model == "bare" && format != "":
			http.Error(w, `{"error": {"message": "response_format is not available"}}`, http.StatusBadRequest)
			return
		case call.Model == "deaf":
			content = `{"hello": 1}`
		}
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %q}}]}`, content)
	})
	text := fmt.Sprintf("models:\n  down: {name: down, base_url: %q}\n", stopped())
	for _, name := range []string{"default", "object", "grammarless", "bare", "deaf", "locked"} {
		text += fmt.Sprintf("  %s: {name: %[1]s, base_url: %q, api_key: %s}\n", name, url, key)
	}
	checks := examine(t, time.Minute, map[string]string{"planward.yaml": text})
	want(t, checks, map[string]string{
		"model default": "ok json_schema", "model object": "ok json_object", "model grammarless": "ok json_object", "model bare": "ok prompt only",
		"model deaf":   "warning fix: if the server ignores schemas, set structured_output: prompt under models.deaf (planward.yaml:7)",
		"model locked": "fault fix: check the model's api_key", "model down": "fault fix: check that the server is running",
	})
	if checks["model bare"].StructuredOutput != "prompt" || strings.Contains(fmt.Sprint(checks), key) {
		t.Errorf("checks: %+v", checks)
	}
}

func TestAModelIsTriedAtPlanningAndAtCallingATool(t *testing.T) {
	const good = `{"decision": "plan", "steps": [{"id": "parcel", "tool": "get_parcel", "args": {"parcel_id": "P7"}},
		{"id": "tell", "tool": "send_message", "args": {"to": "${parcel.recipient}", "text": "It is in ${parcel.city}."}}]}`
	call := scripted.Reply{ToolCalls: []wire.ToolCall{{ID: "a", Name: "get_parcel", Arguments: `{"parcel_id": "P7"}`}}}
	// A model is sound but for the replies that it is given for a turn.
	server := func(odd map[string]scripted.Reply) string {
		var plans atomic.Int32
		return serve(t, scripted.Handler(func(q scripted.Request) scripted.Reply {
			turn, sound := "probe", scripted.Reply{Content: `{"planward": "ready"}`}
			switch {
			case q.Task == "plan" && strings.Contains(q.Text(), "parcel P7"):
				turn, sound = fmt.Sprint("plan ", plans.Add(1)), scripted.Reply{Content: good}
			case q.Task == "agent" && strings.Contains(q.Text(), "Ghent"):
				turn, sound = "result", scripted.Reply{Content: "It is in Ghent."}
			case q.Task == "agent":
				turn, sound = "call", call
			}
			if reply, found := odd[turn]; found {
				return reply
			}
			return sound
		}).ServeHTTP)
	}
	hollow := scripted.Reply{Content: `{"decision": "plan", "steps": [42, "hi"]}`}
	text := "routing: {version: 1, escalate: [repaired, hollow, idle, refusing, mute, forgetful, wrong], rules: [{tasks: [llm], model: aside}]}\nmodels:\n"
	for name, odd := range map[string]map[string]scripted.Reply{
		"default": nil, "aside": nil,
		"repaired":  {"plan 1": hollow},
		"hollow":    {"plan 1": hollow, "plan 2": hollow, "plan 3": {Content: `{"decision": "plan", "steps": [{}]}`}},
		"idle":      {"plan 1": {Content: `{"decision": "unreachable", "reason": "No."}`}},
		"refusing":  {"plan 1": {Status: http.StatusForbidden, Content: "Too long for this key."}},
		"mute":      {"call": {Content: "get_parcel(P7)"}},
		"forgetful": {"result": {Status: http.StatusBadRequest, Content: "Function call is missing a thought_signature."}},
		"wrong":     {"call": {ToolCalls: []wire.ToolCall{{ID: "a", Name: "get_parcel", Arguments: "{}"}}}},
	} {
		text += fmt.Sprintf("  %s: {name: %[1]s, base_url: %q}\n", name, server(odd))
	}
	checks := examine(t, time.Minute, map[string]string{"planward.yaml": text})
	want(t, checks, map[string]string{
		"planning default": "ok planned a sample job", "agent default": "ok read its result", "planning repaired": "ok after 1 repair",
		"model hollow": "ok json_schema", "planning hollow": "fault no readable plan for a sample job in 3 tries (first finding: step #1: id", "planning idle": "warning does not make the change",
		"planning refusing": "fault Too long for this key", "agent mute": "warning answered in text",
		"agent forgetful": "warning thought_signature", "agent wrong": "warning does not fit the tool", "model aside": "ok json_schema",
	})
	if checks["planning aside"].Status+checks["agent aside"].Status != "" {
		t.Errorf("a model was tried at tasks that routing never gives it: %+v", checks)
	}
}

func TestTheCatalogueIsShownWithItsDate(t *testing.T) {
	listed := func(date, retires string) model.Endpoint {
		listing := &catalogue.Listing{Date: date, Model: catalogue.Model{Retires: retires}}
		return model.Endpoint{Name: "m", Price: &plan.Price{Input: 1.32, Output: 3.96}, ListPrice: true, Listing: listing}
	}
	e := &checker{config: &config.Config{Models: map[string]model.Endpoint{
		"fresh": listed("2030-05-20", "2031-01-01"), "stale": listed("2030-01-01", ""), "retiring": listed("2030-05-20", "2030-06-15"), "local": {},
	}}}
	checks := map[string]view.Check{}
	for key := range e.config.Models {
		for _, c := range e.listing(key, time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)) {
			checks[key] = c
		}
	}
	want(t, checks, map[string]string{
		"fresh": "ok $1.32 in and $3.96 out for a million tokens, as of 2030-05-20", "stale": "warning prices refresh", "retiring": "warning 2030-06-15", "local": "",
	})
}

func TestABrokenSourceHidesNoOtherAndNoToolIsCalled(t *testing.T) {
	var calls atomic.Int32
	count := func(http.ResponseWriter, *http.Request) { calls.Add(1) }
	up, down := serve(t, count), stopped()
	unsigned := httptest.NewUnstartedServer(http.HandlerFunc(count))
	unsigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	unsigned.StartTLS()
	defer unsigned.Close()
	files := mcp.NewServer(&mcp.Implementation{Name: "files"}, nil)
	mcp.AddTool(files, &mcp.Tool{Name: "move"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		calls.Add(1)
		return nil, nil, nil
	})
	services := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/embeddings" {
			fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [0.5, 0.5, 0.1]}]}`)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	self, _ := os.Executable()
	checks := examine(t, time.Minute, map[string]string{
		"wiki/a.md": "# A", "mixed/a.md": "# A", "mixed/b.xyz": "?",
		"api.yaml": "openapi: 3.0.0\ninfo: {title: t, version: '1'}\npaths: {/pets: {post: {operationId: add, responses: {'200': {description: ok}}}}}",
		"planward.yaml": strings.NewReplacer("UP", up, "DOWN", down, "UNSIGNED", unsigned.URL, "SELF", self, "SERVICES", services,
			"FILES", serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return files }, nil).ServeHTTP)).Replace(`
tools:
  pay: {http: {url: "UP/pay?key=a-key-in-the-query"}}
  ship: {http: {url: "DOWN/ship"}}
  sign: {http: {url: "UNSIGNED/sign"}}
  found: {command: ['SELF']}
  scriptless: {command: ['SELF', tool.py]}
  lost: {command: [no-such-program]}
  misplaced: {command: [./bin/tool]}
  foreign: {activity: {task_queue: billing}}
mcp:
  files: {url: "FILES"}
  absent: {command: no-such-server}
openapi:
  pets: {spec: api.yaml, base_url: "UP"}
  shut: {spec: api.yaml, base_url: "DOWN"}
  unread: {spec: none.yaml}
sources: {wiki: {path: wiki}, mixed: {path: mixed}, gone: {path: gone}}
embeddings: {base_url: "SERVICES", name: small}
search: {provider: searxng, base_url: "SERVICES"}
rules: [{tool: absent_write, deny: "true"}]
`)})
	want(t, checks, map[string]string{
		"config planward.yaml": "ok once every source opens", "model default": "warning OPENAI_API_KEY",
		"http " + up: "ok for pay", "http " + down: "fault start the server, or correct tools.ship.http.url (planward.yaml:4)", "http " + unsigned.URL: "fault certificate",
		"command found": "ok runs", "command scriptless": "warning tool.py", "command lost": "fault not on PATH fix: install it", "command misplaced": "fault no program ./bin/tool",
		"activity billing": "fault planward serve", "mcp files": "ok 0 reads and 1 write", "mcp absent": "fault not on PATH fix: install it",
		"openapi pets": "ok accepts connections", "openapi shut": "fault start the server", "openapi unread": "fault read the spec",
		"documents wiki": "ok 1 file", "documents mixed": "warning b.xyz", "documents gone": "fault sources.gone.path",
		"embeddings small": "ok 3 numbers", "search searxng": "fault 403", "data .planward": "ok first run",
	})
	if calls.Load() > 0 {
		t.Errorf("tools got %d calls", calls.Load())
	}
}

func TestFaultsOfTheConfigHaveTheirLines(t *testing.T) {
	want(t, examine(t, time.Minute, map[string]string{"planward.yaml": "\nlimts: {}\napproval: {when: never}"}), map[string]string{
		"config planward.yaml:2": `fault fix: did you mean "limits"?`, "config planward.yaml:3": "fault fix: write first",
	})
	want(t, examine(t, time.Minute, map[string]string{
		"planward.yaml": fmt.Sprintf("rules: [{tool: pai, deny: 'true'}]\nlimits: {max_cost_usd: 1}\nmodels: {default: {name: m, base_url: %q}}", stopped()),
	}), map[string]string{"config planward.yaml:1": "fault pai", "config planward.yaml:3": "fault fix: give it a price"})
}

func TestAServerThatNeverAnswersRunsOutOfTime(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	checks := examine(t, 300*time.Millisecond, map[string]string{
		"planward.yaml": fmt.Sprintf("models: {default: {name: m, base_url: %q}}\nmcp: {slow: {url: %[1]q}}", url),
	})
	want(t, checks, map[string]string{"model default": "fault raise --timeout", "mcp slow": "fault raise --timeout"})
}
