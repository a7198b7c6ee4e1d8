// Package follow starts runs, shows them as they go, and takes the decisions of
// the person at the terminal to them.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/cli/localworker"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

type deps struct {
	console *console.Console
	hints   *hints.Builder
	project *project.Project
	conn    *connection.Conn
	worker  *localworker.Worker
}

// A Launcher starts runs, and gives out their followers.
type Launcher struct{ deps }

func NewLauncher(c *console.Console, h *hints.Builder, p *project.Project, conn *connection.Conn, w *localworker.Worker) *Launcher {
	return &Launcher{deps{console: c, hints: h, project: p, conn: conn, worker: w}}
}

func (l *Launcher) Launch(ctx context.Context, s runs.Start, acts *activities.Activities, o flags.Start) error {
	if o.Detach {
		return l.detach(ctx, s, o)
	}
	f, err := l.Begin(ctx, s, acts, o.Follow)
	if err != nil {
		return err
	}
	return f.Finish(ctx)
}

// Begin is Start, once a worker serves the run's queue. acts may be nil.
func (l *Launcher) Begin(ctx context.Context, s runs.Start, acts *activities.Activities, o flags.Follow) (*Follower, error) {
	if err := l.worker.Ensure(ctx, s.Queue, acts); err != nil {
		return nil, err
	}
	return l.Start(ctx, s, o)
}

// Start starts a run, says so, and returns its follower.
func (l *Launcher) Start(ctx context.Context, s runs.Start, o flags.Follow) (*Follower, error) {
	if s.Input.After != "" {
		if _, err := l.conn.Runs.Find(ctx, s.Input.After); errors.Is(err, runs.ErrNotFound) {
			return nil, l.conn.NoSuchRun(s.Input.After)
		} else if err != nil {
			return nil, err
		}
	}
	if s.ID == "" {
		s.ID = l.project.NewRunID(s.Goal)
	} else if s.After == nil {
		l.warnOfReuse(ctx, s.ID)
	}
	if err := l.grant(ctx, s); err != nil {
		return nil, err
	}
	s.Input.By = o.Person()
	e, err := l.Submit(ctx, s)
	switch {
	case errors.Is(err, runs.ErrInUse):
		return nil, exit.Usagef("the run %s is still going: follow it with %s, or choose another --id", view.Quote(s.ID), l.hints.Command("resume", []string{s.ID}))
	case err != nil:
		return nil, err
	case s.Input.Undo != "":
		l.console.Note("Planning the undo of run " + s.ID)
	case s.Input.Resume != "":
		l.console.Note("Resuming run " + s.ID)
	default:
		l.console.Note("Started run " + s.ID)
	}
	f := l.Follower(e, o)
	f.Progress.Resumed, f.Progress.unattended = s.After != nil, s.Input.AutoApprove
	return f, nil
}

// Submit starts a run and prints nothing. The run gets this command's settings, and joins its worker's scope.
func (l *Launcher) Submit(ctx context.Context, s runs.Start) (_ runs.Execution, err error) {
	if s.Input.Settings, err = l.worker.Settings(s.Queue); err != nil {
		return runs.Execution{}, err
	}
	s.Input.By, s.Signer = cmp.Or(s.Input.By, process.User()), process.Signer()
	l.conn.Scope.Add(s.ID)
	return l.conn.Runs.Start(ctx, s)
}

// grant lets the run that is about to start open the paths in its preset's options, on any worker that uses this
// data folder. A cluster's workers use only their configured roots, except for the worker that a demo starts.
func (l *Launcher) grant(ctx context.Context, s runs.Start) error {
	if !l.conn.Embedded() && !l.worker.Running() {
		return nil
	}
	g := access.Grant{Run: s.ID, Preset: s.Input.Preset, Options: s.Input.Options}
	if s.After != nil {
		setup, err := l.conn.Runs.Setup(ctx, *s.After)
		if err != nil {
			return err
		}
		g.Preset, g.Options = setup.Preset.Name, setup.Preset.Options
	}
	if g.Preset == "" {
		return nil
	}
	return g.Record(l.project.Folder())
}

// warnOfReuse speaks up when a new run takes the id of one that stopped short.
func (l *Launcher) warnOfReuse(ctx context.Context, id string) {
	last, err := l.conn.Runs.Find(ctx, id)
	if err != nil || strings.HasPrefix(last.Queue, connection.DemoQueuePrefix) {
		return
	}
	if last.Phase == workflows.Partial || last.Phase == workflows.Canceled || last.Phase == runs.Terminated {
		l.console.Note(fmt.Sprintf("Warning: the last run with the id %s ended %s. This new run starts again from the first step. "+
			"A write that is identical to one from that run waits for a person, even with --yes, but a write with different arguments does not. "+
			"To continue the earlier run without repeating any write, use resume instead.", view.Quote(id), last.Phase))
	}
}

func (l *Launcher) detach(ctx context.Context, s runs.Start, o flags.Start) error {
	if err := l.conn.Connect(ctx); err != nil {
		return err
	}
	f, err := l.Start(ctx, s, o.Follow)
	if err != nil {
		return err
	}
	e := f.Run
	if l.conn.Embedded() {
		l.console.Note("The run makes progress only while serve, or a command that follows the run, is running.")
	} else if ok, err := l.conn.Runs.HasWorker(ctx, s.Queue); err == nil && !ok {
		l.console.Note(fmt.Sprintf("The run is waiting, because %v.", l.worker.NoWorker(s.Queue)))
	}
	l.console.Print(l.console.Style().Hints("Next", l.hints.Hint("follow it", "resume", e.ID), l.hints.Hint("look at it", "show", e.ID)))
	l.worker.Flush(ctx, e.ID)
	if !o.JSON {
		return l.console.Result(view.Text(e.ID) + "\n")
	}
	snapshot, err := l.conn.Runs.Snapshot(ctx, e)
	if err != nil {
		return err
	}
	return l.console.JSON(snapshot.Status)
}

// Draft has a worker make or check a plan, and run none of it.
func (l *Launcher) Draft(ctx context.Context, s runs.Start, o flags.Follow) (view.Proposal, error) {
	s.Input.PlanOnly = true
	f, err := l.Begin(ctx, s, nil, o)
	if err != nil {
		return view.Proposal{}, err
	}
	f.Progress.Quiet = true
	status, err := f.Follow(ctx)
	if err != nil || status.Status != workflows.Completed {
		return view.Proposal{}, f.Report(ctx, status, err)
	}
	l.worker.Flush(ctx, f.Run.ID)
	return proposal.Gather(ctx, l.conn.Runs, l.project.LoadValue, status, status.Version, nil)
}

func (l *Launcher) Follower(e runs.Execution, o flags.Follow) *Follower {
	return &Follower{
		deps: l.deps, Run: e, Interactive: l.console.Interactive(), json: o.JSON,
		Progress: Progress{deps: l.deps, steps: map[string]plan.Status{}},
		Decider:  Decider{deps: l.deps, run: e, by: o.Person()},
	}
}
