package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func sized(small, full int) int {
	if rig.Full() {
		return full
	}
	return small
}

func setUpLarge(t *testing.T, o rig.Options) *rig.Rig {
	t.Helper()
	o.TaskTimeout = 2 * time.Minute
	// It runs alone, as it would starve the tests that share its server.
	return rig.New(t, o)
}

func wantSmallHistories(t *testing.T, run *rig.Run, leastExecutions int) {
	t.Helper()
	histories := run.Histories()
	if len(histories) < leastExecutions {
		t.Errorf("the run took %d executions, want %d or more", len(histories), leastExecutions)
	}
	for _, h := range histories {
		// These are the sizes at which Temporal begins to warn.
		if len(h.Events) > 10<<10 || h.Size() > 10<<20 {
			t.Errorf("a history has %d events and %d bytes", len(h.Events), h.Size())
		}
	}
}

func wantPromptsWithin(t *testing.T, r *rig.Rig, tokens int) {
	t.Helper()
	for _, q := range r.Requests("") {
		if size := len(q.Text())/3 + q.MaxTokens; size > tokens {
			t.Errorf("a prompt to %s takes about %d tokens with its reply, and the window is %d", q.Task, size, tokens)
		}
	}
}

func TestAResultOfFiveMegabytesTravelsByReference(t *testing.T) {
	r := setUpLarge(t, rig.Options{
		Tools:  rig.Tools{"price": rig.Read(wordy(5 << 20)), "charge": rig.Write(ok)},
		Config: "models: {default: {context_window: 16000}}",
		Model: rig.Script{"plan": {rig.Plan(`
			steps:
			- {id: cost, tool: price, expect: result.amount == 40}
			- {id: pay, tool: charge, args: {amount: "${cost.amount}", terms: "${cost.text}"}, require: cost.amount > 0}`)}}.Model(),
	})
	run := r.Auto("Charge.")
	s := run.End(workflows.Completed)
	if ref := rig.Step(s, "cost").ResultRef; ref == nil || ref.Blob == "" || ref.Bytes < 5_000_000 {
		t.Errorf("the result's reference is %v", ref)
	}
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "40")
	wantEqual(t, "that the whole text arrived", len(args(r.Calls("charge"), "terms")) > 5_000_000, true)
	wantText(t, "the review", r.WantRequests("review", 1)[0].Text(), "shortened", `"amount":40`)
	wantPromptsWithin(t, r, 16000)
	wantSmallHistories(t, run, 1)
}

func TestManyLargeResultsStayWithinThePromptAndTheHistory(t *testing.T) {
	t.Parallel()
	// Results of 30 KB stay in the history, and so fill it; larger ones do not.
	for name, c := range map[string]struct{ count, size, executions int }{
		"by reference": {sized(20, 200), 300 << 10, 1},
		"inline":       {200, 30 << 10, 2},
	} {
		t.Run(name, func(t *testing.T) {
			text := wordy(c.size)
			r := setUpLarge(t, rig.Options{
				Tools: rig.Tools{"list": rig.Read(numbers(c.count)), "charge": rig.Write(), "page": rig.Read().Does(func(call *rig.Call) rig.Reply {
					return rig.OK(`{"n": ` + call.Arg("n") + `, ` + text[1:])
				})},
				Config: "models: {default: {context_window: 16000}}\nlimits: {max_tool_calls: 300}",
				Model: rig.Script{"plan": {rig.Plan(fmt.Sprintf(`
					steps:
					- {id: all, tool: list}
					- {id: pages, for_each: all.items, max_items: 200, tool: page, args: {n: "${item}"}}
					- {id: pay, tool: charge, args: {ends: "${pages[1].n} ${pages[%d].n} ${size(pages)}"}}`, c.count-1))}}.Model(),
			})
			run := r.Auto("Read it all.")
			s := run.End(workflows.Completed)
			wantEqual(t, "the references", args(r.Calls("charge"), "ends"), fmt.Sprint(1, c.count-1, c.count))
			r.WantCalls("page", c.count)
			r.WantRequests("review", 1)
			wantPromptsWithin(t, r, 16000)
			wantSmallHistories(t, run, c.executions)
			wantBounded(t, s)
		})
	}
}

func wantBounded(t *testing.T, s workflows.Status) {
	t.Helper()
	data, err := json.Marshal(s)
	must(t, err)
	if len(data) > 512<<10 {
		t.Errorf("the status is %d bytes", len(data))
	}
}

// ballast makes a small run's history fill up as a large run's does.
func ballast() string { return strings.Repeat("x", sized(16<<10, 0)) }

func TestThousandsOfIndependentStepsKeepToMaxParallel(t *testing.T) {
	count, together := sized(300, 3000), rig.NewLatch(t)
	// A stalled server puts the calls in flight in doubt, which only an idempotent write gets over unasked.
	mark := rig.Tool{Writes: true, Idempotent: true}
	r := setUpLarge(t, rig.Options{Config: "limits: {max_parallel: 8}", Tools: rig.Tools{"mark": mark.With("timeout: 5m").Does(func(c *rig.Call) rig.Reply {
		together.Wait()
		return rig.OK(`{"n": ` + c.Arg("n") + `, "ballast": "` + ballast() + `"}`)
	})}})
	text := "steps:\n"
	for i := range count {
		text += fmt.Sprintf("- {id: s%d, tool: mark, args: {n: %[1]d}, independent: true}\n", i)
	}
	run := r.Apply(text)
	together.Reached(8)
	together.Open()
	s := run.End(workflows.Completed)
	wantEqual(t, "the most calls at once", r.Peak(), 8)
	r.WantEffects("mark", count)
	seen := map[string]bool{}
	for _, c := range r.Effects("mark") {
		seen[c.Arg("n")] = true
	}
	wantEqual(t, "the distinct effects", len(seen), count)
	wantSmallHistories(t, run, 2)

	wantBounded(t, s)
	wantEqual(t, "the steps in all", s.StepsTotal, count)
	for next := 0; next < count; {
		var page workflows.Status
		run.Query(&page, workflows.QueryStatus, workflows.Page{Offset: next})
		if len(page.Steps) == 0 || len(page.Steps) == count {
			t.Fatalf("the page at %d has %d steps", next, len(page.Steps))
		}
		wantBounded(t, page)
		for _, step := range page.Steps {
			wantEqual(t, "a paged step", step.ID+" "+string(step.Status), fmt.Sprintf("s%d done", next))
			next++
		}
	}
}

func TestAVeryLongChainCompletes(t *testing.T) {
	count := sized(150, 10_000)
	r := setUpLarge(t, rig.Options{Tools: rig.Tools{"next": rig.Read().Does(func(c *rig.Call) rig.Reply {
		return rig.OK(`{"n": ` + c.Arg("n") + `, "ballast": "` + strings.Repeat("x", sized(30<<10, 0)) + `"}`)
	})}})
	var text strings.Builder
	fmt.Fprintf(&text, "answer: \"${s1.n} to ${s%d.n}\"\nsteps:\n- {id: s1, tool: next, args: {n: 1}}\n", count)
	for i := 2; i <= count; i++ {
		fmt.Fprintf(&text, "- {id: s%d, tool: next, args: {n: \"${s%d.n + 1}\"}}\n", i, i-1)
	}
	run := r.Apply(text.String())
	s := run.End(workflows.Completed)
	wantEqual(t, "the answer", s.Answer, fmt.Sprintf("1 to %d", count))
	r.WantCalls("next", count)
	wantEqual(t, "the most calls at once", r.Peak(), 1)
	wantSmallHistories(t, run, 2)
	wantBounded(t, s)
}

func TestTheStatusStaysBoundedWhenManyStepsFailAtLength(t *testing.T) {
	r := setUpLarge(t, rig.Options{Tools: rig.Tools{
		"list": rig.Read(numbers(120)),
		"bad":  rig.Read().Replies(rig.Reply{Status: http.StatusBadRequest, Body: strings.Repeat("<no> ", 100_000)}),
	}})
	s := r.Apply(`steps: [{id: all, tool: list}, {id: each, for_each: all.items, max_items: 120, tool: bad, args: {n: "${item}"}}]`).End(workflows.Partial)
	wantBounded(t, s)
}
