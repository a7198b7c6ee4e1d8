package walkthrough

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

// secrets are made up, and are given to planward by these variables.
var secrets = map[string]string{
	"MODEL_KEY":    "sk-Qm7vXp2LzR9tKw4HbN6cJd",
	"MODEL_ORG":    "Vg3yTe8UaZ5sFh1PoD7kWx",
	"HEADER_KEY":   "Bn4rYc9MiE2wSj6GuL8qAf",
	"QUERY_KEY":    "Hx5dOk1Cv/T7pZm+3NeR9yWb",
	"REMOTE_TOKEN": "Js8fIw2KgU6bXq4DtY1nMc",
	"LOCAL_SECRET": "Pz6aLh3VoB9eQr5SkG2uTd",
}

const leakyConfig = `
models:
  default: {base_url: BASE/v1, name: scripted, api_key: "${MODEL_KEY}", headers: {X-Org-Token: "${MODEL_ORG}"}}
limits: {max_steps: 30, max_parallel: 30}
# The plan only reads, and what its gate shows is to be searched too.
approval: {when: first}
mcp:
  local: {command: SELF, env: {WALKTHROUGH_MCP: "${ROLE}", LOCAL_TOKEN: "${LOCAL_SECRET}"}, trust_hints: true, exclude: [death]}
  mortal: {command: SELF, env: {WALKTHROUGH_MCP: lives, LOCAL_TOKEN: "${LOCAL_SECRET}"}, trust_hints: true, include: [death]}
  remote: {url: BASE/mcp, headers: {Authorization: "Bearer ${REMOTE_TOKEN}"}, trust_hints: true, exclude: [death]}
tools:
`

// A sweep gathers all that planward showed or kept, by where it was found.
type sweep struct {
	t      *testing.T
	dir    string
	mu     sync.Mutex
	places map[string]string
}

func (s *sweep) add(place, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.places[place] += text + "\n"
}

func (s *sweep) start(role string, args ...string) *testbed.Process {
	cmd := testbed.Command(s.t, s.dir, append(args, "--log-level", "debug")...)
	cmd.Env = append(cmd.Env, "ROLE="+role)
	for name, value := range secrets {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return testbed.Start(s.t, cmd)
}

func (s *sweep) command(exit int, args ...string) string {
	s.t.Helper()
	p := s.start("lives", args...)
	if got := p.Wait(); got != exit {
		s.t.Errorf("planward %q left with code %d, want %d:\n%s", args, got, exit, rig.Show(p.Stdout()+p.Stderr()[max(0, len(p.Stderr())-2000):]))
	}
	s.add("planward "+strings.Join(args, " "), p.Stdout()+p.Stderr())
	return p.Stdout()
}

func TestSecretsStayOut(t *testing.T) {
	t.Parallel()
	s := &sweep{t: t, dir: t.TempDir(), places: map[string]string{}}
	s.configure()
	server := s.start("lives", "serve", "--port", "0", "--ui-port", "0")
	address := server.AwaitServer().Address

	s.command(0, "tools", "--json")
	question := regexp.MustCompile(`q\d+-[0-9a-f]+`).FindString(s.command(5, "run", "Call every tool.", "--id", "leaky"))
	s.command(0, "show", "leaky", "--json")
	s.command(5, "answer", "leaky", question, "retry")
	s.command(4, "approve", "leaky", "--version", "1")
	// A write is sent once and follows no redirect, so its errors are other ones.
	must(t, os.WriteFile(filepath.Join(s.dir, "writes.yaml"), []byte(
		"steps: [{id: a, tool: moved, independent: true}, {id: b, tool: doubted, independent: true}]"), 0o600))
	s.command(5, "apply", "writes.yaml", "--id", "writes", "--yes")
	for _, args := range []string{
		"list", "show leaky", "show leaky --json", "show leaky --version 1", "show leaky --plan",
		"show leaky --result call_large", "show writes", "audit leaky --json", "audit writes",
	} {
		s.command(0, strings.Fields(args)...)
	}
	s.readHistories(address, "leaky", "writes")
	dying := s.start("dies", "tools")
	if dying.Wait() == 0 {
		t.Error("a server that dies at its start was not reported")
	}
	s.add("the error of a server that dies", dying.Stdout()+dying.Stderr())

	s.readFolder()
	server.Stop()
	s.add("the log", server.Stdout()+server.Stderr())
	s.readFolder()
	s.check()
}

func (s *sweep) configure() {
	self, err := os.Executable()
	must(s.t, err)
	config := leakyConfig
	reads := []string{"local_result", "local_failure", "local_refusal", "mortal_death", "remote_result", "remote_failure", "remote_refusal"}
	tool := func(name, how, effect string) {
		config += fmt.Sprintf("  %s: {effect: %s, http: {url: \"BASE/http/%s?token=${QUERY_KEY}\", headers: {X-Api-Key: \"${HEADER_KEY}\"}}}\n", name, effect, how)
	}
	for _, how := range []string{"result", "large", "refused", "broken", "garbled"} {
		tool(how, how, "read")
		reads = append(reads, how)
	}
	tool("moved", "moved", "write")
	tool("doubted", "broken", "write")

	mux := http.NewServeMux()
	mux.HandleFunc("/http/{how}", leakyHTTP)
	mux.Handle("/v1/", scripted.Handler(leakyModel(reads, func(prompt string) { s.add("the prompts", prompt) })))
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return leakyMCP("remote", r.Header.Get("Authorization"))
	}, nil))
	endpoint := httptest.NewServer(mux)
	s.t.Cleanup(endpoint.Close)
	config = strings.NewReplacer("BASE", endpoint.URL, "SELF", quote(self)).Replace(config)
	must(s.t, os.WriteFile(filepath.Join(s.dir, "planward.yaml"), []byte(config), 0o600))
}

func (s *sweep) readHistories(address string, ids ...string) {
	t := s.t
	c, err := client.DialContext(t.Context(), client.Options{
		HostPort: address, Logger: logging.SDK(zap.NewNop()),
		ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(address), GetSystemInfoTimeout: testbed.Patience},
	})
	must(t, err)
	defer c.Close()
	for _, id := range ids {
		for events := c.GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			must(t, err)
			// In this form, unlike in JSON, payloads are not encoded.
			data, err := event.Marshal()
			must(t, err)
			s.add("the histories", string(data))
		}
		var status workflows.Status
		value, err := c.QueryWorkflow(t.Context(), id, "", workflows.QueryStatus)
		must(t, err)
		must(t, value.Get(&status))
		s.add("the status", quote(status))
	}
}

func (s *sweep) readFolder() {
	root := os.DirFS(filepath.Join(s.dir, ".planward"))
	must(s.t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, path)
		top, _, _ := strings.Cut(path, "/")
		s.add(".planward/"+top, string(data))
		return err
	}))
}

// check looks for any part of a secret, as is left when a text is cut before it
// is redacted. It also makes sure that the echoes did reach the places searched.
func (s *sweep) check() {
	const part = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	for place, text := range s.places {
		for name, secret := range secrets {
			for i := 0; i+part <= len(secret); i++ {
				if at := strings.Index(text, secret[i:i+part]); at >= 0 {
					s.t.Errorf("%s is in %s: %q", name, place, text[max(0, at-100):min(len(text), at+60)])
					break
				}
			}
		}
	}
	for place, echoes := range map[string][]string{
		"the histories": {
			"result", "refused", "broken", "garbled", "local-result", "local-failure", "local-refusal", "local-death",
			"remote-result", "remote-failure", "remote-refusal", "model-refusal", "model-outage", "model-reason", "model-text", "model-verdict",
		},
		"the log": {"local-stderr"}, "the prompts": {"result", "local-description"},
		".planward/blobs": {"large"}, ".planward/temporal.db": {"result"},
	} {
		for _, who := range echoes {
			if !regexp.MustCompile(who + `.got.(Bearer )?\[redacted\]`).MatchString(s.places[place]) {
				s.t.Errorf("the echo of %s did not reach %s, so nothing was tested there", who, place)
			}
		}
	}
}
