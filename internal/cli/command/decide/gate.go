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

func (o *options) addGateFlags(c *cobra.Command) {
	o.Follow.Add(c)
	flags.AddVersion(c, &o.version, "`number` of the version that you reviewed; the command fails if another is waiting")
}

// atGate calls decide if the version that the user meant is waiting, and then follows the run.
func (o *options) atGate(ctx context.Context, id string, decide func(context.Context, *follow.Follower, workflows.Status) error) error {
	f, status, err := o.attach(ctx, id)
	switch {
	case err != nil:
		return err
	case o.print && o.version == 0:
		return exit.Usagef("--print needs --version, the number of the version that you reviewed: see it with %s", o.Hints.Command("show", []string{id}))
	case status.Gate == nil:
		return exit.Usagef("no version of %s is waiting for approval, as the run is %s: follow it with %s",
			view.Quote(id), status.Status, o.Hints.Command("resume", []string{id}))
	case o.version != 0 && o.version != status.Gate.Version:
		return exit.Usagef("version %d is not waiting, version %d is: read it with %s", o.version, status.Gate.Version, o.Hints.Command("show", []string{id}))
	}
	if err := decide(ctx, f, status); err != nil || o.print {
		return err
	}
	return f.Finish(ctx)
}

func NewApprove(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	var except, include []string
	cmd := &cobra.Command{
		Use:   "approve RUN",
		Short: "Approve the calls that are waiting",
		Long: `Approve the change set of the version that is waiting, then follow the run.

Without --version, approve first shows the waiting version and, on a terminal, asks
you to confirm. Without a terminal, --version is required after the run's first
approval request, because a newer version may have appeared since you last looked.

--except leaves out a call, such as 'refunds[2]', or a whole loop. The call and the
steps that depend on it are skipped, and reported as not done. The call stays out of
later approvals unless you add it back with --include. show --changes lists the ids.

If a rule needs certain approvers, set PLANWARD_TOKEN to your token. The token proves
your name; --by only records a name.`,
		Example: d.Hints.Examples("approve kettle", "approve kettle --version 2 --by ops", "approve cleanup --version 1 --except 'refunds[2],refunds[7]'"),
		RunE: func(c *cobra.Command, args []string) error {
			return o.atGate(c.Context(), args[0], func(ctx context.Context, f *follow.Follower, status workflows.Status) error {
				f.Decider.Choice = follow.Choice{Version: status.Gate.Version, Except: follow.SplitIDs(except...), Include: follow.SplitIDs(include...)}
				return o.approve(ctx, f, status)
			})
		},
	}
	// A slice flag would drop an empty value, as of an unset variable, and so approve every call.
	cmd.Flags().StringArrayVar(&except, "except", nil, "`id` of a call or a loop to leave out; repeat it, or use commas")
	cmd.Flags().StringArrayVar(&include, "include", nil, "`id` of a call that was left out, to add back; it then needs its own approval")
	o.addPrint(cmd)
	o.addGateFlags(cmd)
	return cmd
}

func (o *options) approve(ctx context.Context, f *follow.Follower, status workflows.Status) error {
	gate, choice := status.Gate, f.Decider.Choice
	if err := o.checkChoice(ctx, choice, status); err != nil {
		return err
	}
	if o.print {
		return o.printPayload(f.Decider.Approval(gate), gate.Needs)
	}
	if o.version == 0 {
		if f.Interactive {
			return nil // The follower shows the version, and asks.
		}
		proposed, err := follow.Gather(ctx, o.Hints, o.Conn.Runs, o.Project.LoadValue, status, gate.Version)
		if err != nil {
			return err
		}
		o.Console.Print(o.Console.Style().Proposal(proposed))
		if !gate.First {
			again := append([]string{fmt.Sprint("--version ", gate.Version)}, choice.Flags()...)
			return exit.Usagef("nothing was approved: version %d may have appeared since you last looked, so you must name it with --version\nOnce you have read it: %s",
				gate.Version, o.Hints.Command("approve", []string{f.Run.ID}, again...))
		}
	}
	return f.Decider.Approve(ctx, gate)
}

func (o *options) checkChoice(ctx context.Context, choice follow.Choice, status workflows.Status) error {
	if choice.Empty() {
		return nil
	}
	set, err := proposal.Loader(o.Project.LoadValue).Changes(ctx, status.Changes, status.ChangesRef)
	if err != nil {
		return fmt.Errorf("read the change set: %w", err)
	}
	if err := choice.Check(set); err != nil {
		return exit.Usagef("nothing was approved: %w\nTo list the calls: %s", err, o.Hints.Changes(status.ID))
	}
	return nil
}

func NewReject(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	var feedback string
	cmd := &cobra.Command{
		Use:     "reject RUN",
		Short:   "Reject the version that is waiting",
		Long:    "Reject the version that is waiting. With --feedback, the model revises the plan, and the\nnew version waits for approval. Without --feedback, the run ends.",
		Example: d.Hints.Examples("reject kettle", `reject kettle --version 1 --feedback "Refund it instead."`),
		RunE: func(c *cobra.Command, args []string) error {
			if c.Flags().Changed("feedback") && strings.TrimSpace(feedback) == "" {
				return exit.Usagef("--feedback is empty: say what should change, or leave the flag out to end the run")
			}
			return o.atGate(c.Context(), args[0], func(ctx context.Context, f *follow.Follower, status workflows.Status) error {
				if o.print {
					return o.printPayload(f.Decider.Rejection(status.Gate, feedback), status.Gate.Needs)
				}
				return f.Decider.Reject(ctx, status.Gate, feedback)
			})
		},
	}
	cmd.Flags().StringVar(&feedback, "feedback", "", "`text` that tells the model what to change")
	o.addPrint(cmd)
	o.addGateFlags(cmd)
	return cmd
}

func NewEdit(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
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
			if !o.Console.CanEdit() {
				return exit.Usagef("there is no terminal for an editor: save the plan with %s, change it, and give that file to edit, or to resume --plan if the run has ended",
					o.Hints.Command("show", args, "--plan -o FILE"))
			}
			return o.atGate(c.Context(), args[0], o.edit)
		},
	}
	o.addGateFlags(cmd)
	return cmd
}

func (o *options) editFromFile(ctx context.Context, id, path string) error {
	file, err := planfile.Read(o.Console, path)
	if err != nil {
		return err
	}
	return o.atGate(ctx, id, func(ctx context.Context, f *follow.Follower, status workflows.Status) error {
		return f.Decider.Edit(ctx, status.Gate, file)
	})
}

func (o *options) edit(ctx context.Context, f *follow.Follower, status workflows.Status) error {
	proposed, err := proposal.Gather(ctx, o.Conn.Runs, o.Project.LoadValue, status, status.Gate.Version, status.Gate)
	if err != nil {
		return err
	}
	for {
		_, err = f.Decider.OpenEditor(ctx, status.Gate, proposed.Editable)
		if !f.Interactive || !exit.Is[*runs.Refusal](err) {
			return err
		}
		o.Console.Present(o.Console.Style().Problem(err.Error()))
		if !o.Console.Confirm(ctx, "Open it again?") {
			return exit.Usagef("the edit was not accepted: when it is ready, send it with %s", o.Hints.Command("edit", []string{f.Run.ID, f.Decider.DraftFile}))
		}
	}
}
