package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// NothingChanged is Status.Changed for a run with no write in its ledger.
const NothingChanged = "Nothing was changed."

// AnswerLabel is the heading of an answer, given Status.OwnWords.
func AnswerLabel(ownWords bool) string {
	if ownWords {
		return "Answer, in the model's own words, with no call behind it"
	}
	return "Answer"
}

// ownWords reports whether the answer rests on no result, and tells of no write.
func (r *run) ownWords() bool { return r.Answer.Answer != "" && r.Facts.OwnWords && !r.wrote() }

// changed says what the ledger holds, as in "Changed: issue_refund (2 calls), email_customer (1 call)."
func (r *run) changed() string {
	if r.Root != "" {
		return "Its writes are in the ledger of " + r.Root + "."
	}
	var done, doubtful []string
	for _, tally := range r.Shelf.Tallies {
		if calls := slices.Repeat([]string{tally.Tool}, tally.Count); tally.Done {
			done = append(done, calls...)
		} else {
			doubtful = append(doubtful, calls...)
		}
	}
	for _, entry := range r.Desk.Ledger {
		if entry.State == wire.WriteDone {
			done = append(done, entry.Tool)
		} else {
			doubtful = append(doubtful, entry.Tool)
		}
	}
	var sentences []string
	if len(done) > 0 {
		sentences = append(sentences, "Changed: "+countByTool(done)+".")
	}
	if len(doubtful) > 0 {
		sentences = append(sentences, "May have changed: "+countByTool(doubtful)+".")
	}
	return cmp.Or(strings.Join(sentences, " "), NothingChanged)
}

// countByTool counts calls, in the order in which each tool was first called.
func countByTool(calls []string) string {
	const mostTools = 20
	var tools, parts []string
	counts := map[string]int{}
	for _, tool := range calls {
		if counts[tool]++; counts[tool] == 1 {
			tools = append(tools, tool)
		}
	}
	for _, tool := range tools[:min(len(tools), mostTools)] {
		if counts[tool] == 1 {
			parts = append(parts, tool+" (1 call)")
		} else {
			parts = append(parts, fmt.Sprintf("%s (%d calls)", tool, counts[tool]))
		}
	}
	if len(tools) > mostTools {
		parts = append(parts, fmt.Sprintf("and %d more tools", len(tools)-mostTools))
	}
	return strings.Join(parts, ", ")
}

// summary is what a later run that follows on from this one is told.
func (r *run) summary() (*wire.Earlier, error) {
	const maxText, maxValue, maxWrites, maxGoals = 8 << 10, 512, 40, 3
	if r.Setup.Gate == "" {
		return nil, errors.New("it never began, as its input was refused")
	}
	e := &wire.Earlier{
		ID: r.id, Goal: clip.To(r.Goal, maxText), Status: string(r.phase()), Answer: clip.To(r.Answer.Answer, maxText),
		Script: clip.To(r.Facts.Script.Text, maxText), Changed: r.changed(), MoreWrites: max(0, len(r.Desk.Ledger)-maxWrites),
	}
	for _, tally := range r.Shelf.Tallies {
		e.MoreWrites += tally.Count
	}
	if r.After != nil {
		e.Before = append(slices.Clone(r.After.Before), r.After.Goal)
		e.Before = e.Before[max(0, len(e.Before)-maxGoals):]
	}
	steps := r.current().Plan.Steps
	for _, step := range steps {
		for _, call := range append([]plan.Step{step}, step.Steps...) {
			if call.Tool != "" && !slices.Contains(e.Tools, call.Tool) {
				e.Tools = append(e.Tools, call.Tool)
			}
		}
	}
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
	for _, entry := range r.Desk.Ledger[:min(len(r.Desk.Ledger), maxWrites)] {
		e.Writes = append(e.Writes, wire.Entry{
			Step: entry.Step, Tool: entry.Tool, State: entry.State,
			Args: wire.Inline(shortened(entry.Args.JSON, maxValue)), Result: wire.Inline(shortened(entry.Result.JSON, maxValue)),
		})
	}
	return e, nil
}
