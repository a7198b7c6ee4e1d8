package view

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/planward/planward/plan"
)

// Replaced stands in a graph for the status of a step that a later version dropped or changed.
const Replaced plan.Status = "replaced"

// graphStyles give text its colour too, so that a node reads well on a dark page.
var graphStyles = []struct {
	class plan.Status
	style string
}{
	{plan.Pending, "fill:#f6f8fa,stroke:#8c959f,color:#1f2328"},
	{plan.Running, "fill:#ddf4ff,stroke:#0969da,color:#1f2328"},
	{plan.Done, "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"},
	{plan.Unexpected, "fill:#fff8c5,stroke:#9a6700,color:#1f2328"},
	{plan.Failed, "fill:#ffebe9,stroke:#cf222e,color:#1f2328"},
	{plan.Unknown, "fill:#fbefff,stroke:#8250df,color:#1f2328"},
	{plan.Skipped, "fill:#eaeef2,stroke:#8c959f,color:#59636e,stroke-dasharray:4"},
	{Replaced, "fill:#eaeef2,stroke:#8c959f,color:#59636e,stroke-dasharray:4"},
	{"write", "stroke-width:3px"},
}

// Analyze is plan.Analyze for a version, which records only which of its tools are writes.
func Analyze(p *plan.Plan, writeTools []string) []plan.Node {
	tools := plan.Catalog{}
	for _, step := range p.Steps {
		for _, call := range append([]plan.Step{step}, step.Steps...) {
			if !slices.Contains(writeTools, call.Tool) {
				tools[call.Tool] = plan.Tool{Effect: plan.Read}
			}
		}
	}
	return plan.Analyze(p, tools)
}

// Mermaid returns a plan as a flowchart. A solid arrow leads from a step to one
// that uses it, and a dotted one keeps a write in its place.
func Mermaid(p *plan.Plan, writeTools []string, statuses map[string]plan.Status) string {
	g := &graph{members: map[plan.Status][]string{}}
	g.WriteString("flowchart TD\n")
	g.steps("  ", "s", p.Steps, Analyze(p, writeTools), statuses)
	for _, s := range graphStyles {
		if nodes := g.members[s.class]; len(nodes) > 0 {
			fmt.Fprintf(g, "  classDef %s %s\n  class %s %s\n", s.class, s.style, strings.Join(nodes, ","), s.class)
		}
	}
	return g.String()
}

type graph struct {
	strings.Builder
	// members lists the nodes of each class.
	members map[plan.Status][]string
}

// steps names nodes by their place, as a step's id may be a word of Mermaid's.
func (g *graph) steps(indent, prefix string, steps []plan.Step, nodes []plan.Node, statuses map[string]plan.Status) {
	name := func(i int) string { return fmt.Sprintf("%s%d", prefix, i+1) }
	for i, step := range steps {
		facts := []string{graphText(step.Tool + step.Kind())}
		if len(step.Steps) > 0 {
			facts = nil
		}
		if step.ForEach != "" {
			facts = append(facts, "for each of "+graphText(step.ForEach))
		}
		if nodes[i].Write {
			facts = append(facts, "WRITE")
			g.members["write"] = append(g.members["write"], name(i))
		}
		if status, known := statuses[step.ID]; known {
			facts = append(facts, graphText(string(status)))
			g.members[status] = append(g.members[status], name(i))
		}
		label := graphText(step.ID) + " · " + strings.Join(facts, " · ")
		// In quotes, a title cannot pose as a line of facts.
		if step.Title != "" && len(step.Steps) == 0 {
			label += "<br/>“" + graphText(step.Title) + "”"
		}
		switch {
		case len(step.Steps) > 0 && len(step.Steps) == len(nodes[i].Body):
			fmt.Fprintf(g, "%ssubgraph %s[\"%s\"]\n", indent, name(i), label)
			g.steps(indent+"  ", name(i)+"_", step.Steps, nodes[i].Body, nil)
			g.WriteString(indent + "end\n")
		case nodes[i].Write:
			fmt.Fprintf(g, "%s%s{{\"%s\"}}\n", indent, name(i), label)
		default:
			fmt.Fprintf(g, "%s%s(\"%s\")\n", indent, name(i), label)
		}
	}
	for i, waits := range plan.Waits(steps, nodes) {
		for _, j := range waits {
			arrow := "-.->"
			if slices.Contains(nodes[i].Uses, steps[j].ID) {
				arrow = "-->"
			}
			fmt.Fprintf(g, "%s%s %s %s\n", indent, name(j), arrow, name(i))
		}
	}
}

// graphText writes as an entity all that Mermaid, or the Markdown and HTML that
// it makes of a label, could take for more than text.
func graphText(text string) string {
	runes := []rune(Text(text))
	word := func(i int) bool {
		// Mermaid marks entities with ﬂ° and ¶ß while it parses.
		return i >= 0 && i < len(runes) && runes[i] != 'ﬂ' && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		switch {
		// Mermaid takes any line with "direction LR" in it for that statement.
		case r == ' ' && !strings.HasSuffix(b.String(), "direction"),
			word(i), r == ',', r == '.' && !word(i+1),
			(r == '_' || r == '-') && word(i-1) && word(i+1):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "#%d;", r)
		}
		// Mermaid looks for $$math$$, \n, fa:fa-icon and its own marks after it has
		// decoded the entities, so those are broken up with an invisible joiner.
		if strings.ContainsRune(`$\ﬂ¶`, r) || r == ':' && i+1 < len(runes) && runes[i+1] == 'f' {
			b.WriteString("#8288;")
		}
	}
	return b.String()
}
