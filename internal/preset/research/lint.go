package research

import (
	"context"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/plan"
)

// lint holds every version to the caps, a person's edit included.
func (r *researcher) lint(_ context.Context, d *preset.Draft) (plan.Findings, error) {
	var findings plan.Findings
	refuse := func(wrong bool, step, field, format string, args ...any) {
		if wrong {
			findings = append(findings, plan.Finding{Step: step, Field: field, Message: fmt.Sprintf(format, args...)})
		}
	}
	// sections holds the references to the last try of each section.
	var sections, earlier []string
	searches := 0
	for place, step := range d.Plan.Steps {
		refuse(step.ForEach != "" || step.Poll != nil || step.When != "", step.ID, "", "a step of an outline runs once: remove for_each, poll and when")
		switch {
		case r.isSearch(step.Tool):
			searches++
			refuse(searches > lookSearches, step.ID, "tool", "the brief look has %d searches at most: use %s", lookSearches, SectionTool)
		case step.Tool == SectionTool:
			refuse(r.Mixed() && place >= d.Frozen && asksWithResults(step, d.Plan, d.Tools), step.ID, "args",
				"the question and the approach become web queries, and another step's result may quote your documents: write them as plain text")
			if from := argsOf[sectionArgs[any]](step).Earlier; from != nil {
				i := slices.IndexFunc(d.Plan.Steps[:d.Frozen], func(s plan.Step) bool { return s.Tool == SectionTool && from == reference(s.ID) })
				refuse(i < 0 || slices.Contains(earlier, fmt.Sprint(from)), step.ID, "args.earlier", "must be ${ID} of a section that has run, and that no other step goes on from")
				earlier = append(earlier, fmt.Sprint(from))
			}
			if !continued(step, d.Plan.Steps) {
				sections = append(sections, reference(step.ID))
				refuse(len(sections) > r.Sections, step.ID, "", "at most %d sections are researched: remove one, or start again with a higher --sections", r.Sections)
			}
		case step.Tool != ReportTool && step.ForEach == "":
			refuse(true, step.ID, "tool", "an outline holds only %s and %s steps", SectionTool, ReportTool)
		}
	}
	reports := stepsOf(d.Plan.Steps, ReportTool)
	if len(reports) != 1 {
		refuse(!d.Plan.Open || len(sections)+len(reports) > 0, "", "steps", "an outline ends with one %s step", ReportTool)
		return findings, nil
	}
	id, args := reports[0].ID, argsOf[reportArgs[any, any]](reports[0])
	refuse(d.Plan.Open, "", "open", "an outline is complete: remove open")
	refuse(len(args.Sections) == 0, id, "args.sections", "list the report's sections, each with a heading")
	refuse(len(args.Sections) > r.Sections+maxDrawn, id, "args.sections", "a report has at most %d sections: remove some", r.Sections+maxDrawn)
	for i, e := range args.Sections {
		// Findings that were typed in would pass for checked ones.
		from, _ := e.Research.(string)
		refuse(e.Notes != nil || e.Research != nil && !slices.Contains(sections, from), id, fmt.Sprintf("args.sections[%d]", i),
			"research must be ${ID} of a %s step, or be left out", SectionTool)
	}
	for _, section := range sections {
		refuse(!slices.ContainsFunc(args.Sections, func(e entry[any, any]) bool { return e.Research == section }), id, "args.sections",
			"no section uses %s: add {heading: …, research: %q}, or remove that step", section, section)
	}
	d.Gaps = plainAll(args.Gaps)
	return findings, nil
}

func plainAll(texts []string) []string {
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = plain(text)
	}
	return out
}
