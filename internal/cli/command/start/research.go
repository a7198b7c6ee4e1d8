package start

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type researchOptions struct {
	*goalOptions
	settings     research.Options
	output, from string
}

func NewResearch(d *command.Deps) *cobra.Command {
	o := &researchOptions{goalOptions: &goalOptions{Deps: d}}
	cmd := &cobra.Command{
		Use:   "research [QUESTION]",
		Short: "Research a question, and write a report with checked citations",
		Long: `Research a question in your documents and on the web. You approve the outline, its
sections are researched in parallel, and every sentence of the report is checked
against the quotes that it cites.

The report is printed as Markdown, or saved with -o. To get the report of a run that
has already ended, give --from RUN instead of a question.`,
		Example: d.Hints.Examples(`research "What do our contracts say about notice periods?" --docs ./contracts`,
			`research "How do heat pumps cope with frost?" --depth thorough -o report.html`, "research --from heat-pumps-k3xq7 -o report.md"),
		RunE: func(c *cobra.Command, args []string) error {
			if err := o.check(c, args); err != nil {
				return err
			}
			if err := o.checkOverwrite(); err != nil {
				return err
			}
			if o.from != "" {
				return o.earlierReport(c.Context())
			}
			return o.run(c.Context(), args[0])
		},
	}
	flags, p := cmd.Flags(), &o.settings
	flags.StringVar(&p.Docs, "docs", "", "`folder` or file to search, beside the config's sources")
	flags.StringVar(&p.Depth, "depth", "", "`how` far to go: quick (the default) or thorough")
	flags.BoolVar(&p.Reflective, "reflective", false, "research one step at a time, and revise the plan after each")
	flags.StringVarP(&o.output, "output", "o", "", "`file` to save the report in: .md or .html")
	flags.StringVar(&o.from, "from", "", "give the report of this `run`, and start none")
	flags.IntVar(&p.Sections, "sections", 0, "maximum sections to research (default by depth)")
	flags.IntVar(&p.Rounds, "rounds", 0, "maximum rounds for a section (default by depth)")
	flags.IntVar(&p.Queries, "queries", 0, "maximum queries in a round (default by depth)")
	flags.IntVar(&p.Results, "results", 0, "maximum results to read for a query (default by depth)")
	flags.IntVar(&p.SourceTokens, "source-tokens", 0, "maximum tokens to read of a page (default by depth)")
	flags.IntVar(&p.Findings, "findings", 0, "maximum findings from a page (default by depth)")
	flags.IntVar(&p.Sentences, "sentences", 0, "maximum sentences in a section (default by depth)")
	flags.IntVar(&p.MaxChars, "max-chars", 0, "maximum length of each string in a model's reply, for small models")
	o.AddYes(cmd)
	o.AddDetach(cmd)
	o.Add(cmd)
	return cmd
}

// check refuses what would otherwise fail only after the research was paid for.
func (o *researchOptions) check(c *cobra.Command, args []string) (err error) {
	if (o.from == "") == (len(args) == 0) {
		return exit.Usagef("give either a QUESTION, or --from RUN for the report of an earlier run")
	}
	c.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		switch {
		case !f.Changed || f.Name == "from" || f.Name == "output" || f.Name == "json":
		case o.from != "":
			err = exit.Usagef("--from starts no run, so it does not go with --%s", f.Name)
		case f.Value.Type() == "int" && f.Value.String() == "0":
			err = exit.Usagef("--%s is 0: give a higher number, or leave it out", f.Name)
		case f.Name == "review":
			err = exit.Usagef("--review does not go with research: for a review after every step, use --reflective")
		}
	})
	if err != nil {
		return err
	}
	if err := o.settings.Check(); err != nil {
		return exit.Usage(err)
	}
	if outfile.IsStdout(o.output) {
		return nil
	}
	if !slices.Contains([]string{".md", ".markdown", ".html", ".htm"}, strings.ToLower(filepath.Ext(o.output))) {
		return exit.Usagef("-o is %q: end the name with .md or .html", o.output)
	}
	if info, err := os.Stat(filepath.Dir(o.output)); err != nil || !info.IsDir() {
		return exit.Usagef("-o: there is no folder %s: make it, or choose another", filepath.Dir(o.output))
	}
	return nil
}

func (o *researchOptions) run(ctx context.Context, question string) error {
	if err := o.findSources(); err != nil {
		return err
	}
	input, err := o.goalInput(question)
	if err != nil {
		return err
	}
	input.Preset = research.Name
	if input.Options, err = json.Marshal(o.settings); err != nil {
		return err
	}
	if o.ID == "" {
		o.ID = o.Project.NewRunID(question)
	}
	later := func() {
		file := "report.html"
		if !outfile.IsStdout(o.output) {
			file = o.output
		}
		o.Console.Print(o.Console.Style().Hints("When it has ended", view.Hint{
			Purpose: "save the report", Command: o.Hints.Command("research", nil, "--from", view.Quote(o.ID), "-o", view.Quote(file)),
		}))
	}
	start := runs.Start{ID: o.ID, Queue: o.Conn.Queue.Name, Goal: question, Input: input}
	if o.Detach {
		if err = o.Launcher.Launch(ctx, start, nil, o.Start); err == nil {
			later()
		}
		return err
	}
	f, err := o.Launcher.Begin(ctx, start, nil, o.Follow)
	if err != nil {
		return err
	}
	f.NoResult = !outfile.IsStdout(o.output) && !o.JSON
	status, err := f.Follow(ctx)
	ended := f.Report(ctx, status, err)
	switch {
	case ctx.Err() != nil || err == nil && !status.Status.Ended():
		later()
	case err == nil && !outfile.IsStdout(o.output):
		if err := o.writeReport(ctx, status); errors.Is(err, errNoReport) && ended != nil {
			o.Console.Note("No report was written, so " + view.Text(o.output) + " is not saved.")
		} else if err != nil {
			later()
			return err
		}
	}
	return ended
}

// findSources makes --docs absolute. Without a cluster, whose worker has its own
// files and config, it also checks that there is something to search.
func (o *researchOptions) findSources() (err error) {
	if s := &o.settings; s.Docs != "" {
		if _, err := os.Stat(s.Docs); err != nil && o.Conn.Embedded() {
			return exit.Usagef("--docs: %w: give a folder or a file", err)
		}
		if o.Conn.Embedded() && holdsNoFile(s.Docs) {
			return exit.Usagef("--docs: the folder %s holds no file: put documents in it, or choose another", s.Docs)
		}
		s.Docs, err = filepath.Abs(s.Docs)
		return err
	}
	if !o.Conn.Embedded() {
		return nil
	}
	cfg, err := o.Project.Config()
	if err == nil && len(cfg.Sources) == 0 && cfg.Search == nil && !slices.ContainsFunc(slices.Collect(maps.Values(cfg.SQL)), config.Database.InResearch) {
		return exit.Usage(research.ErrNoSource)
	}
	return err
}

// checkOverwrite refuses an -o that would replace one of the documents.
func (o *researchOptions) checkOverwrite() error {
	if outfile.IsStdout(o.output) {
		return nil
	}
	if o.settings.Docs != "" && existsIn(o.output, o.settings.Docs) {
		return exit.Usagef("-o would overwrite %s, which is in --docs: choose another name or folder", o.output)
	}
	// An error in the config is reported later, by the code that needs it. --from and a cluster do not need the
	// config.
	if cfg, err := o.Project.Config(); err == nil {
		for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
			if existsIn(o.output, cfg.Sources[name].Path) {
				return exit.Usagef("-o would overwrite %s, which is in the source %s: choose another name or folder", o.output, name)
			}
		}
	}
	return nil
}

// existsIn reports whether a file exists and, with links followed, is root or lies below it.
func existsIn(file, root string) bool {
	rootInfo, err := os.Stat(root)
	if err != nil {
		return false
	}
	if file, err = filepath.Abs(file); err != nil {
		return false
	}
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return false
	}
	for ; ; file = filepath.Dir(file) {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, rootInfo) {
			return true
		}
		if file == filepath.Dir(file) {
			return false
		}
	}
}

// holdsNoFile reports whether a path is a folder with nothing but folders below it.
func holdsNoFile(path string) bool {
	none := true
	_ = fs.WalkDir(os.DirFS(path), ".", func(_ string, entry fs.DirEntry, err error) error {
		if none = err == nil && entry.IsDir(); !none {
			return fs.SkipAll
		}
		return nil
	})
	return none
}

var errNoReport = errors.New("no report")

func (o *researchOptions) earlierReport(ctx context.Context) error {
	status, err := o.Conn.Histories().Status(ctx, o.from)
	if err != nil {
		return err
	}
	if !o.JSON || !outfile.IsStdout(o.output) {
		err = o.writeReport(ctx, status)
	}
	if errors.Is(err, errNoReport) && !mayBeResearch(status) {
		return exit.Usagef("the run %s is not a research run, so it has no report. See it with %s", view.Quote(o.from), o.Hints.Command("show", []string{o.from}))
	}
	if errors.Is(err, errNoReport) {
		return exit.Usagef("the run %s has no report: it is %s. See it with %s", view.Quote(o.from), status.Status, o.Hints.Command("show", []string{o.from}))
	}
	if err == nil && o.JSON {
		err = o.Console.JSON(status)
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

// writeReport prints a run's report, or saves it in the form that the file's name asks for.
func (o *researchOptions) writeReport(ctx context.Context, status workflows.Status) (err error) {
	i := slices.IndexFunc(status.Steps, func(s workflows.StepStatus) bool {
		return s.Tool == research.ReportTool && (s.ResultRef != nil || len(s.Result) > 0)
	})
	if i < 0 {
		return errNoReport
	}
	var result report.Result
	step := status.Steps[i]
	if err := proposal.Loader(o.Project.LoadValue).Decode(ctx, step.Result, step.ResultRef, &result); err != nil {
		return fmt.Errorf("read the report: %w", err)
	}
	text := result.Markdown
	if outfile.IsStdout(o.output) {
		return o.Console.Result(view.Lines(text))
	}
	if strings.HasPrefix(strings.ToLower(filepath.Ext(o.output)), ".htm") {
		if text, err = result.Report.HTML(); err != nil {
			return err
		}
	}
	if err := outfile.Replace(o.output, []byte(text)); err != nil {
		return fmt.Errorf("save %s: %w", o.output, err)
	}
	o.Console.Note("Saved " + view.Text(o.output) + ". " + result.Report.Checks.String())
	return nil
}
