package research_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestTheCapsBoundTheSearches(t *testing.T) {
	w := &web{pages: map[string]string{}}
	for _, name := range []string{"bridge0", "bridge1", "tunnel0", "tunnel1"} {
		for _, letter := range "abcde" {
			w.pages[fmt.Sprintf("%s-%c", name, letter)] = fmt.Sprintf("Survey %c gives the length of %s. ", letter, name) + strings.Repeat("The water is cold here. ", 600)
		}
	}
	// The model and the service offer more of everything than the caps allow.
	r := start(t, w, script{
		"query": func(q scripted.Request) any {
			topic := topicLine.FindStringSubmatch(q.Text())[1]
			return queries(topic+"0 length", topic+"1 length", topic+" width", topic+" age")
		},
		"assess": func(scripted.Request) any {
			return object{"conflicts": []object{}, "missing": "an official figure", "covered": false}
		},
	})
	run := r.Start(input(research.Options{Sections: 2, Queries: 2, Results: 3, SourceTokens: 800, Rounds: 1}))
	s := run.End(workflows.Partial)
	wantSearches(t, w, "", 6)
	for task, calls := range map[string]int{"extend": 1, "query": 2, "extract": 12, "assess": 2, "write": 4, "grade": 4, "": 25} {
		r.WantRequests(task, calls)
	}
	for _, request := range r.Requests("extract") {
		_, page, _ := strings.Cut(request.Text(), "Title: ")
		if page, _, _ = strings.Cut(page, "</data>"); len(page) > 800*4+40 || len(page) < 2000 {
			t.Errorf("the model saw %d bytes of a page, want about 800 tokens", len(page))
		}
	}
	if most := run.Version(2).Estimate.Greatest; s.Usage.ToolCalls != 18 || most.ToolCalls < 16 || most.ModelCalls < 24 || most.Tokens < s.Usage.Tokens {
		t.Errorf("used %+v, and the estimate's greatest is %+v", s.Usage, most)
	}
	wantText(t, strings.Join(s.Gaps, "\n"), "The bridge: The sourcing is thin, and its rounds are used up. Still missing: an official figure.")
}

func TestEverySearchIsEmpty(t *testing.T) {
	for name, replans := range map[string]int{"with a replan": 1, "with none": 0} {
		t.Run(name, func(t *testing.T) {
			w := &web{}
			r := start(t, w, nil)
			in := input(research.Options{})
			in.Limits.MaxReplans = &replans
			s := r.Start(in).End(workflows.Partial)
			wantText(t, s.Answer, "Nothing was found that answers the question", "## Sources\n\nNone.", "Sections covered: 0 of 2")
			wantText(t, strings.Join(s.Gaps, "\n"), "The bridge: Nothing was found", "The tunnel: Nothing was found")
			r.WantRequests("write", 0)
			wantSearches(t, w, "", 2+4*(1+replans))
		})
	}
}

func TestADrySectionAloneIsReplanned(t *testing.T) {
	w := crossings()
	r := start(t, w, script{"query": func(q scripted.Request) any {
		if strings.Contains(q.Text(), "the tunnel?") && !strings.Contains(q.Text(), "Approach: Try another word.") {
			return queries("underpass length")
		}
		return nil
	}})
	in := input(research.Options{})
	in.AutoApprove = false
	run := r.Start(in)
	run.Approve(2)
	s := run.End(workflows.Completed)
	wantText(t, s.Answer, "420 metres", "3 kilometres")
	wantSearches(t, w, "bridge length", 1)
	wantNone(t, r.WantRequests("replan", 1)[0].Text(), "s1_bridge")
}

func TestAnUnusableReplanStillEndsInAReport(t *testing.T) {
	w := crossings()
	delete(w.pages, "tunnel-a")
	r := start(t, w, script{"replan": func(scripted.Request) any { return rig.Say("I would rather not.") }})
	s := r.Start(input(research.Options{})).End(workflows.Partial)
	wantText(t, s.Answer, "420 metres", "The tunnel: Nothing was found")
}

func TestRoundsStopWhenTheyAddNothing(t *testing.T) {
	w := crossings()
	r := start(t, w, script{"assess": func(scripted.Request) any {
		return object{"conflicts": []object{}, "missing": "its age", "covered": false}
	}})
	s := r.Start(input(research.Options{Rounds: 5})).End(workflows.Partial)
	wantText(t, s.Answer, "The sourcing is thin, and a further round added almost nothing")
	wantSearches(t, w, "bridge length", 2)
	wantText(t, r.WantRequests("query", 4)[3].Text()+r.Requests("query")[2].Text(), "Still missing: its age")
}

func TestSearchIsDownForOneSection(t *testing.T) {
	for name, c := range map[string]struct {
		replans, failures int
		ends              workflows.Phase
	}{
		"for good":                   {1, 1000, workflows.Partial},
		"until the end":              {1, 5, workflows.Completed},
		"until the end, none replan": {0, 5, workflows.Completed},
	} {
		t.Run(name, func(t *testing.T) {
			w := crossings()
			w.before = func(query string, _ *http.Request) int {
				if strings.HasPrefix(query, "tunnel length") && len(w.searches("tunnel length")) <= c.failures {
					return http.StatusServiceUnavailable
				}
				return 0
			}
			r := start(t, w, nil)
			in := input(research.Options{Queries: 1, Rounds: 1})
			in.Limits.MaxReplans = &c.replans
			s := r.Start(in).End(c.ends)
			wantText(t, s.Answer, "420 metres")
			wantSearches(t, w, "bridge length", 1)
			if c.ends == workflows.Completed {
				wantSearches(t, w, "tunnel length", 6)
				wantText(t, s.Answer, "3 kilometres")
				return
			}
			wantSearches(t, w, "tunnel length", 10)
			wantText(t, strings.Join(s.Gaps, "\n"), "The tunnel: Nothing was found", "The search of web for “tunnel length 1” failed", "503")
		})
	}
}

func TestAFailedLookStillGetsAnOutline(t *testing.T) {
	w := crossings()
	w.before = func(query string, _ *http.Request) int {
		if query == question {
			return http.StatusBadRequest
		}
		return 0
	}
	r := start(t, w, nil)
	wantText(t, r.Start(input(research.Options{})).End(workflows.Completed).Answer, "420 metres")
}

func TestALongQueryIsFitted(t *testing.T) {
	long := "bridge"
	for i := 0; len(long) < 600; i++ {
		long += fmt.Sprint(" measurement", i)
	}
	w := crossings()
	r := start(t, w, script{"query": func(q scripted.Request) any {
		if strings.Contains(q.Text(), "the bridge?") {
			return queries(long)
		}
		return nil
	}})
	wantText(t, r.Start(input(research.Options{})).End(workflows.Completed).Answer, "420 metres")
	wantSearches(t, w, "bridge measurement0", 1)
}

func TestAPageThatCannotBeReadIsNamed(t *testing.T) {
	w := crossings()
	w.pages["bridge-gone"] = ""
	r := start(t, w, nil)
	wantText(t, r.Start(input(research.Options{})).End(workflows.Completed).Answer, "Could not be read:", "/page/bridge-gone", "404")
}

func TestAKillRepeatsNoRecordedSearch(t *testing.T) {
	t.Parallel()
	w, latch := crossings(), rig.NewLatch(t)
	w.serve(t)
	var killed atomic.Bool
	r := rig.New(t, rig.Options{Process: true, Config: w.config(), Model: script{"extract": func(q scripted.Request) any {
		if !killed.Load() {
			latch.WaitOr(q.Context)
		}
		return nil
	}}.model})
	run := r.Start(input(research.Options{}))
	// A section extracts only once its searches are recorded.
	latch.Reached(2)
	before := w.searches("")
	r.Kill()
	killed.Store(true)
	r.StartWorker()
	wantText(t, run.End(workflows.Completed).Answer, "420 metres", "3 kilometres")
	if after := w.searches(""); len(before) != 6 || !slices.Equal(before, after) {
		t.Errorf("searches before the kill: %q, and in all: %q", before, after)
	}
	r.WantRequests("query", 2)
}

func TestALowLimitStillEndsInAReport(t *testing.T) {
	r := start(t, crossings(), nil)
	in := input(research.Options{})
	in.Limits.MaxModelCalls = new(8)
	s := r.Start(in).End(workflows.Partial)
	wantText(t, s.Answer, "420 metres", "max\\_model\\_calls")
	if calls := len(r.Requests("")); calls > 8 {
		t.Errorf("%d model calls", calls)
	}
}

func TestResumeGoesOnAndKeepsTheReport(t *testing.T) {
	w := crossings()
	delete(w.pages, "tunnel-a")
	r := start(t, w, nil)
	in := input(research.Options{Rounds: 1})
	in.Limits.MaxModelCalls = new(1)
	run := r.Start(in)
	wantNone(t, run.End(workflows.Partial).Answer, "# Crossings")
	for range 2 {
		run = r.StartAs(run.ID, workflows.Input{Resume: run.RunID(), AutoApprove: true, Limits: plan.LimitSettings{MaxModelCalls: new(100)}})
		s := run.End(workflows.Partial)
		wantText(t, s.Answer, "420 metres")
		wantText(t, strings.Join(s.Gaps, "\n"), "The tunnel: Nothing was found")
		wantSearches(t, w, "", 6)
	}
}
