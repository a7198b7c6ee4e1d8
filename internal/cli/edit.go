package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

const editHeader = `# Save and close to make this a new version, which then waits for approval.
# Steps that have run may stay as they are; they cannot be changed.
`

func (a *app) editCommand() *cobra.Command {
	var o gateOptions
	command := &cobra.Command{
		Use:   "edit RUN [FILE]",
		Short: "Replace the waiting version with your own",
		Long: `Replace the waiting version with FILE (- for stdin), or without FILE open it in
$VISUAL or $EDITOR. The edit is linted and becomes a new version, which waits for
approval. An edit that is refused is never thrown away.`,
		Example: a.examples("edit kettle", "edit kettle mine.yaml --version 2"),
		Args:    positional,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 2 {
				return a.editFromFile(c.Context(), args[0], args[1], o)
			}
			return a.edit(c.Context(), args[0], o)
		},
	}
	o.add(command)
	return command
}

func (a *app) editFromFile(ctx context.Context, id, path string, o gateOptions) error {
	file, err := a.readPlan(path)
	if err != nil {
		return err
	}
	f, status, err := a.attachGate(ctx, id, o)
	if err == nil {
		err = f.sendEdit(ctx, status.Gate, file)
	}
	if err != nil {
		return err
	}
	return f.finish(ctx)
}

func (a *app) edit(ctx context.Context, id string, o gateOptions) error {
	if !a.console.CanEdit() {
		return usagef("there is no terminal for an editor: save the plan with %s, change it, and give that file to edit, or to resume --plan if the run has ended",
			a.command("show", []string{id}, "--plan -o FILE"))
	}
	f, status, err := a.attachGate(ctx, id, o)
	if err != nil {
		return err
	}
	proposal, err := a.proposal(ctx, a.runs, status, status.Gate.Version, status.Gate)
	if err != nil {
		return err
	}
	for {
		_, err = f.editPlan(ctx, status.Gate, proposal.Editable)
		if err == nil {
			return f.finish(ctx)
		}
		if !f.asks || !is[*runs.Refusal](err) {
			return err
		}
		a.console.Present(a.console.Style().Problem(err.Error()))
		if !a.confirm(ctx, "Open it again?") {
			return usagef("the edit was not accepted: when it is ready, send it with %s", a.command("edit", []string{id, f.draftFile}))
		}
	}
}

// editPlan opens the plan, or the last edit that was refused, in the editor and
// sends the result. It reports whether that made a new version.
func (f *follower) editPlan(ctx context.Context, gate *workflows.Gate, current *plan.Plan) (bool, error) {
	original, err := current.YAML()
	if err != nil {
		return false, err
	}
	original = append([]byte(editHeader), original...)
	if f.draftFile == "" || f.draftOf != gate.Version {
		file, err := os.CreateTemp("", "planward-*.yaml")
		if err != nil {
			return false, err
		}
		_, err = file.Write(original)
		if err := errors.Join(err, file.Close()); err != nil {
			return false, err
		}
		f.draftFile, f.draftOf = file.Name(), gate.Version
	}
	editorErr := f.console.Edit(f.draftFile)
	file, err := f.readPlan(f.draftFile)
	changed := err != nil || !bytes.Equal(file.text, original) && len(bytes.TrimSpace(file.text)) > 0
	if err = errors.Join(editorErr, err); changed && err == nil {
		err = f.sendEdit(ctx, gate, file)
	}
	if changed && err != nil {
		kept := "\nYour edit is kept in " + f.draftFile
		if is[*runs.Refusal](err) || is[fileError](err) {
			return false, &runs.Refusal{Reason: err.Error() + kept}
		}
		return false, fmt.Errorf("%w%s", err, kept)
	}
	_ = os.Remove(f.draftFile)
	f.draftFile = ""
	if !changed && err == nil {
		f.console.Note("Nothing was changed.")
	}
	return changed, err
}

func (f *follower) sendEdit(ctx context.Context, gate *workflows.Gate, file planFile) error {
	_, payload, err := file.forWorker()
	if err != nil {
		return err
	}
	return f.runs.Decide(ctx, f.run.ID, workflows.SignalEdit, workflows.Edit{Version: gate.Version, By: f.person(), Plan: payload})
}
