// Package evaluate has the eval command, which measures the planner on a suite of cases.
package evaluate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/eval"
	"github.com/planward/planward/internal/eval/grades"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// maxEvalFileBytes bounds a baseline or a sheet of grades.
const maxEvalFileBytes = 64 << 20

type evalOptions struct {
	*command.Deps
	models, cases    []string
	baseline, export string
	lessons, learn   string
	sample, parallel int
	json             bool
	from, grades     string
}

func NewEval(d *command.Deps) *cobra.Command {
	o := &evalOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "eval [SUITE]",
		Short: "Measure the planner on a suite of cases",
		Long: `Run a suite's cases, and report how the planner did for each class and model. No
real tool is called: a case either ends with its first plan, or runs against tool
results given in the case. If you interrupt an evaluation, run it again to continue.

The exit code is 3 if a case fails or, with --baseline, only if one regresses.`,
		Example: d.Hints.Examples("eval suite.yaml", "eval suite.yaml --models small,large", "eval suite.yaml --json > before.json",
			"eval suite.yaml --baseline before.json", "eval suite.yaml --export sheet.csv", "eval --grades sheet.csv", "eval --from kettle > suite.yaml"),
		RunE: func(c *cobra.Command, args []string) error {
			if err := o.check(c.LocalNonPersistentFlags(), args); err != nil {
				return err
			}
			switch {
			case o.from != "":
				return o.caseFromRun(c.Context())
			case o.grades != "":
				return o.compareGrades()
			}
			return o.run(c.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.models, "models", nil, "compare these `models` of the config, using each one for all model calls")
	flags.StringArrayVar(&o.cases, "case", nil, "run only the cases with this `name` or class; may be repeated")
	flags.StringVar(&o.baseline, "baseline", "", "`file` of an earlier --json: fail only if a case that passed there fails now")
	flags.IntVar(&o.parallel, "parallel", 1, "how many cases run at once")
	flags.StringVar(&o.lessons, "lessons", "", "the lessons that the planner sees: on, off, or a `folder` from --learn (default as in the config)")
	flags.StringVar(&o.learn, "learn", "", "record the cases' lessons in this `folder`, apart from your own")
	flags.StringVar(&o.export, "export", "", "save a sample of reports and citations in this CSV `file`, for people to grade")
	flags.IntVar(&o.sample, "sample", 25, "how many reports, and how many citations, to export")
	flags.StringVar(&o.grades, "grades", "", "read a graded CSV `file`, and report how far people and the model agree")
	flags.StringVar(&o.from, "from", "", "print a test case built from this `run`")
	flags.BoolVar(&o.json, "json", false, "print the report as JSON")
	return cmd
}

func (o *evalOptions) check(flags *pflag.FlagSet, args []string) (err error) {
	mode, allowed := "", []string(nil)
	if o.from != "" {
		mode, allowed = "--from", []string{"from"}
	} else if o.grades != "" {
		mode, allowed = "--grades", []string{"grades", "json"}
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && mode != "" && !slices.Contains(allowed, f.Name) {
			err = exit.Usagef("%s does not go with --%s: leave one out", mode, f.Name)
		} else if f.Changed && (f.Value.String() == "" || f.Value.String() == "[]") {
			err = exit.Usagef("--%s is empty: give it a value, or leave it out", f.Name)
		}
	})
	switch {
	case err != nil:
		return err
	case mode != "" && len(args) > 0:
		return exit.Usagef("%s takes no suite: leave out %s", mode, view.Quote(args[0]))
	case mode == "" && len(args) == 0:
		return exit.Usagef("SUITE is missing: give a file of cases, or make one of a past run with --from RUN")
	case o.parallel < 1 || o.parallel > 64:
		return exit.Usagef("--parallel is %d: give a number from 1 to 64", o.parallel)
	case o.sample < 1:
		return exit.Usagef("--sample is %d: give 1 or more", o.sample)
	case flags.Changed("sample") && o.export == "":
		return exit.Usagef("--sample goes with --export: name the file to save")
	case o.export == "-":
		return exit.Usagef("--export needs the name of a file, as the report goes to stdout")
	}
	return nil
}

func readAtMost(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, exit.Usagef("there is no file %s: check the path", path)
	} else if err == nil && info.IsDir() {
		return nil, exit.Usagef("%s is a folder: give the path of the file in it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, exit.Usage(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, exit.Usagef("%s is over the limit of %d MiB: split it", path, limit>>20)
	}
	return data, err
}

func suiteFaults(path string, err error) error {
	faults, ok := errors.AsType[yamldoc.Errors](err)
	if !ok {
		return exit.Usagef("%s: %w", path, err)
	}
	var lines []string
	for _, f := range faults {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", path, f.Line, strings.TrimPrefix(f.Path+": "+f.Message, ": ")))
	}
	return exit.Usage(errors.New(strings.Join(lines, "\n")))
}

func (o *evalOptions) caseFromRun(ctx context.Context) error {
	e, err := o.Conn.Find(ctx, o.from)
	if err != nil {
		return err
	}
	snapshot, err := o.Conn.Runs.Snapshot(ctx, e)
	if err != nil {
		return err
	}
	store, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	made, err := eval.FromRun(ctx, eval.Past{
		Execution: e, Snapshot: snapshot, Source: history.FromClient(o.Conn.Runs.Temporal), OwnTools: strings.HasPrefix(e.Queue, connection.DemoQueuePrefix),
		Load: func(v wire.Value) (json.RawMessage, error) { return store.Load(ctx, v) },
	})
	if errors.Is(err, eval.ErrNoCase) {
		return exit.Usage(err)
	} else if err != nil {
		return err
	}
	text, err := made.YAML()
	if err == nil {
		_, err = suite.Parse(text)
	}
	if err != nil {
		return fmt.Errorf("the run does not fit in a suite: %w", err)
	}
	return o.Console.Result(string(text))
}

func (o *evalOptions) compareGrades() error {
	data, err := readAtMost(o.grades, maxEvalFileBytes)
	if err != nil {
		return err
	}
	items, err := grades.Read(data)
	if err != nil {
		return exit.Usagef("%s: %w", o.grades, err)
	}
	agreements := grades.Agree(items)
	if agreements == nil {
		return exit.Usagef("%s holds no grade: fill in its grade column, with one of each row's choices", o.grades)
	}
	return o.Console.Show(o.json, map[string]any{"agreement": agreements}, agreementText(agreements))
}
