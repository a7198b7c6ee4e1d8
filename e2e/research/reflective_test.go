package research_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func agents(from, to int) scripted.Reply {
	text := "steps:"
	for n := from; n <= to; n++ {
		text += fmt.Sprintf("\n- {id: a%d, title: Part %d, tool: agent, args: {task: Measure the bridge., tools: [web_search]}}", n, n)
	}
	return rig.Plan(text)
}

// reader searches, reads the bridge's page, and gives one true finding, one with
// an invented quote, and one from a page that it never read.
func reader(w *web) func(scripted.Request) any {
	return func(q scripted.Request) any {
		page := w.url + "/page/bridge-a"
		switch len(q.Messages) {
		case 2:
			return rig.Use("web_search", `{"query": "bridge length"}`)
		case 4:
			return rig.Use("web_get", fmt.Sprintf(`{"id": %q}`, page))
		}
		finding := func(id, quote string) object {
			return object{"id": id, "quote": quote, "claim": quote, "confidence": "high"}
		}
		return object{"summary": "420 metres.", "covered": true, "findings": []object{
			finding(page, "The Harrow bridge is 420 metres long."), finding(page, "The bridge is made of glass."),
			finding(w.url+"/page/tunnel-a", w.pages["tunnel-a"]),
		}}
	}
}

func TestReflectiveCitationsAreChecked(t *testing.T) {
	w := crossings()
	w.pages["bridge-a"] += strings.Repeat(" The water is cold here.", 2000)
	r := start(t, w, script{"plan": func(scripted.Request) any { return agents(1, 2) }, "agent": reader(w)})
	s := r.Start(input(research.Options{Reflective: true})).End(workflows.Completed)
	wantText(t, s.Answer, "## Part 1", "## Part 2", "420 metres long. [1]", "not in the source: 4")
	wantNone(t, s.Answer, "glass", "kilometres")
	last := r.WantRequests("agent", 6)[2].Messages
	if size := len(last[len(last)-1].Content); size < 15_000 || size > 4000*4+500 {
		t.Errorf("the agent saw %d bytes of a page, want about 4,000 tokens", size)
	}
	if reviews := len(r.Requests("review")); reviews < 2 {
		t.Errorf("%d reviews, want one after each step", reviews)
	}
}

func TestReflectiveStopsAfterSixSteps(t *testing.T) {
	w := crossings()
	var reviews atomic.Int64
	r := start(t, w, script{
		"agent": reader(w),
		"plan": func(q scripted.Request) any {
			if strings.Contains(q.Text(), "there are 6 agent steps") {
				return agents(1, 5)
			}
			return agents(1, 6)
		},
		// This planner always wants two more.
		"review": func(scripted.Request) any { n := int(reviews.Add(1)); return agents(n+1, n+2) },
	})
	s := r.Start(input(research.Options{Reflective: true})).End(workflows.Partial)
	r.WantRequests("plan", 2)
	wantSearches(t, w, "", 6)
	wantText(t, s.Answer, "## Part 6", "Not researched, as the run stops after 6 steps: Part 7")
}

func TestReflectiveReportsWhenThePlannerGivesUp(t *testing.T) {
	w := crossings()
	r := start(t, w, script{
		"agent": reader(w), "plan": func(scripted.Request) any { return agents(1, 3) },
		"review": func(scripted.Request) any { return rig.Unreachable() },
	})
	wantText(t, r.Start(input(research.Options{Reflective: true})).End(workflows.Partial).Answer, "420 metres", "The planner gave up on the rest")
	wantSearches(t, w, "", 1)
}
