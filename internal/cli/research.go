package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type researchOptions struct {
	runOptions
	preset       research.Options
	output, from string
}

func (a *app) researchCommand() *cobra.Command {
	var o researchOptions
	command := &cobra.Command{
		Use:   "research [QUESTION]",
		Short: "Research a question, and write a report with checked citations",
		Long: `Research a question in your documents and on the web. You approve the outline, its
sections are researched in parallel, and every sentence of the report is checked
against the quotes that it cites.

The report is printed as Markdown, or saved with -o. With --from in place of a
question, it is the report of a run that has ended.`,
		Example: a.examples(`research "What do our contracts say about notice periods?" --docs ./contracts`,
			`research "How do heat pumps cope with frost?" --depth thorough -o report.html`, "research --from heat-pumps-k3xq7 -o report.md"),
		Args: positional,
		RunE: func(c *cobra.Command, args []string) error {
			if err := o.check(c, args); err != nil {
				return err
			}
			if err := a.spareSources(o); err != nil {
				return err
			}
			if o.from != "" {
				return a.earlierReport(c.Context(), o)
			}
			return a.research(c.Context(), args[0], o)
		},
	}
	flags, p := command.Flags(), &o.preset
	flags.StringVar(&p.Docs, "docs", "", "`folder` or file to search, beside the config's sources")
	flags.StringVar(&p.Depth, "depth", "", "`how` far to go: quick (the default) or thorough")
	flags.BoolVar(&p.Reflective, "reflective", false, "research one step at a time, and revise the plan after each")
	flags.StringVarP(&o.output, "output", "o", "", "`file` to save the report in: .md or .html")
	flags.StringVar(&o.from, "from", "", "give the report of this `run`, and start none")
	flags.IntVar(&p.Sections, "sections", 0, "most sections to research (default by depth)")
	flags.IntVar(&p.Rounds, "rounds", 0, "most rounds for a section (default by depth)")
	flags.IntVar(&p.Queries, "queries", 0, "most queries in a round (default by depth)")
	flags.IntVar(&p.Results, "results", 0, "most results to read for a query (default by depth)")
	flags.IntVar(&p.SourceTokens, "source-tokens", 0, "most tokens to read of a page (default by depth)")
	flags.IntVar(&p.Findings, "findings", 0, "most findings from a page (default by depth)")
	flags.IntVar(&p.Sentences, "sentences", 0, "most sentences in a section (default by depth)")
	flags.IntVar(&p.MaxChars, "max-chars", 0, "bound each string of a reply by schema, for a small model")
	o.addYes(command)
	o.addDetach(command)
	o.add(command)
	return command
}

// check refuses what would otherwise fail only after the research was paid for.
func (o researchOptions) check(c *cobra.Command, args []string) (err error) {
	if (o.from == "") == (len(args) == 0) {
		return usagef("give either a QUESTION, or --from RUN for the report of an earlier run")
	}
	c.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		switch {
		case !f.Changed || f.Name == "from" || f.Name == "output" || f.Name == "json":
		case o.from != "":
			err = usagef("--from starts no run, so it does not go with --%s", f.Name)
		case f.Value.Type() == "int" && f.Value.String() == "0":
			err = usagef("--%s is 0: give a higher number, or leave it out", f.Name)
		case f.Name == "review":
			err = usagef("--review does not go with research: for a review after every step, use --reflective")
		}
	})
	if err != nil {
		return err
	}
	if err := o.preset.Check(); err != nil {
		return usageError{err}
	}
	if toStdout(o.output) {
		return nil
	}
	if !slices.Contains([]string{".md", ".markdown", ".html", ".htm"}, strings.ToLower(filepath.Ext(o.output))) {
		return usagef("-o is %q: end the name with .md or .html", o.output)
	}
	if info, err := os.Stat(filepath.Dir(o.output)); err != nil || !info.IsDir() {
		return usagef("-o: there is no folder %s: make it, or choose another", filepath.Dir(o.output))
	}
	return nil
}

func (a *app) research(ctx context.Context, question string, o researchOptions) error {
	if err := a.findSources(&o.preset); err != nil {
		return err
	}
	input, err := a.goalInput(question, o.runOptions)
	if err != nil {
		return err
	}
	input.Preset = research.Name
	if input.Options, err = json.Marshal(o.preset); err != nil {
		return err
	}
	if o.id == "" {
		o.id = a.newRunID(question)
	}
	later := func() {
		file := "report.html"
		if !toStdout(o.output) {
			file = o.output
		}
		a.console.Print(a.console.Style().Hints("When it has ended", view.Hint{
			Purpose: "save the report", Command: a.command("research", nil, "--from", view.Quote(o.id), "-o", view.Quote(file)),
		}))
	}
	start := runs.Start{ID: o.id, Queue: a.queue, Goal: question, Input: input}
	if o.detach {
		if err = a.detach(ctx, start, o.runOptions); err == nil {
			later()
		}
		return err
	}
	if err := a.staff(ctx, a.queue, nil); err != nil {
		return err
	}
	e, err := a.start(ctx, start)
	if err != nil {
		return err
	}
	f := a.follower(e, o.followOptions)
	f.mute = !toStdout(o.output) && !o.json
	status, err := f.follow(ctx)
	ended := f.report(ctx, status, err)
	switch {
	case ctx.Err() != nil || err == nil && !status.Status.Ended():
		later()
	case err == nil && !toStdout(o.output):
		if err := a.giveReport(ctx, status, o.output); errors.Is(err, errNoReport) && ended != nil {
			a.console.Note("No report was written, so " + view.Text(o.output) + " is not saved.")
		} else if err != nil {
			later()
			return err
		}
	}
	return ended
}

// findSources makes --docs absolute. Without a cluster, whose worker has its own
// files and config, it also checks that there is something to search.
func (a *app) findSources(o *research.Options) (err error) {
	if o.Docs != "" {
		if _, err := os.Stat(o.Docs); err != nil && a.cluster == nil {
			return usagef("--docs: %w: give a folder or a file", err)
		}
		if a.cluster == nil && holdsNoFile(o.Docs) {
			return usagef("--docs: the folder %s holds no file: put documents in it, or choose another", o.Docs)
		}
		o.Docs, err = filepath.Abs(o.Docs)
		return err
	}
	if a.cluster != nil {
		return nil
	}
	cfg, err := config.Load(a.configFile)
	if err == nil && len(cfg.Sources) == 0 && cfg.Search == nil {
		return usageError{research.ErrNoSource}
	}
	return err
}

var errNoReport = errors.New("no report")

func (a *app) earlierReport(ctx context.Context, o researchOptions) error {
	past := &histories{app: a, read: map[string]*workflows.Snapshot{}}
	status, err := past.Status(ctx, o.from)
	if err != nil {
		return err
	}
	if !o.json || !toStdout(o.output) {
		err = a.giveReport(ctx, status, o.output)
	}
	if errors.Is(err, errNoReport) && !mayBeResearch(status) {
		return usagef("the run %s is not a research run, so it has no report. See it with %s", view.Quote(o.from), a.command("show", []string{o.from}))
	}
	if errors.Is(err, errNoReport) {
		return usagef("the run %s has no report: it is %s. See it with %s", view.Quote(o.from), status.Status, a.command("show", []string{o.from}))
	}
	if err == nil && o.json {
		err = a.printJSON(status)
	}
	return err
}

// mayBeResearch judges a run without a report by its steps, as a status does not
// name its preset. Research never completes without a report.
func mayBeResearch(status workflows.Status) bool {
	tools := []string{research.SectionTool, research.ReportTool, plan.ToolAgent}
	return status.Status != workflows.Completed && (len(status.Steps) == 0 || slices.ContainsFunc(status.Steps, func(s workflows.StepStatus) bool {
		return slices.Contains(tools, s.Tool) || strings.HasPrefix(s.ID, "look_")
	}))
}

// giveReport prints a run's report, or saves it in the form that the file's name asks for.
func (a *app) giveReport(ctx context.Context, status workflows.Status, path string) (err error) {
	i := slices.IndexFunc(status.Steps, func(s workflows.StepStatus) bool {
		return s.Tool == research.ReportTool && (s.ResultRef != nil || len(s.Result) > 0)
	})
	if i < 0 {
		return errNoReport
	}
	var result report.Result
	if step := status.Steps[i]; step.ResultRef != nil {
		err = a.load(ctx, step.ResultRef, &result)
	} else {
		err = json.Unmarshal(step.Result, &result)
	}
	if err != nil {
		return fmt.Errorf("read the report: %w", err)
	}
	text := result.Markdown
	if toStdout(path) {
		return a.console.Result(view.Lines(text))
	}
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
		if text, err = result.Report.HTML(); err != nil {
			return err
		}
	}
	if err := replaceFile(path, []byte(text)); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	a.console.Note("Saved " + view.Text(path) + ". " + result.Report.Checks.String())
	return nil
}
