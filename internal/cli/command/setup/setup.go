// Package setup has the commands that write, check and tune a project's setup:
// init, doctor, tools, login, token, lessons and prices.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/doctor"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config/scaffold"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/spf13/cobra"
)

type initOptions struct {
	*command.Deps
	schemasOnly bool
}

func NewInit(d *command.Deps) *cobra.Command {
	o := &initOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first config",
		Long: `Write a short, commented planward.yaml, and the schemas that your editor uses for
autocompletion. The model comes from OPENAI_API_KEY, OPENAI_BASE_URL and
PLANWARD_MODEL, and MCP servers from a file such as .mcp.json in the folder.
It writes no secret, starts no program, and never replaces a config.`,
		Example: d.Hints.Examples("init", "init --config support/planward.yaml", "init --schemas"),
		RunE:    func(*cobra.Command, []string) error { return o.run() },
	}
	cmd.Flags().BoolVar(&o.schemasOnly, "schemas", false, "write only the schemas, as for an existing config or after an upgrade")
	return cmd
}

func (o *initOptions) run() error {
	path := cmp.Or(o.Project.ConfigFile, "planward.yaml")
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return exit.Usagef("%s is a folder: give the config's own path, such as %s", path, filepath.Join(path, "planward.yaml"))
	}
	if o.schemasOnly {
		return o.writeSchemas(filepath.Dir(path))
	}
	return o.writeConfig(path)
}

func (o *initOptions) writeSchemas(dir string) error {
	if err := scaffold.WriteSchemas(dir); err != nil {
		return err
	}
	return o.Console.Result("Wrote " + view.Text(filepath.Join(dir, scaffold.SchemaDir)) + ". An editor uses it for a config whose first line is:\n" +
		scaffold.Modeline + scaffold.ConfigSchema + "\n")
}

func (o *initOptions) writeConfig(path string) error {
	found, err := scaffold.WriteConfig(path)
	if exit.Is[*scaffold.ExistsError](err) {
		return exit.Usagef("%w: check it with %s, or name a new file with --config", err, o.Hints.Command("doctor", nil))
	} else if err != nil {
		return err
	}
	items := []string{"Model: " + found.Model + ", from the environment."}
	if found.Model == "" {
		items[0] = "Model: " + found.NoModel + "."
	}
	hints := []view.Hint{{Purpose: "check it", Command: o.Hints.Command("doctor", nil)}, {Purpose: "see the tools", Command: o.Hints.Command("tools", nil)}}
	goal := "GOAL"
	switch {
	case found.MCPFile != "":
		items = append(items, "Tools: those of "+strings.Join(found.Servers, ", ")+", in "+found.MCPFile+". The commands below start the programs that it names.")
	case found.Example:
		items, goal = append(items, "Tools: add_note, an example that writes to notes.jsonl."), `"Add a note that says hello."`
	}
	if found.Model != "" {
		hints = append(hints, view.Hint{Purpose: "run a goal", Command: o.Hints.Command("run "+goal, nil)})
	} else {
		hints = append(hints, view.Hint{Purpose: "try it without a model", Command: o.Hints.Command("demo", nil)})
	}
	items = append(items, "Schemas for your editor: "+filepath.Join(filepath.Dir(path), scaffold.SchemaDir)+".")
	style := o.Console.ResultStyle()
	text := style.Section("Wrote "+view.Text(path), items) + style.Section("Not linked", found.Unlinked) + style.Hints("Next", hints...)
	return o.Console.Result(strings.TrimPrefix(text, "\n"))
}

type doctorOptions struct {
	*command.Deps
	json    bool
	timeout time.Duration
}

func NewDoctor(d *command.Deps) *cobra.Command {
	o := &doctorOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, models, tools and server",
		Long: `Check everything that a run needs, and say how to fix each problem. doctor asks each
model to plan a small sample job and to call a sample tool. It also makes one call each
to the embeddings and search services, and starts the MCP servers to list their
tools. It calls none of your tools.

The exit code is 0 if all checks pass or only warn, 2 for a problem in the config,
and 1 for any other problem.`,
		Example: d.Hints.Examples("doctor", "doctor --address localhost:7233 --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print the checks as JSON")
	cmd.Flags().DurationVar(&o.timeout, "timeout", time.Minute, "the longest `duration` to wait for the checks, which all run at once")
	return cmd
}

func (o *doctorOptions) run(ctx context.Context) error {
	if o.timeout <= 0 {
		return exit.Usagef("--timeout is %s: give a duration such as 30s", o.timeout)
	}
	options := doctor.Options{
		ConfigFile: o.Project.ConfigFile, DataDir: o.Project.Folder(), Queue: o.Conn.Queue.Name, Timeout: o.timeout, Log: o.Console.Log, OpenBlobs: o.Project.OpenBlobs,
		Connect: func(ctx context.Context) (*runs.Client, error) {
			err := o.Conn.Connect(ctx)
			return o.Conn.Runs, err
		},
	}
	if !o.Conn.Embedded() {
		options.Cluster = o.Conn.Place()
	}
	if o.Console.Animated() {
		o.Console.Draw(func(view.Style, int) []string { return []string{"Checking…"} })
	}
	checks := doctor.Run(ctx, options)
	if err := ctx.Err(); err != nil {
		return err
	}
	count, inConfig := map[string]int{}, false
	for _, c := range checks {
		count[c.Status]++
		inConfig = inConfig || c.Status == view.CheckFault && c.Kind == doctor.KindConfig
	}
	faults := count[view.CheckFault]
	result := struct {
		OK     bool         `json:"ok"`
		Checks []view.Check `json:"checks"`
	}{faults == 0, checks}
	switch err := o.Console.Show(o.json, result, o.Console.ResultStyle().Checks(checks)); {
	case err != nil:
		return err
	case inConfig:
		return exit.Usagef("%s to fix, beginning with the config", view.Count(faults, "problem"))
	case faults > 0:
		return fmt.Errorf("%s to fix", view.Count(faults, "problem"))
	case count[view.CheckWarning] > 0:
		o.Console.Note("No problems, and " + view.Count(count[view.CheckWarning], "warning") + ".")
	default:
		o.Console.Note("All checks passed.")
	}
	return nil
}

type toolsOptions struct {
	*command.Deps
	json bool
}

func NewTools(d *command.Deps) *cobra.Command {
	o := &toolsOptions{Deps: d}
	cmd := &cobra.Command{
		Use:     "tools",
		Short:   "List the tools that plans may use",
		Long:    "List the config's tools and the built-in ones, with the effect and source of each.\nIt connects to MCP servers to ask for their tools, and calls none.",
		Example: d.Hints.Examples("tools", "tools --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON list, with the schemas")
	return cmd
}

func (o *toolsOptions) run(ctx context.Context) error {
	cfg, err := o.Project.Config()
	if err != nil {
		return err
	}
	box, err := toolbox.OpenIn(ctx, cfg, o.Project.Folder(), nil, o.Console.Log)
	if err != nil {
		return err
	}
	defer box.Close()
	project.WarnOfPrograms(o.Console, cfg)
	for _, reason := range box.LeftOut() {
		o.Console.Note("Warning: " + reason)
	}
	if note := cfg.IgnoredNote(); note != "" {
		o.Console.Note("Note: " + note + ".")
	}
	var rows []view.ToolRow
	own, builtins := box.Catalog(), plan.Builtins(cfg.NoModelReason() == "")
	for _, name := range slices.Sorted(maps.Keys(own)) {
		rows = append(rows, view.ToolRow{Tool: own[name], Source: box.Source(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(builtins)) {
		rows = append(rows, view.ToolRow{Tool: builtins[name], Source: "built in"})
	}
	return o.Console.Show(o.json, rows, o.Console.ResultStyle().Tools(rows))
}
