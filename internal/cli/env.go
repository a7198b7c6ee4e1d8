package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type envOptions struct{ json, web bool }

func (a *app) envCommand() *cobra.Command {
	var o envOptions
	command := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that let Temporal's CLI and SDKs in",
		Long: `Print the TEMPORAL_* variables with which the Temporal CLI, an SDK, worker or
starter gets into the data folder's server, at the port of serve. They hold until
that port changes. planward's own commands behave the same with them and without.`,
		Example: `  eval "$(` + a.name + ` env)"` + "\n" + a.examples("env --json", "env --web"),
		Args:    positional,
		RunE:    func(*cobra.Command, []string) error { return a.env(o) },
	}
	command.Flags().BoolVar(&o.json, "json", false, "print the variables as a JSON object")
	command.Flags().BoolVar(&o.web, "web", false, "print only the link that lets a browser into Temporal Web")
	return command
}

func (a *app) env(o envOptions) error {
	board := presence.Board(a.folder())
	web, served := board.Find(presence.Web)
	switch {
	case a.address != "":
		return usagef("env is for the embedded server, so it takes --data-dir and not --address")
	case o.web && o.json:
		return usagef("--web prints a link, and --json the variables: give one of them")
	case o.web && !served:
		return usagef("nothing serves Temporal Web for %s: start it with %s", a.folder(), a.command("serve", nil))
	}
	credential, err := access.Load(a.folder())
	if err != nil {
		return err
	}
	if o.web {
		return a.console.Result(credential.WebLink(web) + "\n")
	}
	address, codecURL, err := a.servedAt(board)
	if err != nil {
		return err
	}
	variables := credential.Variables(address, codecURL)
	if o.json {
		return a.printJSON(variables)
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&lines, "export %s=%s\n", name, view.Quote(variables[name]))
	}
	return a.console.Result(lines.String())
}

// servedAt returns where serve has Temporal's API and, with encryption on, the
// codec. If serve is not running, these are where it has them by default.
func (a *app) servedAt(board presence.Board) (address, codecURL string, err error) {
	api, served := board.Find(presence.API)
	codec, encrypted := board.Find(presence.Codec)
	if !served {
		keys, err := a.keys()
		if err != nil {
			return "", "", err
		}
		api.Port, codec.Port, encrypted = defaultPort, defaultUIPort, keys != nil
		a.console.Note(fmt.Sprintf("serve is not running on %s, so these are for its default port. Start it with %s", a.folder(), a.command("serve", nil)))
	}
	if encrypted {
		codecURL = "http://" + codec.Address() + "/codec"
	}
	return api.Address(), codecURL, nil
}
