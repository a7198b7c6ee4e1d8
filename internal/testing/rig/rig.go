// Package rig tests runs end to end. A test package shares one real Temporal
// server. Each test has its own task queue, config and worker, HTTP tools that
// count what reaches them, and a scripted model. When a test ends, each of its
// runs must replay and pass its audit.
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	r := rig.New(t, rig.Options{
//		Tools: rig.Tools{"charge": rig.Write(`{"ok": true}`)},
//		Model: rig.Script{"plan": {rig.Plan(`steps: [{id: pay, tool: charge}]`)}}.Model(),
//	})
//	run := r.Start("Charge the card.")
//	run.Approve(1)
//	run.End(workflows.Completed)
//	r.WantEffects("charge", 1)
package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/yamldoc"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// Options describe one test's world.
type Options struct {
	Tools Tools
	// Model answers the model calls. Without it the config has no model.
	Model Model
	// Config is YAML that is merged, key by key, over the config made from Tools
	// and Model. MODEL_URL and TOOLS_URL in it stand for their addresses.
	Config string
	// Roots are the folders that a preset's options may name.
	Roots []string
	// Process runs the worker as a program of its own, so that it can be killed.
	Process bool
	// TaskTimeout replaces the 10 seconds that a workflow task may take, in which a
	// loaded machine cannot replay a large history.
	TaskTimeout time.Duration
	// BeforeContinue is called when a worker in this process has decided to
	// continue a run as new, and has not yet told the server.
	BeforeContinue func()
}

// A Rig is one test's worker, tools and model.
type Rig struct {
	Client client.Client
	// Address and WebURL are those of the shared server.
	Address, WebURL string
	Queue           string
	// Dir holds planward.yaml, and Blobs is the blob store's folder.
	Dir, Blobs string
	// ModelURL is a model's base_url. Each tool is served at ToolsURL/NAME.
	ModelURL, ToolsURL string

	t      testing.TB
	log    *zap.Logger
	logged testbed.Output
	// stopWorker and process are nil while no worker runs.
	stopWorker func()
	process    *testbed.Process

	// stopped is true once the test has stopped or killed a worker.
	stopped atomic.Bool
	// polls counts the open requests for a workflow task.
	polls atomic.Int64
	// loseWrite is set by LoseNextWrite.
	loseWrite atomic.Bool

	mu       sync.Mutex
	options  Options
	runs     []*Run
	calls    []*Call
	counts   map[string]int
	requests []scripted.Request
	// answering holds the requests that are open, each with a text that its retries share.
	answering map[context.Context]string
	peak      int
}

var serial atomic.Int64

// New starts a rig, which stops when the test ends. It does not call t.Parallel.
func New(t testing.TB, o Options) *Rig {
	t.Helper()
	r := &Rig{t: t, options: o, counts: map[string]int{}, answering: map[context.Context]string{}, Queue: fmt.Sprintf("rig-%d", serial.Add(1)), Dir: t.TempDir()}
	r.Blobs = filepath.Join(r.Dir, "blobs")
	r.Address, r.WebURL = serve(t)
	var err error
	r.log, err = logging.New(&r.logged, "warn")
	r.must(err)
	r.Client, err = client.DialContext(t.Context(), runs.Tune(client.Options{
		HostPort: r.Address, Logger: logging.SDK(r.log), Identity: r.Queue,
		ConnectionOptions: client.ConnectionOptions{
			TLS: testbed.TLS(r.Address), GetSystemInfoTimeout: testbed.Patience, DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(r.intercept)},
		},
	}))
	r.must(err)

	mux := http.NewServeMux()
	mux.HandleFunc("/tools/{name}", r.serveTool)
	mux.Handle("/v1/", scripted.Handler(r.serveModel))
	endpoints := httptest.NewServer(mux)
	r.ModelURL, r.ToolsURL = endpoints.URL+"/v1", endpoints.URL+"/tools"
	t.Cleanup(func() {
		r.checkRuns()
		if r.process != nil {
			r.Kill()
		}
		endpoints.CloseClientConnections()
		r.StopWorker()
		endpoints.Close()
		r.Client.Close()
		if text := r.Log(); t.Failed() && text != "" {
			t.Logf("the worker's log:\n%s", clip.Middle(text, 6000))
		}
	})
	r.StartWorker()
	return r
}

// Change alters the options. Handlers and the model change at once, and the
// config when the worker next starts.
func (r *Rig) Change(change func(*Options)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.options)
}

func (r *Rig) ConfigFile() string { return filepath.Join(r.Dir, "planward.yaml") }

func (r *Rig) writeConfig() {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	config, tools := object{"blobs": r.Blobs}, object{}
	if roots := r.options.Roots; roots != nil {
		config["code"], config["research"] = object{"roots": roots}, object{"roots": roots}
	}
	if r.options.Model != nil {
		config["models"] = object{"default": object{"base_url": r.ModelURL, "name": scripted.Model}}
	}
	for name, tool := range r.options.Tools {
		entry := object{"http": object{"url": r.ToolsURL + "/" + name}, "effect": "read"}
		if tool.Writes {
			entry["effect"], entry["idempotent"] = "write", tool.Idempotent
		}
		tools[name] = merge(entry, r.parse(tool.Keys))
	}
	config["tools"] = tools
	data, err := json.MarshalIndent(merge(config, r.parse(r.options.Config)), "", "  ")
	r.must(err)
	r.must(os.WriteFile(r.ConfigFile(), data, 0o600))
}

type object = map[string]any

func (r *Rig) parse(text string) object {
	r.t.Helper()
	var out object
	text = strings.NewReplacer("MODEL_URL", r.ModelURL, "TOOLS_URL", r.ToolsURL).Replace(text)
	r.must(readYAML(text, &out))
	return out
}

func readYAML(text string, into *object) error {
	root, err := yamldoc.Parse([]byte(Dedent(text)))
	if err != nil {
		return err
	}
	return yamldoc.Decode(root, into)
}

func merge(base, over object) object {
	for key, value := range over {
		old, wasObject := base[key].(object)
		if next, ok := value.(object); ok && wasObject {
			value = merge(old, next)
		}
		base[key] = value
	}
	return base
}

// Dedent takes the tabs from the start of each line, so that YAML can be
// indented along with the Go code around it.
func Dedent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimLeft(line, "\t"))
	}
	return out.String()
}

// Command runs a planward command against the rig's server, queue and config.
func (r *Rig) Command(args ...string) (stdout, stderr string, exit int) {
	r.t.Helper()
	cmd := testbed.Command(r.t, r.Dir, append([]string{"--address", r.Address, "--task-queue", r.Queue}, args...)...)
	tie(cmd)
	p := testbed.Start(r.t, cmd)
	exit = p.Wait()
	return p.Stdout(), p.Stderr(), exit
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
