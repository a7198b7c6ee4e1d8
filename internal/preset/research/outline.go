package research

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// sectionExpect is a section's expect. A section that misses it is replanned.
const sectionExpect = `result.status in ["covered", "thin", "empty"]`

// look is the first version: two searches, so that the outline is written with
// some idea of what the sources hold.
func (r *researcher) look(goal string) *plan.Plan {
	p := &plan.Plan{Goal: goal, Open: true}
	sources, queries := r.public().Sources, []string{fitQuery(goal), fitQuery(goal)}
	if len(sources) == 1 {
		// A long question's later parts would otherwise go unseen.
		words := evidence.Keywords(goal)
		if len(words) > 8 {
			words = words[len(words)/2:]
		}
		queries[1] = cmp.Or(fitQuery(strings.Join(words, " ")), queries[0])
	}
	for i, source := range []search.Source{sources[0], sources[len(sources)-1]} {
		p.Steps = append(p.Steps, plan.Step{
			ID: fmt.Sprint("look_", i+1), Title: "A brief look in " + source.Name, Tool: source.Search,
			Args: plan.Literal(rawjson.MustEncode(search.Query{Query: queries[i], Limit: r.Results})),
		})
	}
	return p
}

// fitLook cuts the brief look to the reads that may run unapproved. Otherwise
// the look would take the run's one approval, and the outline would need none.
func (r *researcher) fitLook(_ context.Context, d *preset.Draft) error {
	if d.Plan.Open && len(d.Current.Steps) == 0 && len(d.Plan.Steps) == lookSearches && d.Task == "" {
		d.Plan.Steps = first(d.Plan.Steps, d.Limits.Explore)
	}
	return nil
}

// An outline is the planner's reply.
type outline struct {
	Title    string `json:"title"`
	Sections []struct {
		Heading  string `json:"heading"`
		Question string `json:"question"`
		Research *bool  `json:"research"`
	} `json:"sections"`
	Unmet []string `json:"unmet"`
}

// compose asks for the outline or, once research has begun, for a new approach
// to the sections that are weak.
func (r *researcher) compose(b planner.Briefing, maxBytes int) (wire.Prompt, error) {
	if slices.ContainsFunc(b.Outcomes, func(o planner.Outcome) bool { return o.Tool == SectionTool || o.Tool == ReportTool }) {
		return r.composeRetry(b, maxBytes)
	}
	it := struct {
		planner.Briefing
		Hits    []search.Result
		Current []entry[string, string]
		Drawn   int
	}{Briefing: b, Drawn: maxDrawn}
	for _, o := range b.Outcomes {
		if !r.public().isSearch(o.Tool) {
			continue
		}
		var found search.Results
		if err := resultOf(o, &found); err != nil {
			return wire.Prompt{}, err
		}
		for _, hit := range first(found.Results, r.Results) {
			hit = search.Result{Title: evidence.Line(hit.Title, 200), Snippet: evidence.Line(hit.Snippet, min(400, r.SourceTokens*evidence.BytesPerToken))}
			if !slices.Contains(it.Hits, hit) {
				it.Hits = append(it.Hits, hit)
			}
		}
	}
	if b.Plan != nil {
		for _, step := range stepsOf(b.Plan.Steps, ReportTool) {
			it.Current = withQuestions(argsOf[plannedReport](step).Sections, b.Plan.Steps)
		}
	}
	section := object(field{"heading", r.text(0.4)}, field{"question", r.text(1)}, field{"research", boolean})
	reply := object(field{"title", r.text(0.4)}, field{"sections", r.list(section, 1, r.Sections+1)}, field{"unmet", r.list(r.text(0.5), 0, 1)})
	return planner.LLM(r.render("outline", it), json.RawMessage(reply), maxBytes)
}

// withQuestions gives each researched section the question of its step.
func withQuestions(entries []entry[string, string], steps []plan.Step) []entry[string, string] {
	for i, e := range entries {
		for _, step := range steps {
			if e.Research == reference(step.ID) {
				entries[i].Question = argsOf[sectionArgs[string]](step).Question
			}
		}
	}
	return entries
}

func resultOf(o planner.Outcome, into any) error {
	if o.Result == nil {
		return nil
	}
	data, err := o.Result()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// parse turns the planner's reply into steps.
func (r *researcher) parse(content string, run preset.Run) (planner.Decision, plan.Findings) {
	if run.Task == wire.TaskReview {
		return planner.Decision{Decision: wire.DecisionKeep}, nil
	}
	if slices.ContainsFunc(run.Current.Steps, func(s plan.Step) bool { return !r.isSearch(s.Tool) && run.Status[s.ID] != "" }) {
		return r.parseRetry(content, run), nil
	}
	var o outline
	data, err := model.ExtractJSON(content)
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	if err != nil {
		return planner.Decision{}, plan.Findings{{Message: "the reply must be one JSON object with title, sections and unmet: " + err.Error()}}
	}
	p := r.planOutline(o, run)
	if p == nil {
		return planner.Decision{}, plan.Findings{{Field: "sections", Message: `give at least one section with a question and "research": true`}}
	}
	return planner.Decision{Decision: wire.DecisionPlan, Reason: "The outline of the report.", Plan: p}, nil
}

// planOutline returns nil if the outline has nothing to research. What is over
// a cap becomes a gap.
func (r *researcher) planOutline(o outline, run preset.Run) *plan.Plan {
	p, drawn := &plan.Plan{}, 0
	args := plannedReport{Title: cmp.Or(literal(o.Title), literal(run.Goal)), Question: literal(run.Goal)}
	for _, need := range first(o.Unmet, 10) {
		if need = literal(need); need != "" {
			args.Gaps = append(args.Gaps, "No connected source can answer: "+need)
		}
	}
	for _, s := range first(o.Sections, 40) {
		e := entry[string, string]{Heading: cmp.Or(literal(s.Heading), literal(s.Question)), Question: cmp.Or(literal(s.Question), literal(s.Heading))}
		switch research := s.Research == nil || *s.Research; {
		case e.Heading == "":
		case !research && drawn < maxDrawn:
			drawn++
			args.Sections = append(args.Sections, e)
		case research && len(p.Steps) < r.Sections:
			step := plan.Step{ID: sectionID(len(args.Sections)+1, e.Heading), Title: plain(e.Heading), Tool: SectionTool}
			// A step that misses its expect with no replan left would hold up the report.
			if run.ReplansLeft > 0 {
				step.Expect = sectionExpect
			}
			step.Args = rawjson.MustEncode(sectionArgs[string]{Question: e.Question, LastTry: step.Expect == ""})
			p.Steps = append(p.Steps, step)
			args.Sections = append(args.Sections, entry[string, string]{Heading: e.Heading, Research: reference(step.ID)})
		default:
			args.Gaps = append(args.Gaps, "Left out, as the outline is over the cap on sections: "+e.Question)
		}
	}
	if len(p.Steps) == 0 {
		return nil
	}
	endWithReport(p, args)
	return p
}
