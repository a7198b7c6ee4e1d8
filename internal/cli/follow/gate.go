package follow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/workflows"
)

// Gather returns a version as the terminal shows it, with its gate if it is the one that waits.
func Gather(ctx context.Context, h *hints.Builder, from proposal.Source, load proposal.Loader, status workflows.Status, number int) (view.Proposal, error) {
	proposed, err := proposal.Gather(ctx, from, load, status, number, status.Gate)
	proposed.ListCommand = h.Changes(status.ID)
	return proposed, err
}

// askGate shows the waiting version and asks until it is decided, here or
// somewhere else.
func (f *Follower) askGate(ctx context.Context, status workflows.Status) error {
	version := status.Gate.Version
	proposed, err := Gather(ctx, f.hints, f.conn.Runs, f.project.LoadValue, status, version)
	if err != nil {
		return err
	}
	f.hide()
	f.Progress.shown = version
	f.console.Present(f.console.Style().Proposal(proposed))
	if choice := f.Decider.Choice; choice.Version != version {
		if !choice.Empty() {
			f.console.Note(fmt.Sprintf("Your choice of calls (%s) was for version %d, and does not hold for this one.", strings.Join(choice.Flags(), " "), choice.Version))
		}
		f.Decider.Choice = Choice{Version: version}
	}
	g := gatePrompt{Follower: f, proposed: proposed, hasModel: status.Model != ""}
	open := func(now workflows.Status) bool { return now.Gate != nil && now.Gate.Version == version }
	return f.prompt(ctx, fmt.Sprintf("Version %d is no longer waiting.", version), open, func(asking context.Context) (bool, error) {
		return g.ask(ctx, asking)
	})
}

// A gatePrompt asks for the decision on a version that has been shown.
type gatePrompt struct {
	*Follower
	proposed view.Proposal
	hasModel bool
}

func (g gatePrompt) hasCalls() bool { return g.proposed.Changes.Count+g.proposed.Changes.Unseen > 0 }

// choices returns the answers that this gate takes, and a sentence that explains them.
func (g gatePrompt) choices() (words []string, help string) {
	offer := func(word, meaning string) { words, help = append(words, word), help+word[:1]+" to "+meaning+", " }
	offer("approve", "approve")
	if g.hasCalls() {
		offer("leave calls out", "leave calls out")
	}
	offer("edit", "edit the plan")
	if g.hasModel {
		offer("changes", "ask the model for changes")
	}
	offer("reject", "end the run")
	return append(words, "quit"), "Type " + help + "or q to leave it waiting."
}

// ask reads one answer and acts on it. Reading stops when the context asking ends, and acting when ctx ends. It
// reports whether the gate is settled.
func (g gatePrompt) ask(ctx, asking context.Context) (bool, error) {
	style, gate := g.console.Style(), g.proposed.Gate
	if choice := g.Decider.Choice; !choice.Empty() {
		g.console.Note(choice.note())
	}
	words, help := g.choices()
	answer, err := g.console.Ask(asking, style.Prompt("Run it?", words...))
	if err != nil {
		return false, err
	}
	switch strings.ToLower(answer) {
	case "a", "approve", "y", "yes":
		return true, g.Decider.Approve(ctx, gate)
	case "l", "leave calls out":
		if g.hasCalls() {
			return false, g.askExceptions(asking)
		}
	case "e", "edit":
		changed, err := g.Decider.OpenEditor(ctx, gate, g.proposed.Editable)
		if err != nil && !exit.Is[*runs.Refusal](err) && ctx.Err() == nil {
			err = &runs.Refusal{Reason: err.Error()}
		}
		return changed, err
	case "c", "change", "changes":
		if !g.hasModel {
			break
		}
		feedback, err := g.console.Ask(asking, style.Prompt("What should change?"))
		if err != nil || feedback == "" {
			return false, err
		}
		return true, g.Decider.Reject(ctx, gate, feedback)
	case "r", "reject", "n", "no":
		return true, g.Decider.Reject(ctx, gate, "")
	case "q", "quit":
		return false, errLeft
	}
	g.console.Note(help)
	return false, nil
}

// askExceptions adds to the calls that the approval will leave out. It approves nothing.
func (g gatePrompt) askExceptions(asking context.Context) error {
	choice := g.Decider.Choice
	g.console.Note("Type the ids of calls or of whole loops, with commas between them, or - to leave none out.")
	typed, err := g.console.Ask(asking, g.console.Style().Prompt("Leave out"))
	switch {
	case err != nil || typed == "":
		return err
	case typed == "-":
		choice.Except = nil
	default:
		choice.Except = slices.Concat(choice.Except, SplitIDs(typed))
	}
	if err := choice.Check(g.proposed.Changes); err != nil {
		return &runs.Refusal{Reason: err.Error()}
	}
	g.Decider.Choice = choice
	return nil
}
