package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/view"
)

func (e *checker) models() []probe {
	if reason := e.config.NoModelReason(); reason != "" {
		cause, fix, _ := strings.Cut(reason, ": ")
		return []probe{func(context.Context) []view.Check {
			return subject{"model", "default"}.warn(cause+", so only saved plans can run", fix)
		}}
	}
	var probes []probe
	for _, key := range sortedKeys(e.config.Models) {
		probes = append(probes, func(ctx context.Context) []view.Check {
			return append(e.model(ctx, key), e.listing(key, time.Now())...)
		})
	}
	return probes
}

func (e *checker) model(ctx context.Context, key string) []view.Check {
	s, endpoint, began := subject{"model", key}, e.config.Models[key], time.Now()
	trial, err := model.Probe(ctx, endpoint)
	if failure, ok := errors.AsType[*model.Error](err); ok {
		cause, fix := advice(failure.Message, "try again, and check "+e.at("models", key))
		if other := strings.TrimRight(os.Getenv("OPENAI_BASE_URL"), "/"); other != "" && other != endpoint.BaseURL && len(e.config.Models) == 1 && e.config.Path != "" {
			fix += "; base_url comes from " + e.at("models", key) + ", and not from OPENAI_BASE_URL, which differs"
		}
		if failure.Outcome == wire.ModelDown || failure.Outcome == wire.ModelBlocked {
			return e.failed(ctx, s, errors.New(cause), fix)
		}
		return append(s.warn(cause, fix), e.trials(ctx, key)...)
	}
	way := trial.StructuredOutput
	if way == "prompt" {
		way = "prompt only"
	}
	detail := fmt.Sprintf("%s answered in %s; structured output: %s", endpoint.Name, since(began), way)
	var checks []view.Check
	switch {
	case trial.Followed:
		checks = s.ok("%s", detail)
	case trial.StructuredOutput == "json_schema":
		checks = s.warn(detail+", but its reply did not follow the schema", "if the server ignores schemas, set structured_output: prompt under "+e.at("models", key))
	default:
		checks = s.warn(detail+", but its reply was not the JSON asked for", "use a stronger model, or a server that takes json_schema")
	}
	checks[0].StructuredOutput = trial.StructuredOutput
	return append(checks, e.trials(ctx, key)...)
}

// A price older than staleAfter is warned of, as is a retirement that is nearer than retiringSoon.
const (
	staleAfter   = 60 * 24 * time.Hour
	retiringSoon = 60 * 24 * time.Hour
)

// listing says what the catalogue has on a model, and how old that is.
func (e *checker) listing(key string, now time.Time) []view.Check {
	s, endpoint := subject{"catalogue", key}, e.config.Models[key]
	listing := endpoint.Listing
	if listing.Retired(now.Add(retiringSoon)) {
		return s.warn(fmt.Sprintf("%s is listed to be retired on %s", endpoint.Name, listing.Retires), "choose a current model under "+e.at("models", key))
	}
	if !endpoint.ListPrice {
		return nil
	}
	detail := fmt.Sprintf("%s costs $%g in and $%g out for a million tokens, as of %s", endpoint.Name, endpoint.Price.Input, endpoint.Price.Output, listing.Date)
	if listing.Date < now.Add(-staleAfter).UTC().Format(time.DateOnly) {
		return s.warn(detail, "run `planward prices refresh`")
	}
	return s.ok("%s", detail)
}

// unpriced finds the models with which every run would be refused.
func (e *checker) unpriced() (faults []config.Fault) {
	for _, key := range sortedKeys(e.config.Models) {
		if e.config.Limits.MaxCostUSD != nil && e.config.Models[key].Price == nil {
			faults = append(faults, e.config.Fault([]string{"models", key},
				"max_cost_usd cannot be enforced, because the model has no known price: give it a price of {input, output}, in US dollars for a million tokens"))
		}
	}
	return faults
}
