// Package eval runs a suite's cases on the one engine, and turns a past run into
// a case. Each case is a PlanAndExecute run with a worker and a task queue of its
// own, on which every tool call is answered from the case's results.
package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/eval/grades"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/plan"
	"go.uber.org/zap"
)

// An Evaluation is some cases on some routes.
type Evaluation struct {
	Suite  suite.Suite
	Routes []Route
	Config *config.Config
	Tools  Tools
	// Recall holds the lessons that the planner sees, and Learn takes the new ones.
	// Either may be nil.
	Recall, Learn *blob.Store
	// Stamp changes with whatever else could change a result: the program and the lessons.
	Stamp    string
	Parallel int

	// Runs reaches a server that holds no other runs, and Scratch is its data folder.
	Runs    *runs.Client
	Scratch string
	Journal *Journal
	Log     *zap.Logger
	// Started and Finished are told of each case, one call at a time.
	Started  func(name, route string)
	Finished func(result tally.Result, resumed bool)
}

// Tools are the specs of a config's tools.
type Tools struct {
	All plan.Catalog
	// Sourced are those of the config's documents and search, which a worker lists by itself.
	Sourced map[string]bool
}

// ListTools asks the config's sources for their specs, and calls no tool.
func ListTools(ctx context.Context, c *config.Config, dataDir string, log *zap.Logger) (Tools, error) {
	box, err := toolbox.OpenIn(ctx, c, dataDir, nil, log)
	if err != nil {
		return Tools{}, err
	}
	tools := Tools{All: box.Catalog(), Sourced: map[string]bool{}}
	for name := range tools.All {
		source := box.Source(name)
		tools.Sourced[name] = source == search.Web || strings.HasPrefix(source, "documents ")
	}
	return tools, box.Close()
}

// A record is all that is kept of one case on one route.
type record struct {
	Result tally.Result  `json:"result"`
	Items  []grades.Item `json:"items,omitempty"`
}

// Run returns the report, and all that people could grade. A case that fails is
// no error; a model that cannot be reached is.
func (e *Evaluation) Run(ctx context.Context) (*tally.Report, []grades.Item, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	records := make([]record, len(e.Routes)*len(e.Suite.Cases))
	var running sync.WaitGroup
	var reporting sync.Mutex
	report := func(callback func()) {
		reporting.Lock()
		defer reporting.Unlock()
		callback()
	}
	slots := make(chan struct{}, max(1, e.Parallel))
	for i := range records {
		// A route's cases go together, so that a server's prompt cache serves them.
		t := e.trial(e.Suite.Cases[i%len(e.Suite.Cases)], e.Routes[i/len(e.Suite.Cases)])
		key := t.key()
		if e.Journal.find(key, &records[i]) {
			report(func() { e.Finished(records[i].Result, true) })
			continue
		}
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		report(func() { e.Started(t.Name, t.route.Name) })
		running.Go(func() {
			defer func() { <-slots }()
			var err error
			if records[i], err = t.run(ctx); err == nil {
				err = e.Journal.keep(key, records[i])
			}
			if err != nil {
				stop(fmt.Errorf("case %q on %s: %w", t.Name, t.route.Name, err))
				return
			}
			report(func() { e.Finished(records[i].Result, false) })
		})
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, nil, err
	}
	var routes []tally.Route
	var results []tally.Result
	var items []grades.Item
	for _, route := range e.Routes {
		routes = append(routes, route.describe())
	}
	for _, r := range records {
		results, items = append(results, r.Result), append(items, r.Items...)
	}
	return tally.New(routes, results), items, nil
}

// Select returns the cases whose name or class is among the words, or all if there are none.
func Select(cases []suite.Case, words []string) ([]suite.Case, error) {
	for _, word := range words {
		if !slices.ContainsFunc(cases, func(c suite.Case) bool { return c.Name == word || c.Class == word }) {
			return nil, fmt.Errorf("no case has the name or the class %q", word)
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c suite.Case) bool {
		return len(words) > 0 && !slices.Contains(words, c.Name) && !slices.Contains(words, c.Class)
	}), nil
}
