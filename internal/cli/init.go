package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/planward/planward/internal/config/scaffold"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

func (a *app) initCommand() *cobra.Command {
	var schemasOnly bool
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first config",
		Long: `Write a short, commented planward.yaml, and the schemas from which an editor
completes it. The model comes from OPENAI_API_KEY, OPENAI_BASE_URL and
PLANWARD_MODEL, and MCP servers from a file such as .mcp.json in the folder.
It writes no secret, starts no program, and never replaces a config.`,
		Example: a.examples("init", "init --config support/planward.yaml", "init --schemas"),
		Args:    positional,
		RunE: func(*cobra.Command, []string) error {
			path := cmp.Or(a.configFile, "planward.yaml")
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				return usagef("%s is a folder: give the config's own path, such as %s", path, filepath.Join(path, "planward.yaml"))
			}
			if schemasOnly {
				return a.initSchemas(filepath.Dir(path))
			}
			return a.initConfig(path)
		},
	}
	command.Flags().BoolVar(&schemasOnly, "schemas", false, "write only the schemas, as for an existing config or after an upgrade")
	return command
}

func (a *app) initSchemas(dir string) error {
	if err := scaffold.WriteSchemas(dir); err != nil {
		return err
	}
	return a.console.Result("Wrote " + view.Text(filepath.Join(dir, scaffold.SchemaDir)) + ". An editor uses it for a config whose first line is:\n" +
		scaffold.Modeline + scaffold.ConfigSchema + "\n")
}

func (a *app) initConfig(path string) error {
	found, err := scaffold.WriteConfig(path)
	if is[*scaffold.ExistsError](err) {
		return usagef("%w: check it with %s, or name a new file with --config", err, a.command("doctor", nil))
	} else if err != nil {
		return err
	}
	items := []string{"Model: " + found.Model + ", from the environment."}
	if found.Model == "" {
		items[0] = "Model: " + found.NoModel + "."
	}
	hints := []view.Hint{{Purpose: "check it", Command: a.command("doctor", nil)}, {Purpose: "see the tools", Command: a.command("tools", nil)}}
	goal := "GOAL"
	switch {
	case found.MCPFile != "":
		items = append(items, "Tools: those of "+strings.Join(found.Servers, ", ")+", in "+found.MCPFile+". The commands below start the programs that it names.")
	case found.Example:
		items, goal = append(items, "Tools: add_note, an example that writes to notes.jsonl."), `"Add a note that says hello."`
	}
	if found.Model != "" {
		hints = append(hints, view.Hint{Purpose: "run a goal", Command: a.command("run "+goal, nil)})
	} else {
		hints = append(hints, view.Hint{Purpose: "try it without a model", Command: a.command("demo", nil)})
	}
	items = append(items, "Schemas for your editor: "+filepath.Join(filepath.Dir(path), scaffold.SchemaDir)+".")
	style := a.console.ResultStyle()
	text := style.Section("Wrote "+view.Text(path), items) + style.Section("Not linked", found.Unlinked) + style.Hints("Next", hints...)
	return a.console.Result(strings.TrimPrefix(text, "\n"))
}
