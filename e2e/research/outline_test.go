package research_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

// bare is the input that the Temporal CLI would send, with no options.
func bare(more string) any {
	return rig.Raw(fmt.Sprintf(`{"goal": %q, "preset": "research"%s}`, question, more))
}

func TestOnlyTheLookRunsBeforeTheOutlineIsApproved(t *testing.T) {
	for explore, more := range map[int]string{2: "", 1: `, "limits": {"explore": 1}`, 0: `, "limits": {"explore": 0}`} {
		t.Run(fmt.Sprint(explore, " searches"), func(t *testing.T) {
			w := crossings()
			r := start(t, w, nil)
			run := r.Start(bare(more))
			gate := run.Await("a gate", func(s workflows.Status) bool { return s.Gate != nil })
			if rig.Step(gate, "s1_bridge").Tool != research.SectionTool {
				t.Fatalf("the gate is not on the outline: %s", rig.Show(gate))
			}
			wantSearches(t, w, "", explore)
			run.Approve(gate.Version)
			wantText(t, run.End(workflows.Completed).Answer, "# Crossings", "Sections covered: 2 of 2")
		})
	}
}

func TestAnEditedOutlineIsHeldToTheCaps(t *testing.T) {
	w := crossings()
	r := start(t, w, nil)
	run := r.Start(bare(`, "options": {"sections": 2}`))
	run.Gate(2)
	edit := func(steps, sections string) error {
		return run.Update(workflows.SignalEdit, workflows.Edit{Version: 2, By: "ops", Plan: rig.Text(fmt.Sprintf(`
			steps:
			- {id: t, tool: research_section, args: {question: "How long is the tunnel?"}}
			%s
			- {id: report, tool: write_report, args: {title: Edited, question: Why, sections: [{heading: Below, research: "${t}"}, %s]}}
			answer: ${report.markdown}`, steps, sections))})
	}
	step := func(id, more string) string {
		return fmt.Sprintf("- {id: %s, tool: research_section, args: {question: x%s}}\n", id, more)
	}
	for want, err := range map[string]error{
		"at most 2 sections":        edit(step("a", "")+step("b", ""), `{heading: A, research: "${a}"}, {heading: B, research: "${b}"}`),
		"no section uses ${a}":      edit(step("a", ""), ""),
		"the brief look has 2":      edit("- {id: more, tool: web_search, args: {query: x}}", ""),
		"runs once":                 edit(`- {id: a, tool: research_section, for_each: "[1, 2]", max_items: 2, args: {question: x}}`, ""),
		"a section that has run":    edit(step("a", ", earlier: {covered: true}"), `{heading: A, research: "${a}"}`),
		"research must be ${ID} of": edit("", "{heading: A, research: {findings: [{quote: typed in}]}}"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	if err := edit("", "{heading: So what}"); err != nil {
		t.Fatal(err)
	}
	run.Approve(3)
	wantText(t, run.End(workflows.Completed).Answer, "# Edited", "## Below", "## So what", "3 kilometres")
	wantSearches(t, w, "bridge length", 0)
}

func TestFeedbackGetsANewOutline(t *testing.T) {
	r := start(t, crossings(), script{"replan": func(scripted.Request) any { return outline(section("tunnel")) }})
	run := r.Start(bare(""))
	run.Gate(2)
	run.Signal(workflows.SignalReject, workflows.Reject{Version: 2, By: "ops", Feedback: "Only the tunnel."})
	run.Approve(3)
	wantNone(t, run.End(workflows.Completed).Answer, "420 metres")
	wantText(t, r.WantRequests("replan", 1)[0].Text(), "Only the tunnel.", "- The bridge: How long is the bridge?")
}

func TestWhatTheOutlineCannotDoIsAGap(t *testing.T) {
	r := start(t, crossings(), script{"extend": func(q scripted.Request) any {
		if !strings.Contains(q.Text(), "was refused") {
			return rig.Say("Here is an outline.")
		}
		return object{"title": "Costs in ${dollars}", "sections": []object{section("bridge"), section("tunnel")}, "unmet": []string{"the ${toll} today"}}
	}})
	run := r.Start(input(research.Options{Sections: 1}))
	s := run.End(workflows.Partial)
	want := "No connected source can answer: the ${toll} today\nLeft out, as the outline is over the cap on sections: How long is the tunnel?"
	if strings.Join(s.Gaps, "\n") != want || strings.Join(run.Version(2).Gaps, "\n") != want {
		t.Errorf("gaps = %q, and at the gate %q", s.Gaps, run.Version(2).Gaps)
	}
	wantText(t, s.Answer, "# Costs in ${dollars}", "- No connected source can answer: the ${toll} today")
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Model: script{}.model, Config: "research: {roots: [/]}"})
	for more, want := range map[string]string{
		``:                                 "there is no source to search",
		`, "options": {"depth": "deep"}`:   "use quick or thorough",
		`, "options": {"rounds": 99}`:      "rounds is 99",
		`, "options": {"round": 1}`:        `unknown field "round"`,
		`, "options": {"docs": "missing"}`: "there is no folder or file",
	} {
		run := r.Start(bare(more))
		run.Unaudited()
		if _, err := run.Result(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", more, err, want)
		}
	}
	r.WantRequests("", 0)
}
