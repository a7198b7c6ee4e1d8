package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/eval"
	"github.com/planward/planward/internal/eval/grades"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/lessons"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"go.uber.org/zap"
)

func (a *app) eval(ctx context.Context, path string, o evalOptions) (err error) {
	e, err := a.readSuite(ctx, path, o)
	if err != nil {
		return err
	}
	baseline, err := readBaseline(o.baseline, e)
	if err != nil {
		return err
	}
	if err := checkExport(o.export); err != nil {
		return err
	}
	known, err := a.evalLessons(ctx, e, o)
	if err != nil {
		return err
	}
	e.Stamp = fmt.Sprint(programStamp(), known, o.learn)

	whole, _ := filepath.Abs(path) // The file has been read, so its folder is known.
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, whole, a.configFile, o.models, o.cases, o.lessons)))
	if e.Journal, err = eval.OpenJournal(filepath.Join(a.folder(), "eval", name), e.Config.Keys()); err != nil {
		return err
	}
	finished := false
	a.onClose(func() { _ = e.Journal.Close(finished) })
	if err := a.evalServer(ctx, e); err != nil {
		return err
	}
	progress := a.evalProgress(e)
	report, items, err := e.Run(ctx)
	if err != nil {
		if progress.done > 0 {
			a.console.Note(fmt.Sprintf("%d of %d are done, and kept. Run the same command again to go on.", progress.done, progress.total))
		}
		if _, refused := errors.AsType[*runs.Refusal](err); refused {
			return usageError{err}
		}
		return err
	}
	report.Lessons = len(known)
	if baseline != nil {
		report.Baseline = tally.Compare(baseline, report.Results)
	}
	if err := a.giveEval(report, items, o); err != nil {
		return err
	}
	finished = true
	if baseline == nil && report.Failed > 0 || baseline != nil && len(report.Baseline.Regressions) > 0 {
		return outcome(workflows.Partial)
	}
	return nil
}

// readSuite checks all that it can before a model is paid.
func (a *app) readSuite(ctx context.Context, path string, o evalOptions) (*eval.Evaluation, error) {
	data, err := readAtMost(path, yamldoc.MaxBytes)
	if err != nil {
		return nil, err
	}
	file, err := suite.Parse(data)
	if err != nil {
		return nil, suiteFaults(path, err)
	}
	e := &eval.Evaluation{Suite: file.Suite, Parallel: o.parallel, Log: a.log}
	if e.Suite.Cases, err = eval.Select(file.Cases, o.cases); err != nil {
		return nil, usagef("--case: %w: see %s", err, path)
	}
	if e.Config, err = config.Load(a.configFile); err != nil {
		return nil, err
	}
	if e.Routes, err = eval.Routes(e.Config, o.models); err != nil {
		return nil, usageError{err}
	}
	if slices.ContainsFunc(file.Cases, func(c suite.Case) bool { return c.Toolset == "" }) {
		if e.Tools, err = eval.ListTools(ctx, e.Config, a.folder(), a.log); err != nil {
			return nil, err
		}
	}
	if err := file.Check(e.Tools.All); err != nil {
		return nil, suiteFaults(path, err)
	}
	return e, nil
}

func readBaseline(path string, e *eval.Evaluation) (*tally.Report, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readAtMost(path, maxEvalFileBytes)
	if err != nil {
		return nil, err
	}
	baseline, err := tally.Parse(data)
	if err != nil {
		return nil, usagef("--baseline %s: %w", path, err)
	}
	var coming []tally.Result
	for _, route := range e.Routes {
		for _, c := range e.Suite.Cases {
			coming = append(coming, tally.Result{Case: c.Name, Route: route.Name})
		}
	}
	if tally.Compare(baseline, coming).Compared == 0 {
		return nil, usagef("--baseline %s has none of these cases on these models, so nothing could regress: make it with this suite, and with one model or the same --models", path)
	}
	return baseline, nil
}

// checkExport lets a sheet be replaced only if nobody has worked on it.
func checkExport(path string) error {
	if err := checkOutput(path); err != nil || path == "" {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	data, err := readAtMost(path, maxEvalFileBytes)
	if err != nil {
		return err
	}
	if items, err := grades.Read(data); err != nil || grades.Agree(items) != nil {
		return usagef("--export would overwrite %s, which is not a blank sheet: choose another name", path)
	}
	return nil
}

// evalLessons opens the stores of lessons, and returns the ids of those that the planner may see.
func (a *app) evalLessons(ctx context.Context, e *eval.Evaluation, o evalOptions) (ids []string, err error) {
	folder := func(path string) (*blob.Store, error) {
		path, _ = filepath.Abs(path) // A relative path does as well.
		return blob.OpenSealed(ctx, path, e.Config.Keys())
	}
	configured := "off"
	if e.Config.Lessons != nil && *e.Config.Lessons {
		configured = "on"
	}
	switch from := cmp.Or(o.lessons, configured); from {
	case "off":
	case "on":
		e.Recall, err = a.openBlobs(ctx)
	default:
		info, missing := os.Stat(from)
		if missing != nil || !info.IsDir() {
			return nil, usagef("--lessons is %q: write on, off, or a folder that --learn has filled", from)
		}
		if other, err := os.Stat(o.learn); err == nil && os.SameFile(info, other) {
			return nil, usagef("--lessons and --learn name one folder, so the cases would teach each other: learn in one evaluation, and measure in another")
		}
		e.Recall, err = folder(from)
	}
	if err != nil {
		return nil, err
	}
	if o.learn != "" {
		if err := os.MkdirAll(o.learn, 0o700); err != nil {
			return nil, usagef("--learn: %w", err)
		}
		if e.Learn, err = folder(o.learn); err != nil {
			return nil, err
		}
		a.onClose(func() { _ = e.Learn.Close() })
	}
	if e.Recall == nil {
		return nil, nil
	}
	a.onClose(func() { _ = e.Recall.Close() })
	if ids, err = lessons.Open(e.Recall).IDs(ctx); err == nil && len(ids) == 0 {
		a.console.Note("There are no lessons yet, so the planner sees none.")
	}
	slices.Sort(ids)
	return ids, err
}

// programStamp changes with the program, which holds the prompts.
func programStamp() string {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return version()
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, _ := io.Copy(sum, file) // A read that fails gives another stamp, which is the safe side.
	return fmt.Sprint(size, sum.Sum32())
}

// evalServer starts a server of the evaluation's own, so that its runs are in no
// list, inbox or statistic, and on no cluster.
func (a *app) evalServer(ctx context.Context, e *eval.Evaluation) error {
	e.Scratch = e.Journal.Scratch()
	server, err := a.openServer(ctx, ServerOptions{DataDir: e.Scratch, Logger: a.log, Warn: a.console.Note})
	if err != nil {
		return err
	}
	a.onClose(func() { _ = server.Close() })
	options := server.ClientOptions()
	if a.logLevel == "" {
		// A worker that stops in mid-call logs an error, which here is no fault.
		options.Logger = logging.SDK(zap.NewNop())
	}
	codec.Install(&options, e.Config.Keys())
	if e.Runs, err = runs.Dial(ctx, options, time.Minute); err == nil {
		a.onClose(e.Runs.Close)
	}
	return err
}

func (a *app) giveEval(report *tally.Report, items []grades.Item, o evalOptions) error {
	a.console.Settle()
	if o.export != "" {
		sample := grades.Sample(items, o.sample)
		sheet, err := grades.Write(sample)
		if err == nil {
			err = replaceFile(o.export, sheet)
		}
		if err != nil {
			return fmt.Errorf("save %s: %w\nThe results are kept: run the same command again", o.export, err)
		}
		if len(sample) == 0 {
			a.console.Note("There is nothing to grade in " + o.export + ": no case has an answer, a report or a rubric.")
		} else {
			a.console.Note(fmt.Sprintf("Saved %s in %s. Fill in its grade column, then run: %s", view.Count(len(sample), "row"), o.export,
				a.command("eval", nil, "--grades "+view.Quote(o.export))))
		}
	}
	if o.json {
		return a.printJSON(report)
	}
	return a.console.Result(reportText(a.console.ResultStyle(), report))
}
