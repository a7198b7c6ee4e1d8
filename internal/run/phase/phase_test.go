package phase

import "testing"

func TestNext(t *testing.T) {
	for name, c := range map[string]struct {
		Situation
		want Phase
	}{
		"nothing is left":                      {Situation{}, Complete},
		"a stop comes before a decision":       {Situation{Stopping: true, Decided: true}, WindDown},
		"a full history starts nothing":        {Situation{HistoryFull: true, StepReady: true}, Wait},
		"a decision":                           {Situation{AtGate: true, Decided: true}, Decide},
		"nothing starts at a gate":             {Situation{AtGate: true, StepReady: true}, AwaitApproval},
		"an outdated offer":                    {Situation{AtGate: true, OfferOutdated: true}, ReopenGate},
		"an outdated offer waits for steps":    {Situation{AtGate: true, OfferOutdated: true, StepRunning: true}, AwaitApproval},
		"nothing starts while planning":        {Situation{Planning: true, StepReady: true}, Plan},
		"the planner waits for an answer":      {Situation{Planning: true, PlannerBlocked: true}, Wait},
		"a replan waits for steps":             {Situation{Failed: true, StepRunning: true}, Execute},
		"a replan waits for a write in doubt":  {Situation{Failed: true, Unsettled: true}, Wait},
		"a replan does not wait for a timer":   {Situation{Failed: true, StepWaiting: true}, Replan},
		"a recheck comes before a replan":      {Situation{Failed: true, RecheckDue: true}, Recheck},
		"a replan comes before an approval":    {Situation{Failed: true, WriteBlocked: true}, Replan},
		"a review comes before an approval":    {Situation{ReviewDue: true, WriteBlocked: true}, Review},
		"no review with no write":              {Situation{ReviewDue: true}, Complete},
		"a review after every step":            {Situation{ReviewDue: true, ReviewEveryStep: true}, Review},
		"a write asks for approval":            {Situation{WriteBlocked: true, StepWaiting: true}, RequestApproval},
		"an open plan waits for its last step": {Situation{Extendable: true, StepWaiting: true}, Wait},
		"an open plan":                         {Situation{Extendable: true}, Extend},
		"a large undo":                         {Situation{UndoGoesOn: true}, UndoNextPart},
	} {
		if got := Next(c.Situation); got != c.want {
			t.Errorf("%s: got phase %d, want %d", name, got, c.want)
		}
	}
}
