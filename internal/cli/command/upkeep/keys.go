package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type keysOptions struct {
	*command.Deps
	json bool
}

func NewKeys(d *command.Deps) *cobra.Command {
	o := &keysOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Show what each encryption key is still needed for",
		Long: `Read every history, schedule, blob and record, and show how many need each
encryption key. A key that nothing needs can be dropped.`,
		Example: d.Hints.Examples("keys", "keys new", "keys reseal"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print the keys' ids and counts as JSON")
	cmd.AddCommand(&cobra.Command{
		Use:     "new",
		Short:   "Print a new random key",
		Long:    "Print a new random key. planward does not store it: if you lose the key, you lose\nthe data that it encrypted.",
		Example: d.Hints.Examples("keys new"),
		RunE:    func(*cobra.Command, []string) error { return o.Console.Result(seal.Generate() + "\n") },
	}, &cobra.Command{
		Use:   "reseal",
		Short: "Encrypt every blob and record with the first key",
		Long: `Use the first key to encrypt every blob and record that has an older key or is not
encrypted. Workers can keep running if they all have the first key. Run histories cannot
be rewritten, so keep an old key until retention has deleted the histories that use it.`,
		Example: d.Hints.Examples("keys reseal"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.reseal(c.Context()) },
	})
	return cmd
}

// A keyUse is what needs one key. The id is "" for what is not encrypted.
type keyUse struct {
	ID        string `json:"id"`
	State     string `json:"state"`
	Histories int    `json:"histories"`
	Files     int    `json:"files"`
}

func (o *keysOptions) run(ctx context.Context) error {
	uses, err := o.keyUses(ctx)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, use := range uses {
		name, meaning := "Key "+view.Text(use.ID), map[string]string{
			"sealing": " encrypts new data", "needed": " is still needed", "unused": " can be dropped", "missing": " is missing here",
		}[use.State]
		if use.ID == "" {
			name = "Not encrypted"
		}
		fmt.Fprintf(&text, "%s%s: %s, %s\n", name, meaning, view.Count(use.Histories, "execution"), view.Count(use.Files, "file"))
	}
	if len(uses) == 0 {
		text.WriteString("Encryption is off, and nothing is stored.\n")
	}
	return o.Console.Show(o.json, uses, text.String())
}

func (o *keysOptions) keyUses(ctx context.Context) ([]keyUse, error) {
	store, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	files, err := store.KeysInUse(ctx)
	if err != nil {
		return nil, err
	}
	var histories map[string]int
	if !o.Conn.Unused() {
		if err := o.Conn.Connect(ctx); err != nil {
			return nil, err
		}
		if histories, err = o.Conn.Retention().KeysInUse(ctx); err != nil {
			return nil, err
		}
	}
	o.Console.Note("Counted in " + o.Conn.Place() + ", and in " + store.String() + ".")
	keys, _ := o.Project.Keys() // The store could not have been opened without them.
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

func (o *keysOptions) reseal(ctx context.Context) error {
	keys, err := o.Project.RequireKeys()
	if err != nil {
		return err
	}
	store, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	n, failure := store.Reseal(ctx)
	return cmp.Or(o.Console.Result(fmt.Sprintf("Encrypted %s with key %s.\n", view.Count(n, "file"), keys.Sealing())), failure)
}
