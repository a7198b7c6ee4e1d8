package cli

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/command/decide"
	"github.com/planward/planward/internal/cli/command/demos"
	"github.com/planward/planward/internal/cli/command/evaluate"
	"github.com/planward/planward/internal/cli/command/inspect"
	"github.com/planward/planward/internal/cli/command/mcpserver"
	"github.com/planward/planward/internal/cli/command/schedule"
	"github.com/planward/planward/internal/cli/command/serve"
	"github.com/planward/planward/internal/cli/command/setup"
	"github.com/planward/planward/internal/cli/command/start"
	"github.com/planward/planward/internal/cli/command/upkeep"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	groupStart  = "start"
	groupDecide = "decide"
	groupLook   = "look"
	groupSetUp  = "setup"
	groupHost   = "host"
)

func allCommands(d *command.Deps) *cobra.Command {
	root := clientCommands(d)
	addGroup(root, groupStart, demos.NewDemo(d))
	addGroup(root, groupSetUp, setup.NewInit(d), setup.NewDoctor(d), setup.NewTools(d), setup.NewLogin(d), evaluate.NewEval(d))
	addGroup(root, groupHost, serve.NewServe(d), serve.NewEnv(d), serve.NewWorker(d), upkeep.NewBackup(d), upkeep.NewRestore(d))
	root.Example = "  planward demo\n" + root.Example
	return root
}

func workerCommand(d *command.Deps) *cobra.Command {
	root := serve.NewWorker(d)
	root.Example = "  worker --config planward.yaml --address localhost:7233"
	root.CompletionOptions.DisableDefaultCmd = true
	return root
}

func clientCommands(d *command.Deps) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   d.Hints.Name,
		Short: "Plan and apply for agents",
		Long: `Plan and apply for agents. A model turns a goal into a plan, and code checks it.
Its reads run, a person approves its writes with their values, and a Temporal
workflow sends exactly those.

Exit codes: 0 completed, 1 error, 2 bad usage, config or plan, 3 partial,
4 unreachable or declined, 5 waiting for a person, 6 rejected, expired or canceled,
130 interrupted.`,
		Example: d.Hints.Examples(`run "Replace the broken kettle from order 1042."`, "list"),
	}
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Start a run:"},
		&cobra.Group{ID: groupDecide, Title: "Steer a run:"},
		&cobra.Group{ID: groupLook, Title: "Look, and change nothing:"},
		&cobra.Group{ID: groupSetUp, Title: "Set up and tune:"},
		&cobra.Group{ID: groupHost, Title: "Serve and maintain:"},
	)
	addGroup(root, groupStart, start.NewRun(d), start.NewPlan(d), start.NewApply(d), schedule.NewSchedule(d),
		start.NewResearch(d), start.NewCode(d))
	addGroup(root, groupDecide, decide.NewApprove(d), decide.NewReject(d), decide.NewEdit(d), decide.NewAnswer(d),
		decide.NewResume(d), decide.NewCancel(d), decide.NewUndo(d))
	addGroup(root, groupLook, inspect.NewList(d), inspect.NewShow(d), inspect.NewAudit(d), start.NewLint(d), inspect.NewStats(d))
	addGroup(root, groupSetUp, setup.NewToken(d), setup.NewLessons(d), setup.NewPrices(d))
	addGroup(root, groupHost, serve.NewWeb(d), mcpserver.NewMCP(d), serve.NewCodec(d), upkeep.NewKeys(d), upkeep.NewPrune(d))
	return root
}

func addGroup(root *cobra.Command, group string, commands ...*cobra.Command) {
	for _, command := range commands {
		command.GroupID = group
		root.AddCommand(command)
	}
}

func walk(c *cobra.Command, visit func(*cobra.Command)) {
	visit(c)
	for _, sub := range c.Commands() {
		walk(sub, visit)
	}
}

// positional checks a command's arguments against the words of its Use line, in
// which [BRACKETS] mark those that may be left out.
func positional(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	for i, name := range names {
		if i >= len(args) && !strings.HasPrefix(name, "[") {
			return fmt.Errorf("%s is missing: the form is %s", name, strings.TrimSuffix(command.UseLine(), " [flags]"))
		}
		if i < len(args) && strings.TrimSpace(args[i]) == "" {
			return fmt.Errorf("%s is empty", strings.Trim(name, "[]"))
		}
	}
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q: the form is %s, with quotes around text that has spaces",
			args[len(names)], strings.TrimSuffix(command.UseLine(), " [flags]"))
	}
	return nil
}

// addHelp fits help to the window, and gives cobra's own commands their examples.
func addHelp(root *cobra.Command, h *hints.Builder, width int) {
	if width > 0 {
		cobra.AddTemplateFunc("fitFlags", func(flags *pflag.FlagSet) string { return flags.FlagUsagesWrapped(width) })
		cobra.AddTemplateFunc("fitText", func(text string) string { return fitText(text, width) })
		root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", " | fitFlags"))
		root.SetHelpTemplate(strings.Replace(root.HelpTemplate(), "{{. | ", "{{. | fitText | ", 1))
	}
	if !root.HasSubCommands() {
		return
	}
	root.SetHelpCommandGroupID(groupSetUp)
	root.SetCompletionCommandGroupID(groupSetUp)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	shells := map[string]string{
		"bash":       "source <(" + h.Name + " completion bash)",
		"zsh":        "source <(" + h.Name + " completion zsh)",
		"fish":       h.Name + " completion fish | source",
		"powershell": h.Name + " completion powershell | Out-String | Invoke-Expression",
	}
	for _, c := range root.Commands() {
		switch c.Name() {
		case "help":
			c.Example = h.Examples("help run", "help schedule list")
			c.PreRun = func(_ *cobra.Command, topic []string) {
				// Cobra would report an unknown topic on stdout.
				if _, _, err := root.Find(topic); err != nil {
					root.SetOut(root.ErrOrStderr())
				}
			}
		case "completion":
			c.Short = "Print a shell's completion script, which knows run ids"
			c.Example = "  " + shells["bash"] + "\n  " + shells["fish"]
			for _, shell := range c.Commands() {
				shell.Example = "  " + shells[shell.Name()]
			}
		}
	}
}

// fitText breaks anew each paragraph of prose that is wider than the window.
func fitText(text string, width int) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		laidOut := strings.Contains("\n"+paragraph, "\n ") || strings.Contains(paragraph, "\t")
		if !laidOut && ansi.Wordwrap(paragraph, width, "") != paragraph {
			paragraphs[i] = ansi.Wordwrap(strings.ReplaceAll(paragraph, "\n", " "), width, "")
		}
	}
	return strings.Join(paragraphs, "\n\n")
}
