package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// NothingChanged is Status.Changed for a run with no write in its ledger.
const NothingChanged = "Nothing was changed."

// AnswerLabel is the heading of an answer, given Status.OwnWords.
func AnswerLabel(ownWords bool) string {
	if ownWords {
		return "Answer, in the model's own words, not based on any tool call"
	}
	return "Answer"
}

// ownWords reports whether the answer rests on no result, and tells of no write.
func (r reporter) ownWords() bool { return r.Answer.Answer != "" && r.Lint.OwnWords && !r.wrote() }

// wrote reports whether a write of this run, or of a child of it, was done.
func (r reporter) wrote() bool {
	if r.Root == "" {
		return r.Shared.Ledger.Count(wire.WriteDone) > 0
	}
	return slices.ContainsFunc(r.steps.All(), func(u *schedule.Unit) bool { return u.IsWrite() && u.Task() != nil && !u.Task().Result.IsZero() })
}

func (r reporter) changed() string {
	if r.Root != "" {
		return "Its writes are recorded in its root run, " + r.Root + "."
	}
	return cmp.Or(r.Shared.Ledger.Summary(r.Archived.Tallies), NothingChanged)
}

// summary is what a later run that follows on from this one is told.
func (r reporter) summary() (*wire.Earlier, error) {
	const maxText, maxValue, maxWrites, maxGoals = 8 << 10, 512, 40, 3
	if r.Setup.Gate == "" {
		return nil, errors.New("the run never started, because its input was rejected")
	}
	writes := r.Shared.Ledger.All()
	e := &wire.Earlier{
		ID: r.id, Goal: clip.To(r.Goal, maxText), Status: string(r.phase()), Answer: clip.To(r.Answer.Answer, maxText),
		Script: clip.To(r.Lint.Script.Text, maxText), Changed: r.changed(), MoreWrites: max(0, len(writes)-maxWrites),
	}
	for _, tally := range r.Archived.Tallies {
		e.MoreWrites += tally.Count
	}
	if r.After != nil {
		e.Before = append(slices.Clone(r.After.Before), r.After.Goal)
		e.Before = e.Before[max(0, len(e.Before)-maxGoals):]
	}
	steps := r.current().Plan.Steps
	e.Tools = plan.ToolsOf(steps...)
	shortened := func(data json.RawMessage, limit int) json.RawMessage {
		if len(data) > limit {
			return encode(clip.To(string(data), limit))
		}
		return data
	}
	// A script that revises another may hold only the rest, so the steps say more.
	if e.Script == "" || r.current().Frozen > 0 {
		e.Script, e.Steps = "", shortened(encode(steps), maxText)
	}
	for _, entry := range writes[:min(len(writes), maxWrites)] {
		e.Writes = append(e.Writes, wire.Entry{
			Step: entry.Step, Tool: entry.Tool, State: entry.State,
			Args: wire.Inline(shortened(entry.Args.JSON, maxValue)), Result: wire.Inline(shortened(entry.Result.JSON, maxValue)),
		})
	}
	return e, nil
}
