package research

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// composeRetry asks how else to search for the sections that missed their expect.
func (r *researcher) composeRetry(b planner.Briefing, maxBytes int) (wire.Prompt, error) {
	type weak struct {
		ID, Question string
		Searches     []searchRecord
		Found        bool
	}
	it := struct {
		planner.Briefing
		Weak []weak
	}{Briefing: b}
	var fields []field
	for _, o := range b.Outcomes {
		if o.Tool != SectionTool || o.Status != plan.Unexpected {
			continue
		}
		var d sectionResult
		if err := resultOf(o, &d); err != nil {
			return wire.Prompt{}, err
		}
		w := weak{ID: o.ID, Question: d.Question, Searches: d.Searches, Found: len(d.Findings) > 0}
		// The approach leads to web queries, and a search of the documents may repeat their words.
		if r.searchesWeb() {
			w.Searches = r.fromWeb(d).Searches
		}
		it.Weak, fields = append(it.Weak, w), append(fields, field{o.ID, r.text(1)})
	}
	return planner.LLM(r.render("retry", it), json.RawMessage(object(fields...)), maxBytes)
}

// parseRetry gives each weak section a last try, and leaves all else as it is.
// It refuses no reply: without a usable approach, the section goes on unguided.
func (r *researcher) parseRetry(content string, run preset.Run) planner.Decision {
	var approaches map[string]string
	if data, err := model.ExtractJSON(content); err == nil {
		_ = json.Unmarshal(data, &approaches)
	}
	p := &plan.Plan{Answer: run.Current.Answer}
	var weak []string
	renamed := map[string]string{}
	for _, step := range run.Current.Steps {
		args := argsOf[sectionArgs[string]](step)
		switch status := run.Status[step.ID]; {
		case step.Tool == SectionTool && status == plan.Unexpected && !continued(step, run.Current.Steps):
			args.Approach, args.Earlier, args.LastTry = literal(approaches[step.ID]), reference(step.ID), true
			again := plan.Step{ID: freeID(step.ID+"_again", run.Current.Steps), Title: step.Title, Tool: SectionTool, Args: rawjson.MustEncode(args)}
			renamed[step.ID], weak, p.Steps = again.ID, append(weak, step.ID), append(p.Steps, again)
		case step.Tool == SectionTool && status == plan.Failed:
			args.LastTry = true
			step.Args, step.Expect = rawjson.MustEncode(args), ""
			weak, p.Steps = append(weak, step.ID), append(p.Steps, step)
		case status == "" || status == plan.Failed && step.Tool == ReportTool:
			if approach := approaches[strings.Trim(args.Earlier, "${}")]; args.Earlier != "" && approach != "" {
				args.Approach = literal(approach)
				step.Args = rawjson.MustEncode(args)
			}
			p.Steps = append(p.Steps, step)
		}
	}
	for i := range p.Steps {
		for old, id := range renamed {
			if p.Steps[i].ID != id {
				p.Steps[i].Args = bytes.ReplaceAll(p.Steps[i].Args, rawjson.MustEncode(reference(old)), rawjson.MustEncode(reference(id)))
			}
		}
	}
	if len(weak) == 0 {
		return planner.Decision{Decision: wire.DecisionPlan, Reason: "The outline stands.", Plan: p}
	}
	return planner.Decision{Decision: wire.DecisionPlan, Reason: "Search again for " + strings.Join(weak, " and ") + " alone.", Plan: p}
}

// continued reports whether another step goes on from this one.
func continued(step plan.Step, steps []plan.Step) bool {
	return slices.ContainsFunc(steps, func(s plan.Step) bool { return argsOf[sectionArgs[string]](s).Earlier == reference(step.ID) })
}
