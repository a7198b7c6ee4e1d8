package cli

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addHelp fits help to the window, and gives cobra's own commands their examples.
func (a *app) addHelp(root *cobra.Command) {
	if width := a.console.ResultStyle().Width; width > 0 {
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
		"bash":       "source <(" + a.name + " completion bash)",
		"zsh":        "source <(" + a.name + " completion zsh)",
		"fish":       a.name + " completion fish | source",
		"powershell": a.name + " completion powershell | Out-String | Invoke-Expression",
	}
	for _, c := range root.Commands() {
		switch c.Name() {
		case "help":
			c.Example = a.examples("help run", "help schedule list")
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
