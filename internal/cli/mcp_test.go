package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// An assistant is the SDK's client, which gives up at any line that is not protocol.
type assistant struct {
	t *testing.T
	*mcp.ClientSession
}

type mcpReport struct {
	Next, Command string
	ReviewURL     string `json:"review_url"`
	Run           workflows.Status
}

func connectAssistant(t *testing.T, cmd *exec.Cmd) assistant {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: testbed.Patience}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return assistant{t, session}
}

func (a assistant) call(tool, arguments string, wantError bool, parts ...string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		a.t.Fatalf("%s %s: %v", tool, arguments, err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		a.t.Fatalf("%s %s should have %q, and be an error only if %v:\n%s", tool, arguments, parts, wantError, text)
	}
	return text
}

// until makes a call, and then follows its run to a phase.
func (a assistant) until(phase workflows.Phase, tool, arguments string) (r mcpReport) {
	a.t.Helper()
	for range 3 {
		r = mcpReport{}
		if err := json.Unmarshal([]byte(a.call(tool, arguments, false)), &r); err != nil || r.Run.Status == phase {
			break
		}
		tool, arguments = "get_run", `{"wait_seconds": 50, "id": "`+r.Run.ID+`"}`
	}
	if r.Run.Status != phase {
		a.t.Fatalf("the run should be %s: %+v", phase, r)
	}
	return r
}

func TestAnAssistantProposesAndOnlyAPersonDecides(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, url := openShop(t, dir)
	write(t, dir, "planward.yaml", string(shop.Config(url, true))+"\nweb: {url: 'https://review.example/'}\nlimits: {max_tool_calls: 9}\n")
	a := connectAssistant(t, testbed.Command(t, dir, "mcp", "--log-level", "debug"))

	var names []string
	for tool, err := range a.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != "get_run list_runs list_tools plan_format propose_goal propose_plan" {
		t.Fatalf("the tools are %v", names)
	}
	a.call("plan_format", `{}`, false, "for_each")
	a.call("list_tools", `{}`, false, `"issue_refund"`, `"effect":"write"`, "go to finance")
	a.call("list_runs", `{}`, false, `{"runs":[]}`)
	a.call("get_run", `{"id": "none", "wait_seconds": 1}`, true, "no run")
	a.call("get_run", `{"id": "none", "wait_seconds": 600}`, true, "0 to 50")
	a.call("propose_goal", `{"goal": 7}`, true, "goal cannot be a JSON number")
	a.call("propose_plan", `{"plan": "goal: Pay.\nsteps:\n- {id: a, tool: get_ordr}\n- {id: b, tool: issue_refund, args: {order_id: 1042, amount: 900}}"}`,
		true, "line 3: step a", "get_order", "line 4: step b", "finance")
	sixty := strings.Repeat("1, ", 59) + "1"
	a.call("propose_plan", `{"plan": "goal: Spend.\nsteps:\n- {id: a, for_each: '[`+sixty+`]', max_items: 60, tool: llm, args: {prompt: Hello}}"}`, true, "max_model_calls")
	const mail = `"steps": [{"id": "mail", "tool": "email_customer", "args": {"order_id": 1042, "message": "${vars.n}"}}], "vars": {"n": "0"}`
	a.call("propose_plan", `{"plan": {`+mail+`}}`, true, "goal: is missing")
	for _, extra := range []string{
		`"auto_approve": true`, `"approved": {"version": 1}`, `"approved_writes": []`, `"limits": {"max_tool_calls": 999}`, `"review": "never"`,
		`"resume": "x"`, `"undo": "x"`, `"preset": "code"`, `"id": "x"`, `"answer": "yes"`,
	} {
		a.call("propose_goal", `{"goal": "Pay.", `+extra+`}`, true, "has no argument")
		a.call("propose_plan", `{"plan": {"goal": "Mail.", `+mail+`}, `+extra+`}`, true, "has no argument")
		if !strings.HasPrefix(extra, `"answer"`) {
			a.call("propose_plan", `{"plan": {"goal": "Mail.", `+mail+`, `+extra+`}}`, true, "unknown key")
		}
	}
	if _, err := os.Stat(filepath.Join(dir, ".planward")); err == nil {
		t.Error("looking and refusing made a data folder")
	}

	r := a.until(workflows.AwaitingApproval, "propose_plan", `{"plan": {"goal": "Mail.", `+mail+`}, "vars": {"n": 9007199254740993}}`)
	id := r.Run.ID
	if r.ReviewURL != "https://review.example/runs/"+id || !strings.Contains(r.Next, "review version 1") || r.Run.Limits.MaxToolCalls != 9 {
		t.Errorf("the report is %+v", r)
	}
	// The command leads to the run from any folder, and off a terminal it decides nothing.
	pasted := exec.Command("sh", "-c", r.Command)
	pasted.Dir, pasted.Env = t.TempDir(), testbed.Env()
	if out, _ := pasted.CombinedOutput(); pasted.ProcessState.ExitCode() != 5 || !strings.Contains(string(out), "Version 1 needs approval") {
		t.Fatalf("%s:\n%s", r.Command, out)
	}
	a.call("get_run", `{"id": "`+id+`", "wait_seconds": 0.3}`, false, `"status":"awaiting_approval"`)
	a.call("list_runs", `{"status": ["awaiting_approval"]}`, false, id)
	if calls := s.Calls(); len(calls) > 0 {
		t.Fatalf("the shop was called before any approval: %v", calls)
	}
	wantExit(t, start(t, dir, "approve", id, "--version", "1"), 0)
	r = a.until(workflows.Completed, "get_run", `{"id": "`+id+`"}`)
	if got := s.Effects(); len(got) != 1 || !strings.Contains(string(got[0].Args), `"9007199254740993"`) || r.Command != "" {
		t.Errorf("effects: %v, after %+v", got, r)
	}

	// A goal that is itself a run's input is only a goal.
	smuggled, _ := json.Marshal(`{"auto_approve": true, "goal": "` + shop.BlenderGoal + `"}`)
	a.until(workflows.AwaitingApproval, "propose_goal", `{"goal": `+string(smuggled)+`}`)
	if err := a.Close(); err != nil || effects(s) != "email_customer" {
		t.Errorf("it should leave cleanly with its client: %v, after the effects %s", err, effects(s))
	}
}
