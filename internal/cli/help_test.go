package cli

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/cli/console"
	"github.com/spf13/cobra"
)

func TestEveryHelpHasAnExampleOfItsCommand(t *testing.T) {
	a := &app{name: "planward", console: console.New(nil, nil, nil)}
	root := a.clientCommands()
	root.AddCommand(a.demoCommand(), a.initCommand(), a.doctorCommand(), a.toolsCommand(), a.evalCommand(),
		a.serveCommand(), a.workerCommand(), a.backupCommand(), a.restoreCommand())
	a.addCompletion(root)
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		if !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("the help of %s has no example of it: %q", c.CommandPath(), c.Example)
		}
		for _, sub := range c.Commands() {
			visit(sub)
		}
	}
	visit(root)
}
