package setup

import (
	"crypto/rand"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/config"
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
		Use:   "token NAME...",
		Short: "Make a token that proves a name, and its entry for the config",
		Long: `Make a token for each person, and the entries for the worker's config. An entry holds
only a public key. The token signs in to the review page, and in PLANWARD_TOKEN it proves
the name on the command line. Nothing is stored, so a lost token must be replaced.

The tokens go to stderr and the entries to stdout.`,
		Example: d.Hints.Examples("token treasury", "token support treasury >> planward.yaml", "token treasury --existing"),
		Args:    cobra.ArbitraryArgs,
		RunE:    func(_ *cobra.Command, names []string) error { return o.run(names) },
	}
	cmd.Flags().BoolVar(&o.existing, "existing", false, "make no token, and print the entry for the one in PLANWARD_TOKEN")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the token and the key of each name as JSON")
	return cmd
}

type credential struct {
	Token string `json:"token,omitempty"`
	Key   string `json:"key"`
}

// wouldRepeatWeb reports whether stdout is the config's own file, and that already has the key which this would add.
func (o *tokenOptions) wouldRepeatWeb() bool {
	out, outErr := os.Stdout.Stat()
	file, fileErr := os.Stat(config.Find(o.Project.ConfigFile))
	if outErr != nil || fileErr != nil || !os.SameFile(out, file) {
		return false
	}
	web, err := config.LoadWeb(o.Project.ConfigFile)
	return err != nil || !reflect.ValueOf(web).IsZero()
}

func (o *tokenOptions) run(names []string) error {
	switch {
	case len(names) == 0:
		return exit.Usagef("NAME is missing: the form is %s", o.Hints.Command("token", []string{"NAME"}))
	case o.existing && (len(names) > 1 || process.Signer() == nil):
		return exit.Usagef("--existing takes one name, and that person's token in %s: leave it out to make new tokens", process.TokenVariable)
	case o.wouldRepeatWeb():
		return exit.Usagef("the config already has the key web, and cannot have it twice: run this without >>, and paste the new line under web.keys")
	}
	made, tokens, entries := map[string]credential{}, "", "web:\n  keys:\n"
	for _, name := range names {
		if _, twice := made[name]; twice || name == "" || name != strings.TrimSpace(name) {
			return exit.Usagef("give each name once, and with no spaces around it: %q", name)
		}
		if o.existing {
			made[name] = credential{Key: process.Signer().Key()}
		} else {
			token := rand.Text()
			made[name] = credential{token, proof.NewSigner(token).Key()}
			tokens += fmt.Sprintf("Only %s should have this token. It is not shown again:\n\n  export %s=%s\n\n", visible.Text(name), process.TokenVariable, token)
		}
		entries += fmt.Sprintf("    %s: %s\n", visible.JSON(rawjson.Quote(name)), made[name].Key)
	}
	if o.json {
		return o.Console.JSON(made)
	}
	o.Console.Print(tokens)
	return o.Console.Result(entries)
}
