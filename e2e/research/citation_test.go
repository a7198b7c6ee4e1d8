package research_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/workflows"
)

func TestAFaultySentenceIsRepairedOnceOrRemoved(t *testing.T) {
	const good, partly, mended = "The bridge is 420 metres long.", "The bridge is long and red.", "It measures 420 metres."
	for name, c := range map[string]struct {
		draft, repair object
		want          report.Checks
		kept          string
	}{
		"a wrong figure, repaired":   {says("It measures 999 metres.", 1), says(mended, 1), report.Checks{Repaired: 1}, mended},
		"a wrong figure twice":       {says("It measures 999 metres.", 1), says("It measures 998 metres.", 1), report.Checks{Removed: 1}, ""},
		"a wrong figure, withdrawn":  {says("It measures 999 metres.", 1), says(""), report.Checks{Removed: 1}, ""},
		"no such finding":            {says(mended, 7), says(mended, 7), report.Checks{Removed: 1}, ""},
		"no such finding, repaired":  {says(mended, 1, 7), says(mended, 1), report.Checks{Repaired: 1}, mended},
		"a citation in the text":     {says("It is long [7].", 1), says(""), report.Checks{Removed: 1}, ""},
		"no citation":                {says(mended), says(mended), report.Checks{Removed: 1}, ""},
		"an invented address":        {says("See https://example.com/made-up for more.", 1), says(""), report.Checks{Removed: 1}, ""},
		"graded unsupported":         {says("The bridge is haunted.", 1), says("The bridge is haunted.", 1), report.Checks{Removed: 1}, ""},
		"graded as partly supported": {says(partly, 1), says(partly, 1), report.Checks{Marked: 1}, partly + " [1] *(only partly supported)*"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, crossings(), script{
				"extend": func(scripted.Request) any { return outline(section("bridge")) },
				"write": func(q scripted.Request) any {
					if isRepair(q) {
						return each(q, c.repair)
					}
					if strings.Contains(q.Text(), "Write: The bridge") {
						return object{"sentences": []object{says(good, 1), c.draft}}
					}
					return nil
				},
				"grade": func(q scripted.Request) any {
					grades := each(q, "supported")
					for word, grade := range map[string]string{"haunted": "unsupported", "and red": "partly"} {
						if strings.Contains(q.Text(), word) {
							grades["s2"] = grade
						}
					}
					return grades
				},
			})
			s := r.Start(input(research.Options{})).End(workflows.Completed)
			got := result(t, r, s).Report
			// The first sentence, the introduction and the conclusion pass.
			if c.want.Passed = 3; got.Checks != c.want {
				t.Errorf("checks = %+v, want %+v", got.Checks, c.want)
			}
			if len(got.Sections[1].Sentences) != 2-c.want.Removed {
				t.Errorf("sentences = %+v", got.Sections[1].Sentences)
			}
			wantText(t, s.Answer, c.kept, "Pass rate: 3 of 4 sentences (75%)")
			wantNone(t, s.Answer, "999 metres", "998 metres", "haunted", "made-up", "[7]")
			r.WantRequests("write", 4)
		})
	}
}

func TestAnInventedQuoteIsDropped(t *testing.T) {
	r := start(t, crossings(), script{"extract": func(q scripted.Request) any {
		reply := diligent(q).(object)
		invented := object{"quote": "It was opened by the queen.", "claim": "The queen opened it.", "confidence": "high"}
		return object{"findings": append(reply["findings"].([]object), invented)}
	}})
	s := r.Start(input(research.Options{})).End(workflows.Completed)
	got := result(t, r, s).Report
	if f := got.Findings[0]; got.Checks.Dropped != 2 || f.Source.Origin != "web" || f.Source.Link() == "" || f.At.IsZero() || f.Confidence != "high" {
		t.Errorf("checks = %+v, finding = %+v", got.Checks, f)
	}
	for _, request := range r.Requests("write") {
		wantNone(t, request.Text(), "queen")
	}
}

func TestTwoFiguresAreBothGiven(t *testing.T) {
	for name, c := range map[string]struct {
		other     string
		conflicts []object
	}{
		"the model sees it": {"From bank to bank it spans 455 metres.", []object{{"a": 1, "b": 2}, {"a": 1, "b": 9}}},
		"only code sees it": {"The Harrow bridge is 455 metres long.", []object{}},
	} {
		t.Run(name, func(t *testing.T) {
			w := crossings()
			w.pages["bridge-b"] = c.other
			r := start(t, w, script{
				"extend": func(scripted.Request) any { return outline(section("bridge")) },
				"assess": func(scripted.Request) any { return object{"conflicts": c.conflicts, "missing": "", "covered": true} },
				// The writer passes over the second source.
				"write": func(scripted.Request) any { return object{"sentences": []object{says("It is 420 metres long.", 1)}} },
			})
			wantText(t, r.Start(input(research.Options{})).End(workflows.Completed).Answer,
				"The sources differ:\n\n- bridge-a: “The Harrow bridge is 420 metres long.” [1]\n- bridge-b: “"+c.other+"” [2]\n",
				w.url+"/page/bridge-a", w.url+"/page/bridge-b")
		})
	}
}

func TestAModelThatCannotWriteOrGradeIsAGap(t *testing.T) {
	for task, want := range map[string][]string{
		"write": {"“The Harrow bridge is 420 metres long.” [1]", "The bridge: It could not be written"},
		"grade": {"*(support not graded)*", "The bridge: Its support could not be graded", "Pass rate: 0 of"},
	} {
		t.Run(task, func(t *testing.T) {
			r := start(t, crossings(), script{task: func(scripted.Request) any { return rig.Say("No.") }})
			wantText(t, r.Start(input(research.Options{})).End(workflows.Partial).Answer, want...)
		})
	}
}

func TestTasksAreRoutedAndTheFrameComesLast(t *testing.T) {
	t.Parallel()
	w := crossings()
	w.serve(t)
	r := rig.New(t, rig.Options{Model: script{}.model, Config: w.config() + `
		models: {small: {base_url: MODEL_URL, name: scripted-small}}
		routing: {version: 1, rules: [{tasks: [extract], model: small}]}`})
	s := r.Start(input(research.Options{})).End(workflows.Completed)
	for _, request := range r.Requests("") {
		if (request.Model == "scripted-small") != (request.Task == "extract") {
			t.Errorf("%s went to %s", request.Task, request.Model)
		}
	}
	for _, request := range r.WantRequests("write", 4)[2:] {
		wantText(t, request.Text(), "The bridge: The Harrow bridge", "The tunnel: The Wend tunnel")
	}
	var headings []string
	for _, section := range result(t, r, s).Report.Sections {
		headings = append(headings, section.Heading)
	}
	if !slices.Equal(headings, []string{"Introduction", "The bridge", "The tunnel", "Conclusion"}) {
		t.Errorf("headings = %q", headings)
	}
}
