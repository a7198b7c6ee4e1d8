package follow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const editHeader = `# Save and close to make this a new version, which then waits for approval.
# Steps that have run may stay as they are; they cannot be changed.
`

// A Decider sends one person's decisions to a run.
type Decider struct {
	deps
	run runs.Execution
	by  string
	// DraftFile holds an edit of version draftOf that the run has not accepted.
	DraftFile string
	draftOf   int
	// Choice goes with the next approval, if that is of its version.
	Choice Choice
	// voted holds the challenges of the gates and questions at which this person has been counted, and others are still needed.
	voted []string
}

// Approval returns the approval of exactly the version that the gate names, signed if there is a token.
func (d *Decider) Approval(gate *workflows.Gate) workflows.Approve {
	approval := workflows.Approve{Version: gate.Version, Digest: gate.Digest, By: d.by, Except: d.Choice.Except, Include: d.Choice.Include}
	return approval.Signed(process.Signer(), gate.Challenge)
}

// Rejection is like Approval. With feedback it has the model revise the plan, and without it ends the run.
func (d *Decider) Rejection(gate *workflows.Gate, feedback string) workflows.Reject {
	return workflows.Reject{Version: gate.Version, By: d.by, Feedback: feedback}.Signed(process.Signer(), gate.Challenge)
}

// vote sends a decision. It prints a note if the token did not prove a name, or if more people must decide.
func (d *Decider) vote(ctx context.Context, signal, challenge string, decision any) (workflows.Accepted, error) {
	got, err := d.conn.Runs.Vote(ctx, d.run.ID, signal, decision)
	if err != nil {
		return got, err
	}
	if process.Signer() != nil && challenge != "" && !got.By.Proven {
		d.console.Note("The worker's config has no key for the token in " + process.TokenVariable + ", so your name is not proven.")
	}
	if len(got.Needs) > 0 {
		d.voted = append(d.voted, challenge)
		d.console.Note(fmt.Sprintf("Recorded the decision of %s. The run still needs another person's decision.", got.By.Name))
	}
	return got, nil
}

// Approve sends the Approval.
func (d *Decider) Approve(ctx context.Context, gate *workflows.Gate) error {
	if err := d.checkNewSettings(gate); err != nil {
		return err
	}
	if !d.Choice.Empty() && d.Choice.Version != gate.Version {
		return exit.Usagef("nothing was approved: the calls were chosen for version %d, and version %d is waiting", d.Choice.Version, gate.Version)
	}
	got, err := d.vote(ctx, workflows.SignalApprove, gate.Challenge, d.Approval(gate))
	if err != nil {
		return err
	}
	if len(got.Needs) == 0 {
		d.console.Note(fmt.Sprintf("Version %d approved by %s.", gate.Version, cmp.Or(got.By.Name, d.by)))
	}
	if !d.Choice.Empty() {
		d.console.Note(d.Choice.note())
	}
	d.Choice = Choice{}
	return nil
}

// checkNewSettings lets a person approve only the settings that they can see, which are this command's own.
func (d *Decider) checkNewSettings(gate *workflows.Gate) error {
	if len(gate.NewSettings) == 0 {
		return nil
	}
	settings, err := d.worker.Settings(d.run.Queue)
	if err != nil || settings == nil {
		return err
	}
	own := slices.Collect(maps.Values(settings))
	if slices.ContainsFunc(gate.NewSettings, func(offered string) bool { return !slices.Contains(own, offered) }) {
		return exit.Usagef("nothing was approved: version %d would use tool settings from a different config or environment than this command has\nTo continue with this command's settings: %s",
			gate.Version, d.hints.Command("resume", []string{d.run.ID}))
	}
	return nil
}

// Reject sends the Rejection.
func (d *Decider) Reject(ctx context.Context, gate *workflows.Gate, feedback string) error {
	_, err := d.vote(ctx, workflows.SignalReject, gate.Challenge, d.Rejection(gate, feedback))
	return err
}

// Answer signs an answer for its question's challenge, and sends it.
func (d *Decider) Answer(ctx context.Context, answer workflows.Answer, challenge string) error {
	_, err := d.vote(ctx, workflows.SignalAnswer, challenge, answer.Signed(process.Signer(), challenge))
	return err
}

func (d *Decider) Edit(ctx context.Context, gate *workflows.Gate, file planfile.File) error {
	payload, err := file.ForWorker()
	if err != nil {
		return err
	}
	edit := workflows.Edit{Version: gate.Version, By: d.by, Plan: payload}
	_, err = d.vote(ctx, workflows.SignalEdit, gate.Challenge, edit.Signed(process.Signer(), gate.Challenge))
	return err
}

// OpenEditor opens the plan, or the last edit that was refused, in the editor and
// sends the result. It reports whether that made a new version.
func (d *Decider) OpenEditor(ctx context.Context, gate *workflows.Gate, current *plan.Plan) (bool, error) {
	original, err := current.YAML()
	if err != nil {
		return false, err
	}
	original = append([]byte(editHeader), original...)
	if d.DraftFile == "" || d.draftOf != gate.Version {
		file, err := os.CreateTemp("", "planward-*.yaml")
		if err != nil {
			return false, err
		}
		_, err = file.Write(original)
		if err := errors.Join(err, file.Close()); err != nil {
			return false, err
		}
		d.DraftFile, d.draftOf = file.Name(), gate.Version
	}
	editorErr := d.console.Edit(d.DraftFile)
	file, err := planfile.Read(d.console, d.DraftFile)
	changed := err != nil || !bytes.Equal(file.Text, original) && len(bytes.TrimSpace(file.Text)) > 0
	if err = errors.Join(editorErr, err); changed && err == nil {
		err = d.Edit(ctx, gate, file)
	}
	if changed && err != nil {
		kept := "\nYour edit is kept in " + d.DraftFile
		if exit.Is[*runs.Refusal](err) || exit.Is[exit.FileError](err) {
			return false, &runs.Refusal{Reason: err.Error() + kept}
		}
		return false, fmt.Errorf("%w%s", err, kept)
	}
	_ = os.Remove(d.DraftFile)
	d.DraftFile = ""
	if !changed && err == nil {
		d.console.Note("Nothing was changed.")
	}
	return changed, err
}
