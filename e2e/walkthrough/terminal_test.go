package walkthrough

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestMain(m *testing.M) {
	if os.Getenv(mcpRole) != "" {
		serveLeakyStdio()
		return
	}
	rig.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A terminal runs commands in a folder that stands for a clone. Whatever they
// start listens on free ports.
type terminal struct {
	t                              *testing.T
	dir                            string
	address, web, webLink, shopURL string
	// variables are those that the terminal has taken from planward env.
	variables []string
}

const shopConfig = "examples/shop/planward.yaml"

func newTerminal(t *testing.T) *terminal {
	testbed.Need(t, "temporal")
	term := &terminal{t: t, dir: t.TempDir()}
	config, err := os.ReadFile(filepath.Join(testbed.Root(t), shopConfig))
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(term.dir, filepath.Dir(shopConfig)), 0o700))
	must(t, os.WriteFile(filepath.Join(term.dir, shopConfig), config, 0o600))
	return term
}

// served returns a terminal in which the shop and "planward serve" are running.
func served(t *testing.T) *terminal {
	term := newTerminal(t)
	term.goRun("./examples/shop")
	term.goRun(".", "serve", "--config", shopConfig)
	term.eval("planward env --config " + shopConfig)
	return term
}

// eval has a shell evaluate what a planward command prints, and keeps the variables that it sets.
func (term *terminal) eval(command string) {
	term.t.Helper()
	shell := term.start("sh", "-c", `planward() { "$0" "$@"; }; eval "$(`+command+`)" && env`, testbed.Binary(term.t))
	if shell.Wait() != 0 {
		term.t.Fatalf("%s: %s", command, shell.Stderr())
	}
	term.variables = regexp.MustCompile(`(?m)^TEMPORAL_.*`).FindAllString(shell.Stdout(), -1)
}

func (term *terminal) start(program string, args ...string) *testbed.Process {
	term.t.Helper()
	cmd := exec.Command(program, args...)
	// With a home of its own, the Temporal CLI finds none of the user's settings.
	cmd.Dir, cmd.Env = term.dir, testbed.Env("HOME="+term.dir, "XDG_CONFIG_HOME="+term.dir, "TEMPORAL_ADDRESS="+term.address, "SHOP_URL="+term.shopURL)
	cmd.Env = append(cmd.Env, term.variables...)
	return testbed.Start(term.t, cmd)
}

// goRun stands for "go run" of a program that stays up, and waits until it is ready.
func (term *terminal) goRun(pkg string, args ...string) {
	term.t.Helper()
	program := testbed.Build(term.t, pkg)
	switch pkg {
	case "./examples/shop":
		term.shopURL = term.start(program, append(args, "--addr", "127.0.0.1:0")...).Await(`is at (http://[\d.:]+);`)[1]
	case ".":
		server := term.start(program, append(args, "--port", "0", "--ui-port", "0")...).AwaitServer()
		term.address, term.web, term.webLink = server.Address, server.WebURL, server.WebLink
	default:
		term.start(program, args...).Await(`Task queue:`)
	}
}

func (term *terminal) startDev() {
	term.t.Helper()
	port := strconv.Itoa(testbed.FreePort(term.t))
	term.address = "127.0.0.1:" + port
	term.start("temporal", "server", "start-dev", "--ip", "127.0.0.1", "--port", port, "--headless",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false").Await(`Server: +\S+` + port)
}

// try runs the Temporal CLI, and returns all that it printed.
func (term *terminal) try(args ...string) (output string, exit int) {
	term.t.Helper()
	p := term.start("temporal", args...)
	exit = p.Wait()
	return p.Stdout() + p.Stderr(), exit
}

// temporal is try for a command that must succeed.
func (term *terminal) temporal(args ...string) string {
	term.t.Helper()
	output, exit := term.try(args...)
	if exit != 0 {
		term.t.Fatalf("temporal %q left with code %d:\n%s", args, exit, output)
	}
	return output
}

func (term *terminal) begin(id, input string) {
	term.t.Helper()
	term.temporal("workflow", "start", "-w", id, "--type", workflows.WorkflowType, "--task-queue", workflows.TaskQueue, "--input", input)
}

func (term *terminal) runID(id string) string {
	term.t.Helper()
	return regexp.MustCompile(`RunId +(\S+)`).FindStringSubmatch(term.temporal("workflow", "describe", "-w", id))[1]
}

// query decodes the answer to a query into out.
func (term *terminal) query(out any, id, name string, flags ...string) {
	term.t.Helper()
	output := term.temporal(append([]string{"workflow", "query", "-w", id, "--name", name, "-o", "json"}, flags...)...)
	var reply struct{ QueryResult []json.RawMessage }
	if err := json.Unmarshal([]byte(output), &reply); err != nil || len(reply.QueryResult) != 1 {
		term.t.Fatalf("the query printed %s", output)
	}
	must(term.t, json.Unmarshal(reply.QueryResult[0], out))
}

func (term *terminal) await(id, what string, holds func(workflows.Status) bool) (s workflows.Status) {
	term.t.Helper()
	rig.Until(term.t, what, func() bool {
		s = workflows.Status{}
		term.query(&s, id, workflows.QueryStatus)
		if s.Status.Ended() && !holds(s) {
			term.t.Fatalf("the run ended before %s: %s", what, rig.Show(s))
		}
		return holds(s)
	})
	return s
}

func (term *terminal) gate(id string, version int) workflows.Status {
	term.t.Helper()
	return term.await(id, fmt.Sprintf("the gate of version %d", version), func(s workflows.Status) bool {
		return s.Gate != nil && s.Gate.Version == version
	})
}

// seen returns the tools in the shop's record of "calls" or "effects".
func (term *terminal) seen(record string) (tools []string) {
	term.t.Helper()
	response, err := http.Get(term.shopURL + "/" + record)
	must(term.t, err)
	defer response.Body.Close()
	var calls []struct{ Tool string }
	must(term.t, json.NewDecoder(response.Body).Decode(&calls))
	for _, call := range calls {
		tools = append(tools, call.Tool)
	}
	return tools
}

func quote(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
