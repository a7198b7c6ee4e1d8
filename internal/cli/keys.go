package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

func (a *app) keysCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "keys",
		Short: "Show what each encryption key is still needed for",
		Long: `Read every history, schedule, blob and record, and show how many need each
encryption key. A key that nothing needs can be dropped.`,
		Example: a.examples("keys", "keys new", "keys reseal"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.showKeys(c.Context(), asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the keys' ids and counts as JSON")
	command.AddCommand(&cobra.Command{
		Use:     "new",
		Short:   "Print a new random key",
		Long:    "Print a new random key, and store it nowhere. What it encrypts is lost if the key is.",
		Example: a.examples("keys new"),
		Args:    positional,
		RunE:    func(*cobra.Command, []string) error { return a.console.Result(seal.Generate() + "\n") },
	}, &cobra.Command{
		Use:   "reseal",
		Short: "Encrypt every blob and record with the first key",
		Long: `Encrypt with the first key every blob and record that has an older key, or none.
Workers may go on meanwhile, if they all have that key. Histories cannot be
rewritten: each needs its keys until retention deletes it.`,
		Example: a.examples("keys reseal"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.reseal(c.Context()) },
	})
	return command
}

func (a *app) needKeys() (*seal.Keys, error) {
	keys, err := a.keys()
	if err == nil && keys == nil {
		err = usagef("encryption is off: give the keys in encryption.keys in the config, or in %s", seal.Variable)
	}
	return keys, err
}

// A keyUse is what needs one key. The id is "" for what is not encrypted.
type keyUse struct {
	ID        string `json:"id"`
	State     string `json:"state"`
	Histories int    `json:"histories"`
	Files     int    `json:"files"`
}

func (a *app) showKeys(ctx context.Context, asJSON bool) error {
	uses, err := a.keyUses(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(uses)
	}
	var text strings.Builder
	for _, use := range uses {
		name, meaning := "Key "+view.Text(use.ID), map[string]string{
			"sealing": " encrypts all that is new", "needed": " is still needed", "unused": " can be dropped", "missing": " is missing here",
		}[use.State]
		if use.ID == "" {
			name = "Not encrypted"
		}
		fmt.Fprintf(&text, "%s%s: %s, %s\n", name, meaning, view.Count(use.Histories, "execution"), view.Count(use.Files, "file"))
	}
	if len(uses) == 0 {
		text.WriteString("Encryption is off, and nothing is stored.\n")
	}
	return a.console.Result(text.String())
}

func (a *app) keyUses(ctx context.Context) ([]keyUse, error) {
	store, err := a.openBlobs(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	files, err := store.KeysInUse(ctx)
	if err != nil {
		return nil, err
	}
	var histories map[string]int
	if !a.unused() {
		if err := a.connect(ctx); err != nil {
			return nil, err
		}
		if histories, err = a.runsNamespace().KeysInUse(ctx); err != nil {
			return nil, err
		}
	}
	a.console.Note("Counted in " + a.place() + ", and in " + store.String() + ".")
	keys, _ := a.keys() // The store could not have been opened without them.
	uses := []keyUse{}
	for _, id := range slices.Concat(keys.IDs(), slices.Sorted(maps.Keys(histories)), slices.Sorted(maps.Keys(files))) {
		use := keyUse{ID: id, State: "needed", Histories: histories[id], Files: files[id]}
		switch {
		case slices.ContainsFunc(uses, func(known keyUse) bool { return known.ID == id }):
			continue
		case id == "":
			use.State = "plain"
		case id == keys.Sealing():
			use.State = "sealing"
		case !slices.Contains(keys.IDs(), id):
			use.State = "missing"
		case use.Histories+use.Files == 0:
			use.State = "unused"
		}
		uses = append(uses, use)
	}
	return uses, nil
}

func (a *app) reseal(ctx context.Context) error {
	keys, err := a.needKeys()
	if err != nil {
		return err
	}
	store, err := a.openBlobs(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	n, failure := store.Reseal(ctx)
	if err := a.console.Result(fmt.Sprintf("Encrypted %s with key %s.\n", view.Count(n, "file"), keys.Sealing())); err != nil {
		return err
	}
	return failure
}

// newRunID makes an id from a text's words, unless the text is to be encrypted: no id is.
func (a *app) newRunID(text string) string {
	if keys, err := a.keys(); keys != nil || err != nil {
		text = ""
	}
	return newID(text)
}

// keysAsConfig is the config's keys, for a config text that stands in for the file.
func (a *app) keysAsConfig() string {
	if keys, _ := a.keys(); keys == nil {
		return ""
	}
	return fmt.Sprintf("\nencryption: {keys: [%q]}\n", strings.Join(a.withKeys.Encryption.Keys, ","))
}
