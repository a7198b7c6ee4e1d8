package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/model/catalogue"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type pricesOptions struct {
	*command.Deps
	json bool
}

func NewPrices(d *command.Deps) *cobra.Command {
	o := &pricesOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "prices",
		Short: "Show or refresh the prices of models",
		Long: `Show the price of each model in the config, and the age of the price catalogue.
planward uses these prices to enforce max_cost_usd, so keep them up to date.`,
		Example: d.Hints.Examples("prices", "prices refresh"),
		RunE:    func(*cobra.Command, []string) error { return o.show() },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print them as JSON")

	from := map[string]*string{}
	refresh := &cobra.Command{
		Use:   "refresh",
		Short: "Download the catalogue's current prices",
		Long: `Download the two public lists that make up the catalogue, and save them in your
cache folder, or in the file that ` + catalogue.PathVariable + ` names. A worker that is
running takes them up at its next start. With a flag, only that list is read.`,
		Example: d.Hints.Examples("prices refresh", "prices refresh --litellm model_prices_and_context_window.json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.refresh(c.Context(), from) },
	}
	for _, source := range catalogue.Sources {
		from[source.Name] = refresh.Flags().String(source.Name, "", "read this list from a `file` or another address")
	}
	cmd.AddCommand(refresh)
	return cmd
}

func (o *pricesOptions) show() error {
	cfg, err := o.Project.Config()
	if err != nil {
		return err
	}
	known, err := catalogue.Open(catalogue.Path())
	if err != nil {
		return err
	}
	prices := view.Prices{Models: []view.PriceRow{}}
	for _, source := range catalogue.Sources {
		list := known[source.Name]
		prices.Lists = append(prices.Lists, view.PriceList{Source: source.Name, Date: list.Date, Models: len(list.Models)})
	}
	for _, key := range slices.Sorted(maps.Keys(cfg.Models)) {
		e := cfg.Models[key]
		row := view.PriceRow{Model: key, Name: e.Name, Price: e.Price}
		if e.ListPrice {
			row.Source, row.Date = e.Listing.Source, e.Listing.Date
		} else if e.Price != nil {
			row.Source = "config"
		}
		prices.Models = append(prices.Models, row)
	}
	return o.Console.Show(o.json, prices, o.Console.ResultStyle().Prices(prices))
}

// refresh saves each list that it can read, so that one source's outage
// does not hold back the other's prices.
func (o *pricesOptions) refresh(ctx context.Context, from map[string]*string) error {
	path := catalogue.Path()
	if path == "" {
		return exit.Usagef("there is no cache folder to save the prices in: set %s to a file's path", catalogue.PathVariable)
	}
	// A saved copy that cannot be read is about to be replaced.
	known, _ := catalogue.Open(path)
	chosen := slices.ContainsFunc(slices.Collect(maps.Values(from)), func(given *string) bool { return *given != "" })
	var failures []error
	for _, source := range catalogue.Sources {
		given := *from[source.Name]
		if chosen && given == "" {
			continue
		}
		list, err := source.Fetch(ctx, cmp.Or(given, source.URL))
		if had := known[source.Name].Date; err == nil && list.Date < had {
			err = fmt.Errorf("the file is dated %s, and the list in use is dated %s", list.Date, had)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("the %s list was not refreshed (%w): try again, or give a current copy of %s with --%[1]s FILE", source.Name, err, source.URL))
			continue
		}
		known[source.Name] = list
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), outfile.Replace(path, known.Encode())); err != nil {
			return fmt.Errorf("save the prices (%w): set %s to a file that you can write", err, catalogue.PathVariable)
		}
		if err := o.Console.Result(fmt.Sprintf("Saved the %s list of %s, with %s, in %s.\n", source.Name, list.Date, view.Count(len(list.Models), "model"), view.Text(path))); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}
