package research

import (
	"slices"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
)

// This file keeps the user's documents from the web. A model may copy anything that it is shown
// into its reply. So a call whose reply can become a web query or an address is shown only the
// question, the outline and what the web gave.

// Mixed reports whether the run has both documents and the web.
func (r *researcher) Mixed() bool { return len(r.origins()) > 1 }

// origins lists those of the sources, documents first.
func (r *researcher) origins() (origins []string) {
	for _, s := range r.Sources {
		origins = append(origins, s.Origin)
	}
	return slices.Compact(origins)
}

func (r *researcher) searchesWeb() bool { return slices.Contains(r.origins(), search.Web) }

// only returns the researcher as it would be with the sources of one origin alone.
func (r *researcher) only(origin string) *researcher {
	narrow := *r
	narrow.Sources = slices.DeleteFunc(slices.Clone(r.Sources), func(s search.Source) bool { return s.Origin != origin })
	return &narrow
}

// public returns the researcher with the sources whose results the outline may be written from.
// The outline's questions become web queries, and under auto-approval nobody reads them first.
func (r *researcher) public() *researcher {
	if r.searchesWeb() {
		return r.only(search.Web)
	}
	return r
}

// fromWeb returns what a call that writes web queries may know of a section.
func (r *researcher) fromWeb(d sectionResult) sectionResult {
	web := r.only(search.Web)
	shown := sectionResult{
		Question: d.Question,
		Searches: slices.DeleteFunc(slices.Clone(d.Searches), func(s searchRecord) bool { return web.source(s.Source).Name == "" }),
		Findings: slices.DeleteFunc(slices.Clone(d.Findings), func(f report.Finding) bool { return f.Source.Origin != search.Web }),
	}
	// The assessment that says what is missing has seen every finding.
	if len(shown.Findings) == len(d.Findings) {
		shown.Missing = d.Missing
	}
	return shown
}

// asksWithResults reports whether a section's question or approach refers to another step, whose result may quote a document.
func asksWithResults(step plan.Step, p *plan.Plan, tools plan.Catalog) bool {
	args := argsOf[sectionArgs[any]](step)
	probe := plan.Step{ID: freeID("probe", p.Steps), Tool: step.Tool, Args: rawjson.MustEncode(sectionArgs[any]{Question: args.Question, Approach: args.Approach})}
	nodes := plan.Analyze(&plan.Plan{Steps: append(slices.Clone(p.Steps), probe)}, tools)
	return len(nodes[len(p.Steps)].Inputs) > 0
}

// agentTools returns all the tools of each origin that an agent names a tool of. Lint refuses an agent that has both.
func (r *researcher) agentTools(named []string) (tools []string) {
	for _, origin := range r.origins() {
		if own := r.only(origin).toolNames(); slices.ContainsFunc(named, func(name string) bool { return slices.Contains(own, name) }) {
			tools = append(tools, own...)
		}
	}
	if tools == nil {
		return r.only(r.origins()[0]).toolNames()
	}
	return tools
}

func (r *researcher) usesWeb(step plan.Step) bool {
	return step.Tool == plan.ToolAgent && slices.Contains(r.agentTools(argsOf[agentArgs](step).Tools), plan.ToolWebSearch)
}

// cleanTask returns the task that a web agent may have. Once an agent has begun on the documents, the planner
// has seen them, and so only a task that it wrote before then stands. It reports false if there is none.
func (r *researcher) cleanTask(d *preset.Draft, step plan.Step) (task string, ok bool) {
	task = r.taskOf(step)
	sawDocuments := slices.ContainsFunc(d.Current.Steps, func(s plan.Step) bool { return d.Status[s.ID] != "" && !r.usesWeb(s) })
	if d.Task == "" || !sawDocuments || !r.usesWeb(step) {
		return task, true
	}
	earlier := slices.DeleteFunc(slices.Clone(d.Current.Steps), func(s plan.Step) bool { return !r.usesWeb(s) })
	if slices.ContainsFunc(earlier, func(s plan.Step) bool { return r.taskOf(s) == task }) {
		return task, true
	}
	if i := slices.IndexFunc(earlier, func(s plan.Step) bool { return s.ID == step.ID }); i >= 0 {
		return r.taskOf(earlier[i]), true
	}
	return task, false
}
