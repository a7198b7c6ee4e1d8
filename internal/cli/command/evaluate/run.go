package evaluate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/cli/process"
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
	"go.uber.org/zap"
)

func (o *evalOptions) run(ctx context.Context, path string) (err error) {
	e, err := o.readSuite(ctx, path)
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
	known, err := o.openLessons(ctx, e)
	if err != nil {
		return err
	}
	e.Stamp = fmt.Sprint(programStamp(), known, o.learn)

	whole, _ := filepath.Abs(path) // The file has been read, so its folder is known.
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, whole, o.Project.ConfigFile, o.models, o.cases, o.lessons)))
	if e.Journal, err = eval.OpenJournal(filepath.Join(o.Project.Folder(), "eval", name), e.Config.Keys()); err != nil {
		return err
	}
	finished := false
	o.Cleanup.Add(func() { _ = e.Journal.Close(finished) })
	if err := o.startServer(ctx, e); err != nil {
		return err
	}
	progress := o.showProgress(e)
	report, items, err := e.Run(ctx)
	if err != nil {
		if progress.done > 0 {
			o.Console.Note(fmt.Sprintf("%d of %d are done, and kept. Run the same command again to go on.", progress.done, progress.total))
		}
		return err
	}
	report.Lessons = len(known)
	if baseline != nil {
		report.Baseline = tally.Compare(baseline, report.Results)
	}
	if err := o.writeReport(report, items); err != nil {
		return err
	}
	finished = true
	if baseline == nil && report.Failed > 0 || baseline != nil && len(report.Baseline.Regressions) > 0 {
		return exit.Code(exit.Partial)
	}
	return nil
}

// readSuite checks all that it can before a model is paid.
func (o *evalOptions) readSuite(ctx context.Context, path string) (*eval.Evaluation, error) {
	data, err := readAtMost(path, yamldoc.MaxBytes)
	if err != nil {
		return nil, err
	}
	file, err := suite.Parse(data)
	if err != nil {
		return nil, suiteFaults(path, err)
	}
	e := &eval.Evaluation{Suite: file.Suite, Parallel: o.parallel, Log: o.Console.Log}
	if e.Suite.Cases, err = eval.Select(file.Cases, o.cases); err != nil {
		return nil, exit.Usagef("--case: %w: see %s", err, path)
	}
	if e.Config, err = o.Project.Config(); err != nil {
		return nil, err
	}
	if e.Routes, err = eval.Routes(e.Config, o.models); err != nil {
		return nil, exit.Usage(err)
	}
	if slices.ContainsFunc(file.Cases, func(c suite.Case) bool { return c.Toolset == "" }) {
		if e.Tools, err = eval.ListTools(ctx, e.Config, o.Project.Folder(), o.Console.Log); err != nil {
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
		return nil, exit.Usagef("--baseline %s: %w", path, err)
	}
	var coming []tally.Result
	for _, route := range e.Routes {
		for _, c := range e.Suite.Cases {
			coming = append(coming, tally.Result{Case: c.Name, Route: route.Name})
		}
	}
	if tally.Compare(baseline, coming).Compared == 0 {
		return nil, exit.Usagef("--baseline %s has none of these cases on these models, so nothing could regress: make it with this suite, and with one model or the same --models", path)
	}
	return baseline, nil
}

// checkExport lets a sheet be replaced only if nobody has worked on it.
func checkExport(path string) error {
	if err := outfile.Check(path); err != nil || path == "" {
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
		return exit.Usagef("--export would overwrite %s, which is not a blank sheet: choose another name", path)
	}
	return nil
}

// openLessons opens the stores of lessons, and returns the ids of those that the planner may see.
func (o *evalOptions) openLessons(ctx context.Context, e *eval.Evaluation) (ids []string, err error) {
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
		e.Recall, err = o.Project.OpenBlobs(ctx)
	default:
		info, missing := os.Stat(from)
		if missing != nil || !info.IsDir() {
			return nil, exit.Usagef("--lessons is %q: write on, off, or a folder that --learn has filled", from)
		}
		if other, err := os.Stat(o.learn); err == nil && os.SameFile(info, other) {
			return nil, exit.Usagef("--lessons and --learn name the same folder, so later cases would use lessons from earlier ones: learn in one evaluation, and measure in another")
		}
		e.Recall, err = folder(from)
	}
	if err != nil {
		return nil, err
	}
	if o.learn != "" {
		if err := os.MkdirAll(o.learn, 0o700); err != nil {
			return nil, exit.Usagef("--learn: %w", err)
		}
		if e.Learn, err = folder(o.learn); err != nil {
			return nil, err
		}
		o.Cleanup.Add(func() { _ = e.Learn.Close() })
	}
	if e.Recall == nil {
		return nil, nil
	}
	o.Cleanup.Add(func() { _ = e.Recall.Close() })
	if ids, err = lessons.Open(e.Recall).IDs(ctx); err == nil && len(ids) == 0 {
		o.Console.Note("There are no lessons yet, so the planner sees none.")
	}
	slices.Sort(ids)
	return ids, err
}

// programStamp changes with the program, which holds the prompts.
func programStamp() string {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return process.Version()
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, _ := io.Copy(sum, file) // A read that fails gives another stamp, which is the safe side.
	return fmt.Sprint(size, sum.Sum32())
}

// startServer starts a server of the evaluation's own, so that its runs are in no
// list, inbox or statistic, and on no cluster.
func (o *evalOptions) startServer(ctx context.Context, e *eval.Evaluation) error {
	e.Scratch = e.Journal.Scratch()
	server, err := o.Conn.OpenServer(ctx, connection.ServerOptions{DataDir: e.Scratch, Logger: o.Console.Log, Warn: o.Console.Note})
	if err != nil {
		return err
	}
	o.Cleanup.Add(func() { _ = server.Close() })
	options := server.ClientOptions()
	if o.Console.LogLevel == "" {
		// A worker that stops in mid-call logs an error, which here is no fault.
		options.Logger = logging.SDK(zap.NewNop())
	}
	codec.Install(&options, e.Config.Keys())
	if e.Runs, err = runs.Dial(ctx, options, time.Minute); err == nil {
		o.Cleanup.Add(e.Runs.Close)
	}
	return err
}

func (o *evalOptions) writeReport(report *tally.Report, items []grades.Item) error {
	o.Console.Settle()
	if o.export != "" {
		sample := grades.Sample(items, o.sample)
		sheet, err := grades.Write(sample)
		if err == nil {
			err = outfile.Replace(o.export, sheet)
		}
		if err != nil {
			return fmt.Errorf("save %s: %w\nThe results are kept: run the same command again", o.export, err)
		}
		if len(sample) == 0 {
			o.Console.Note("There is nothing to grade in " + o.export + ": no case has an answer, a report or a rubric.")
		} else {
			o.Console.Note(fmt.Sprintf("Saved %s in %s. Fill in its grade column, then run: %s", view.Count(len(sample), "row"), o.export,
				o.Hints.Command("eval", nil, "--grades "+view.Quote(o.export))))
		}
	}
	return o.Console.Show(o.json, report, reportText(o.Console.ResultStyle(), report))
}
