package plan

import (
	"slices"
	"strings"
	"testing"
)

func outboundTools() Catalog {
	tools := Builtins(true)
	tools["payroll"], tools["web"] = Tool{Name: "payroll", Effect: Read}, Tool{Name: "web", Effect: Read, Outbound: true}
	return tools
}

func TestWhichOutboundReadsWait(t *testing.T) {
	p := mustParse(t, `steps:
  - {id: pay, tool: payroll}
  - {id: open, tool: web, args: {q: rates}}
  - {id: follow, tool: web, args: {q: "${open.next}"}}
  - {id: direct, tool: web, args: {q: "${pay.salary}"}}
  - {id: text, tool: llm, args: {prompt: "${pay.salary}"}}
  - {id: reworded, tool: web, args: {q: "${text.text}"}}
  - {id: chosen, tool: web, when: pay.salary > 5}
  - {id: each, for_each: pay.rows, max_items: 3, steps: [{id: inner, tool: web, args: {q: "${item}"}}]}
  - {id: informed, tool: web, args: {q: "91234"}}`)
	nodes := Analyze(p, outboundTools())
	Private(p, nodes, outboundTools(), []string{"informed"})
	var waiting []string
	for i, node := range nodes {
		if node.Outbound {
			waiting = append(waiting, p.Steps[i].ID)
		}
	}
	if want := []string{"direct", "reworded", "chosen", "each", "informed"}; !slices.Equal(waiting, want) {
		t.Errorf("the steps that wait are %v, want %v", waiting, want)
	}
}

func TestAnAgentKeepsOutboundToolsApart(t *testing.T) {
	for args, want := range map[string]string{
		`{task: Look., tools: [web]}`:             "",
		`{task: "${pay.x}", tools: [payroll]}`:    "",
		`{task: Look., tools: [web, payroll]}`:    "use one agent step for the outbound tools and another for the rest",
		`{task: "Check ${pay.x}.", tools: [web]}`: "could send the results that it uses to an outside service",
	} {
		p := mustParse(t, `steps: [{id: pay, tool: payroll}, {id: a, tool: agent, args: `+args+`}]`)
		if faults := Lint(p, Context{Tools: outboundTools()}).Errors(); (want == "") != (len(faults) == 0) || !strings.Contains(faults.Error(), want) {
			t.Errorf("%s gives %v, want %q", args, faults, want)
		}
	}
}
