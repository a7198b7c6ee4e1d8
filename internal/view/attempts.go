package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
)

// Attempts lists attempts at model calls and tool calls. Unless whole is set, it
// shows only the start of each input and output.
func (s Style) Attempts(log *audit.Log, whole bool) string {
	p := s.page()
	p.hang(p.paint(bold, "Run "+Text(log.Run))+"  ", faint, Count(len(log.Attempts), "attempt"))
	for _, t := range log.Attempts {
		p.attempt(log.Run, t)
		switch {
		case t.Input == nil:
			p.detail("input", yellow, "(its blob is missing)")
		case t.Route == nil:
			p.excerpt("args", value(t.Input), whole)
		default:
			p.prompt(t.Input, whole)
		}
		if t.Output != nil {
			p.excerpt("result", value(t.Output), whole)
		}
	}
	p.findings("Missing", yellow, log.Missing)
	return p.String()
}

func (p *page) attempt(root string, t audit.Attempt) {
	what := t.Kind + " " + t.Tool
	if t.Route != nil {
		what = "model " + t.Route.Model
	}
	if t.Step != "" && t.Purpose != wire.PurposeStep {
		what += " (" + t.Purpose + ")"
	}
	p.line("")
	p.hang("  ", bold, Text(fmt.Sprintf("%s  %s, attempt %d", cmp.Or(t.Step, t.Purpose), what, t.Attempt)))
	if t.Run != root {
		p.detail("child run", plain, Text(t.Run))
	}
	outcome, color := strings.ReplaceAll(t.Outcome, "_", " "), yellow
	if t.Outcome == "ok" {
		color = green
	}
	if t.Erased {
		outcome += " (a reset erased it from the run's own history)"
	}
	if t.Error != "" {
		outcome += ": " + t.Error
	}
	p.detail("outcome", color, Text(outcome))
	p.detail("sent", plain, instant(t.At)+", took "+took(t.Elapsed))
	if t.Key != "" {
		p.detail("key", plain, Text(t.Key))
	}
	if c := t.Charge; c != nil {
		used := fmt.Sprintf("%s tokens in, %s out, %s", Number(c.InputTokens), Number(c.OutputTokens), Dollars(c.CostUSD))
		if c.CostReported {
			used += " as the provider billed it"
		}
		if c.CacheReadTokens+c.CacheWriteTokens > 0 {
			used += fmt.Sprintf("; of the input, %s came from the cache and %s went into it", Number(c.CacheReadTokens), Number(c.CacheWriteTokens))
		}
		if !c.Metered {
			used += " (upper bounds, because the endpoint did not report its usage)"
		}
		p.detail("used", plain, used)
	}
	if r := t.Route; r != nil {
		route := r.Model
		for _, part := range [][2]string{{"policy", r.Policy}, {"reason", r.Reason}, {"escalation", r.Escalation}} {
			if part[1] != "" {
				route += "; " + part[0] + ": " + part[1]
			}
		}
		p.detail("route", plain, Text(route))
	}
}

func (p *page) excerpt(name, text string, whole bool) {
	const columns = 200
	if !whole {
		text = ansi.Truncate(text, columns, "…")
	}
	p.detail(name, plain, text)
}

// prompt shows every message, or the start of the last.
func (p *page) prompt(data json.RawMessage, whole bool) {
	var prompt wire.Prompt
	if json.Unmarshal(data, &prompt) != nil || len(prompt.Messages) == 0 {
		p.excerpt("prompt", value(data), whole)
		return
	}
	if !whole {
		p.excerpt("prompt", Count(len(prompt.Messages), "message")+", the last: "+Text(prompt.Messages[len(prompt.Messages)-1].Content), false)
		return
	}
	for _, m := range prompt.Messages {
		p.detail("message", plain, Text(m.Role))
		p.quote(m.Content)
		for _, call := range m.ToolCalls {
			p.detail("calls", plain, Text(call.Name+" "+call.Arguments))
		}
	}
	for _, offer := range prompt.Tools {
		p.detail("may call", plain, Text(offer.Name))
	}
	if prompt.Schema != nil {
		p.detail("schema", plain, value(prompt.Schema))
	}
}
