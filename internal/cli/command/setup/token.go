package setup

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/visible"
	"github.com/spf13/cobra"
)

type tokenOptions struct {
	*command.Deps
	existing, json bool
}

func NewToken(d *command.Deps) *cobra.Command {
	o := &tokenOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "token NAME",
		Short: "Make a token that proves a name, and its entry for the config",
		Long: `Make a token for one person, and the entry for the worker's config. The entry holds
only a public key. The token signs in to the review page, and in PLANWARD_TOKEN it proves
the name on the command line. Nothing is stored, so a lost token must be replaced.`,
		Example: d.Hints.Examples("token treasury", "token treasury --existing", "token treasury --json"),
		RunE:    func(_ *cobra.Command, args []string) error { return o.run(strings.TrimSpace(args[0])) },
	}
	cmd.Flags().BoolVar(&o.existing, "existing", false, "make no token, and print the entry for the one in PLANWARD_TOKEN")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the name, the token and the key as JSON")
	return cmd
}

func (o *tokenOptions) run(name string) error {
	made := struct {
		Name  string `json:"name"`
		Token string `json:"token,omitempty"`
		Key   string `json:"key"`
	}{Name: name}
	signer, text := process.Signer(), ""
	if !o.existing {
		made.Token = rand.Text()
		signer = proof.NewSigner(made.Token)
		text = fmt.Sprintf("Only %s should have this token. It is not shown again:\n\n  export %s=%s\n\nAdd its public key to the worker's config:\n\n", visible.Text(name), process.TokenVariable, made.Token)
	} else if signer == nil {
		return exit.Usagef("%s is not set: set it, or leave out --existing to make a new token", process.TokenVariable)
	}
	if made.Key = signer.Key(); o.json {
		return o.Console.JSON(made)
	}
	// The token goes to stderr, so that it does not end up in a file that the entry is added to.
	o.Console.Print(text)
	return o.Console.Result(fmt.Sprintf("web:\n  keys:\n    %s: %s\n", visible.JSON(rawjson.Quote(name)), made.Key))
}
