package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/planward/planward/internal/text/visible"
)

const evalUsage = `usage: retail eval [flags] FOLDER

Run each task with your model against a fresh shop, and grade it by the final database.
FOLDER holds the data set's db.json and tasks.json.
`

type evalOptions struct {
	data, config, program, keep string
	tasks                       []string
	parallel                    int
}

// evalCommand returns the exit code: 0 if every task was graded, 1 if not, and 2 for bad input.
func evalCommand(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o evalOptions
	flags := pflag.NewFlagSet("retail eval", pflag.ContinueOnError)
	flags.StringSliceVar(&o.tasks, "task", nil, "run only the tasks with these `ids`, such as 0,16,44")
	flags.StringVar(&o.config, "config", "", "the `file` with your models; the default is planward.yaml, or else the environment")
	flags.IntVar(&o.parallel, "parallel", 1, "how many tasks run at once")
	flags.StringVar(&o.keep, "keep", "", "keep the runs in this new `folder`, for planward show")
	flags.StringVar(&o.program, "planward", "planward", "the `program` to measure")
	flags.Usage = func() { fmt.Fprint(stderr, evalUsage, "\n", flags.FlagUsages()) }
	fail := func(code int, err error) int {
		fmt.Fprintln(stderr, "retail:", visible.Lines(err.Error()))
		return code
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
		return fail(2, fmt.Errorf("%w: see retail eval --help", err))
	case flags.NArg() != 1:
		flags.Usage()
		return 2
	case o.parallel < 1:
		return fail(2, errors.New("--parallel must be at least 1"))
	case flags.Changed("task") && len(o.tasks) == 0:
		return fail(2, errors.New("--task is empty: give ids, or leave it out to run all tasks"))
	}
	o.data = flags.Arg(0)
	e, err := prepare(o, stdout)
	if err != nil {
		return fail(2, err)
	}
	if o.keep == "" {
		defer os.RemoveAll(e.runner.folder)
	}
	if err := e.run(ctx, o.parallel); err != nil {
		return fail(1, err)
	}
	return 0
}

type evaluation struct {
	data   string
	tasks  []task
	runner runner
	report *report
}

// prepare finds the faults of the input before any model is paid.
func prepare(o evalOptions, out io.Writer) (*evaluation, error) {
	db, err := load(o.data)
	var tasks []task
	if err == nil {
		tasks, err = loadTasks(o.data)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, dataHint)
	}
	if tasks, err = choose(tasks, o.tasks); err != nil {
		return nil, err
	}
	for _, t := range tasks {
		if err := applyGold(db, t); err != nil {
			return nil, err
		}
	}
	s, err := loadSettings(o.config)
	if err != nil {
		return nil, err
	}
	r := runner{config: s.config, folder: o.keep}
	if r.program, err = exec.LookPath(o.program); err != nil {
		return nil, fmt.Errorf("%w: run go install . in the repository's root, or name the program with --planward", err)
	}
	if r.program, err = filepath.Abs(r.program); err != nil {
		return nil, err
	}
	if o.keep == "" {
		r.folder, err = os.MkdirTemp("", "retail-")
	} else if err = os.Mkdir(o.keep, 0o700); err != nil {
		err = fmt.Errorf("%w: give --keep a new folder inside one that exists", err)
	}
	return &evaluation{o.data, tasks, r, &report{out: out, models: s.models, unpriced: s.unpriced}}, err
}

// run starts no more tasks after an error, and lets those finish that have begun.
func (e *evaluation) run(ctx context.Context, parallel int) error {
	e.report.begin(len(e.tasks))
	var group errgroup.Group
	var stopped atomic.Bool
	group.SetLimit(parallel)
	for _, t := range e.tasks {
		group.Go(func() error {
			if stopped.Load() {
				return nil
			}
			v, err := e.try(ctx, t)
			if err != nil {
				stopped.Store(true)
				return fmt.Errorf("task %s: %w", t.ID, err)
			}
			e.report.add(v)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		e.report.endEarly(e.tasks)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		return err
	}
	e.report.end()
	return nil
}

func (e *evaluation) try(ctx context.Context, t task) (verdict, error) {
	got, errGot := load(e.data)
	want, errWant := load(e.data)
	goal, errGoal := t.goal()
	if err := errors.Join(errGot, errWant, errGoal); err != nil {
		return verdict{}, err
	}
	if err := applyGold(want, t); err != nil {
		return verdict{}, err
	}
	v := verdict{task: t, needsNoChange: len(differences(got, want)) == 0}
	var err error
	if v.run, err = e.runner.run(ctx, "task-"+t.ID, goal, got); err != nil {
		return verdict{}, err
	}
	v.differences = differences(got, want)
	return v, nil
}
