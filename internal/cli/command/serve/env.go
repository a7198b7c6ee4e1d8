package serve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type envOptions struct {
	*command.Deps
	json, web bool
}

func NewEnv(d *command.Deps) *cobra.Command {
	o := &envOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that connect Temporal's CLI and SDKs",
		Long: `Print the TEMPORAL_* variables that the Temporal CLI, an SDK, worker or starter needs
to connect to the embedded server that serve runs. They stay valid until the port of
serve changes. planward's own commands behave the same with or without them.`,
		Example: `  eval "$(` + d.Hints.Name + ` env)"` + "\n" + d.Hints.Examples("env --json", "env --web"),
		RunE:    func(*cobra.Command, []string) error { return o.run() },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print the variables as a JSON object")
	cmd.Flags().BoolVar(&o.web, "web", false, "print only the sign-in link for Temporal Web")
	return cmd
}

func (o *envOptions) run() error {
	board := presence.Board(o.Project.Folder())
	web, served := board.Find(presence.Web)
	switch {
	case o.Conn.Address != "":
		return exit.Usagef("env is for the embedded server, so it takes --data-dir and not --address")
	case o.web && o.json:
		return exit.Usagef("--web prints a link, and --json the variables: give one of them")
	case o.web && !served:
		return exit.Usagef("nothing serves Temporal Web for %s: start it with %s", o.Project.Folder(), o.Hints.Command("serve", nil))
	}
	credential, err := access.Load(o.Project.Folder())
	if err != nil {
		return err
	}
	if o.web {
		return o.Console.Result(credential.WebLink(web) + "\n")
	}
	address, codecURL, err := o.servedAt(board)
	if err != nil {
		return err
	}
	variables := credential.Variables(address, codecURL)
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&lines, "export %s=%s\n", name, view.Quote(variables[name]))
	}
	return o.Console.Show(o.json, variables, lines.String())
}

// servedAt returns where serve has Temporal's API and, with encryption on, the
// codec. If serve is not running, these are where it has them by default.
func (o *envOptions) servedAt(board presence.Board) (address, codecURL string, err error) {
	api, served := board.Find(presence.API)
	codec, encrypted := board.Find(presence.Codec)
	if !served {
		keys, err := o.Project.Keys()
		if err != nil {
			return "", "", err
		}
		api.Port, codec.Port, encrypted = defaultPort, defaultUIPort, keys != nil
		o.Console.Note(fmt.Sprintf("serve is not running on %s, so these are for its default port. Start it with %s", o.Project.Folder(), o.Hints.Command("serve", nil)))
	}
	if encrypted {
		codecURL = "http://" + codec.Address() + "/codec"
	}
	return api.Address(), codecURL, nil
}
