package gate

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func TestAdmit(t *testing.T) {
	for name, c := range map[string]struct {
		Case
		want Admission
	}{
		"a first plan":                         {Case{HasSteps: true}, Ask},
		"a first plan with no steps":           {Case{}, AskAtFirstWrite},
		"a first plan, when: writes":           {Case{When: wire.GateWrites, HasSteps: true, HasWrites: true}, AskAtFirstWrite},
		"an edit, by value":                    {Case{When: wire.GateWrites, ByValue: true, HasSteps: true, HasWrites: true, ReachedGate: true, PersonRequired: "edited"}, AskAtFirstWrite},
		"an edit with no write left, by value": {Case{When: wire.GateWrites, ByValue: true, ReachedGate: true, PersonRequired: "edited"}, Ask},
		"reads before the first gate":          {Case{HasSteps: true, Explores: true}, Explore},
		"reads after a gate":                   {Case{HasSteps: true, Explores: true, ReachedGate: true}, Ask},
		"a covered replan":                     {Case{HasSteps: true, ReachedGate: true, Approved: true}, CarryOver},
		"a covered replan, when: always":       {Case{When: wire.GateAlways, HasSteps: true, ReachedGate: true, Approved: true}, Ask},
		"a replan that is not covered":         {Case{HasSteps: true, ReachedGate: true, Approved: true, NoCarryOver: "new write"}, Ask},
		"a person's edit":                      {Case{When: wire.GateWrites, HasSteps: true, Approved: true, PersonRequired: "edited"}, Ask},
		"new settings":                         {Case{HasSteps: true, ReachedGate: true, Approved: true, NewSettings: "moved"}, Ask},
		"only a plan":                          {Case{PlanOnly: true, HasSteps: true, AutoApprove: true}, DoNotRun},
		"only a plan, which must look":         {Case{PlanOnly: true, HasSteps: true, Explores: true}, Explore},
		"only a saved plan, that would too":    {Case{PlanOnly: true, HasSteps: true, Explores: true, Saved: true}, DoNotRun},
	} {
		if got := c.Admit(); got != c.want {
			t.Errorf("%s: got admission %d, want %d", name, got, c.want)
		}
	}
}

func TestWhy(t *testing.T) {
	for _, c := range []struct {
		Case
		want string
	}{
		{Case{}, "no plan has been approved yet"},
		{Case{When: wire.GateWrites}, "the run is about to make its first write"},
		{Case{Undo: true}, "an undo needs its own approval"},
		{Case{Approved: true, NoCarryOver: "new write"}, "new write"},
		{Case{AutoApprove: true, NoCarryOver: "new write"}, ""},
		{Case{AutoApprove: true, NoAutoApproval: "new tool"}, "new tool"},
		{Case{AutoApprove: true, PersonRequired: "edited"}, "edited"},
		{Case{AutoApprove: true, PersonRequired: "edited", NewSettings: "moved"}, "moved"},
	} {
		if got := c.Why(); got != c.want {
			t.Errorf("%+v gave %q, want %q", c.Case, got, c.want)
		}
	}
}

func TestMatch(t *testing.T) {
	// board has had a gate for each digest, of which the last is open.
	board := func(digests ...string) *Board {
		b := new(Board)
		for _, digest := range digests {
			b.Close(func(string) bool { return true })
			b.LastVersion++
			b.Open(Gate{Version: b.LastVersion, Digest: digest})
		}
		return b
	}
	decided, editing, noPlanner := board("a"), board("a"), board("a")
	decided.Gates[0].Decided, editing.Editing, noPlanner.Gates[0].NoFeedback = true, &Editing{}, "no planner"
	for name, c := range map[string]struct {
		board    *Board
		decision Decision
		running  Running
		want     string
	}{
		"by version":                  {board: board("a", "b"), decision: Decision{Version: 2}, want: "gate 2"},
		"by digest":                   {board: board("a", "b"), decision: Decision{Digest: "b"}, want: "gate 2"},
		"unnamed, at the first gate":  {board: board("a"), want: "gate 1"},
		"unnamed, at a later gate":    {board: board("a", "b"), want: "a version is required after the run's first gate"},
		"before any gate":             {board: board(), want: "early: the run has not asked"},
		"a version to come":           {board: board("a"), decision: Decision{Version: 2}, want: "early: there is no version 2"},
		"an old version":              {board: board("a", "b"), decision: Decision{Version: 1}, want: "version 1 is not waiting"},
		"a digest that came twice":    {board: board("a", "a"), decision: Decision{Digest: "a"}, want: "does not identify exactly one"},
		"another version's digest":    {board: board("a", "b"), decision: Decision{Version: 2, Digest: "a"}, want: "the digest does not match version 2"},
		"a second decision":           {board: decided, decision: Decision{Version: 1}, want: "already been approved or rejected"},
		"during an edit":              {board: editing, decision: Decision{Version: 1}, want: "an edit is being checked"},
		"feedback with no planner":    {board: noPlanner, decision: Decision{Kind: Reject, Feedback: "less"}, want: "no planner"},
		"an edit of a running plan":   {board: board(), decision: Decision{Kind: Edit, Version: 3}, running: Running{Version: 3}, want: "gate 3"},
		"an edit beside the planner":  {board: board(), decision: Decision{Kind: Edit, Version: 3}, running: Running{3, true}, want: "the planner is still working"},
		"approving a plan that's run": {board: &Board{LastVersion: 3}, decision: Decision{Kind: Approve, Version: 3}, running: Running{Version: 3}, want: "not waiting"},
	} {
		g, err := c.board.Match(c.decision, c.running)
		got := fmt.Sprint(err)
		if g != nil {
			got = fmt.Sprint("gate ", g.Version)
		}
		if !strings.Contains(got, c.want) || (g == nil) == (err == nil) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCountReads(t *testing.T) {
	tools := plan.Catalog{"get": {Name: "get", Effect: plan.Read}, "put": {Name: "put", Effect: plan.Write}}
	for name, c := range map[string]struct {
		step  plan.Step
		reads int
		ok    bool
	}{
		"a read":   {plan.Step{Tool: "get"}, 1, true},
		"a loop":   {plan.Step{Tool: "get", ForEach: "[1]", MaxItems: 7}, 7, true},
		"a value":  {plan.Step{Value: "1"}, 0, true},
		"a write":  {plan.Step{Tool: "put"}, 0, false},
		"a poll":   {plan.Step{Tool: "get", Poll: &plan.Poll{}}, 0, false},
		"an agent": {plan.Step{Tool: plan.ToolAgent}, 0, false},
	} {
		p := &plan.Plan{Steps: []plan.Step{c.step}}
		if reads, ok := CountReads(p.Steps, plan.Analyze(p, tools), tools); reads != c.reads || ok != c.ok {
			t.Errorf("%s: got %d, %t", name, reads, ok)
		}
	}
}

func TestAnOfferCoversOnlyTheChangeThatWasShown(t *testing.T) {
	settings := wire.Settings{
		Tools:   map[string]string{"refund": "shop.a.b.c", "order": "shop.a.b.c", "mail": "mail.a.b.c"},
		Offered: map[string]string{"refund": "test.a.b.c", "order": "test.a.b.c", "mail": "mail.a.b.d"},
	}
	offer := NewOffer(settings, []plan.Step{{Steps: []plan.Step{{Tool: "refund"}}}}, nil)
	if got := offer.Describe(settings); !strings.HasPrefix(got, "the settings of refund (address) have changed") {
		t.Errorf("it is described as %q", got)
	}
	offer.Accept(&settings)
	if want := map[string]string{"refund": "test.a.b.c", "order": "test.a.b.c", "mail": "mail.a.b.c"}; !maps.Equal(settings.Tools, want) || len(settings.Offered) != 1 {
		t.Errorf("the run now has %+v", settings)
	}
}
