package decide

import (
	"context"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// gateOptions are those of the commands that decide a gate.
type gateOptions struct {
	*options
	version int
}

func (o *gateOptions) addFlags(c *cobra.Command) {
	o.Follow.Add(c)
	flags.AddVersion(c, &o.version, "the `number` of the version that you mean; any other is refused")
}

// attachGate is attach for a run at which the version meant is waiting.
func (o *gateOptions) attachGate(ctx context.Context, id string) (*follow.Follower, workflows.Status, error) {
	f, status, err := o.attach(ctx, id)
	switch {
	case err != nil:
	case status.Gate == nil:
		err = exit.Usagef("no version of %s is waiting for approval, as the run is %s: follow it with %s",
			view.Quote(id), status.Status, o.Hints.Command("resume", []string{id}))
	case o.version != 0 && o.version != status.Gate.Version:
		err = exit.Usagef("version %d is not waiting, version %d is: read it with %s", o.version, status.Gate.Version, o.Hints.Command("show", []string{id}))
	}
	return f, status, err
}

func NewApprove(d *command.Deps) *cobra.Command {
	o := &gateOptions{options: &options{Deps: d}}
	cmd := &cobra.Command{
		Use:   "approve RUN",
		Short: "Approve the version that is waiting",
		Long: `Approve the version that is waiting, then follow the run.

Without --version it shows that version first. On a terminal it then asks.
Elsewhere it approves only at the run's first gate: a later version may have
appeared since you last looked, so it needs --version.`,
		Example: d.Hints.Examples("approve kettle", "approve kettle --version 2 --by ops"),
		RunE:    func(c *cobra.Command, args []string) error { return o.approve(c.Context(), args[0]) },
	}
	o.addFlags(cmd)
	return cmd
}

func (o *gateOptions) approve(ctx context.Context, id string) error {
	f, status, err := o.attachGate(ctx, id)
	if err != nil {
		return err
	}
	if o.version == 0 {
		if f.Interactive {
			return f.Finish(ctx)
		}
		proposed, err := proposal.Gather(ctx, o.Conn.Runs, o.Project.LoadValue, status, status.Gate.Version, status.Gate)
		if err != nil {
			return err
		}
		o.Console.Print(o.Console.Style().Proposal(proposed))
		if !status.Gate.First {
			return exit.Usagef("nothing was approved: version %d is not the run's first to wait, so it may have appeared since you last looked\nOnce you have read it: %s",
				status.Gate.Version, o.Hints.Command("approve", []string{id}, fmt.Sprint("--version ", status.Gate.Version)))
		}
	}
	if err := f.Decider.Approve(ctx, status.Gate); err != nil {
		return err
	}
	return f.Finish(ctx)
}

func NewReject(d *command.Deps) *cobra.Command {
	o := &gateOptions{options: &options{Deps: d}}
	var feedback string
	cmd := &cobra.Command{
		Use:     "reject RUN",
		Short:   "Turn down the version that is waiting",
		Long:    "Turn down the version that is waiting. With --feedback the model revises it, and the\nnew version waits in turn. Without, the run ends.",
		Example: d.Hints.Examples("reject kettle", `reject kettle --version 1 --feedback "Refund it instead."`),
		RunE: func(c *cobra.Command, args []string) error {
			if c.Flags().Changed("feedback") && strings.TrimSpace(feedback) == "" {
				return exit.Usagef("--feedback is empty: say what should change, or leave the flag out to end the run")
			}
			f, status, err := o.attachGate(c.Context(), args[0])
			if err == nil {
				err = f.Decider.Reject(c.Context(), status.Gate, feedback)
			}
			if err != nil {
				return err
			}
			return f.Finish(c.Context())
		},
	}
	cmd.Flags().StringVar(&feedback, "feedback", "", "`text` that tells the model what to change")
	o.addFlags(cmd)
	return cmd
}

func NewEdit(d *command.Deps) *cobra.Command {
	o := &gateOptions{options: &options{Deps: d}}
	cmd := &cobra.Command{
		Use:   "edit RUN [FILE]",
		Short: "Replace the waiting version with your own",
		Long: `Replace the waiting version with FILE (- for stdin), or without FILE open it in
$VISUAL or $EDITOR. The edit is linted and becomes a new version, which waits for
approval. An edit that is refused is never thrown away.`,
		Example: d.Hints.Examples("edit kettle", "edit kettle mine.yaml --version 2"),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 2 {
				return o.editFromFile(c.Context(), args[0], args[1])
			}
			return o.edit(c.Context(), args[0])
		},
	}
	o.addFlags(cmd)
	return cmd
}

func (o *gateOptions) editFromFile(ctx context.Context, id, path string) error {
	file, err := planfile.Read(o.Console, path)
	if err != nil {
		return err
	}
	f, status, err := o.attachGate(ctx, id)
	if err == nil {
		err = f.Decider.Edit(ctx, status.Gate, file)
	}
	if err != nil {
		return err
	}
	return f.Finish(ctx)
}

func (o *gateOptions) edit(ctx context.Context, id string) error {
	if !o.Console.CanEdit() {
		return exit.Usagef("there is no terminal for an editor: save the plan with %s, change it, and give that file to edit, or to resume --plan if the run has ended",
			o.Hints.Command("show", []string{id}, "--plan -o FILE"))
	}
	f, status, err := o.attachGate(ctx, id)
	if err != nil {
		return err
	}
	proposed, err := proposal.Gather(ctx, o.Conn.Runs, o.Project.LoadValue, status, status.Gate.Version, status.Gate)
	if err != nil {
		return err
	}
	for {
		_, err = f.Decider.OpenEditor(ctx, status.Gate, proposed.Editable)
		if err == nil {
			return f.Finish(ctx)
		}
		if !f.Interactive || !exit.Is[*runs.Refusal](err) {
			return err
		}
		o.Console.Present(o.Console.Style().Problem(err.Error()))
		if !o.Console.Confirm(ctx, "Open it again?") {
			return exit.Usagef("the edit was not accepted: when it is ready, send it with %s", o.Hints.Command("edit", []string{id, f.Decider.DraftFile}))
		}
	}
}
