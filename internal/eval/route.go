package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/model"
)

// policyRoute names the route that follows the config's routing.
const policyRoute = "routing"

// A Route says which models take a case's calls.
type Route struct {
	Name    string
	Models  map[string]model.Endpoint
	Routing model.Routing
}

// Routes returns one route for each name, which is a key of the config's models,
// a provider's name for one, or "routing". With no names it returns the one that
// a run would take.
func Routes(c *config.Config, names []string) ([]Route, error) {
	if reason := c.NoModelReason(); reason != "" {
		return nil, errors.New(reason)
	}
	keys := slices.Sorted(maps.Keys(c.Models))
	routed := len(c.Routing.Rules)+len(c.Routing.Escalate)+len(c.Routing.Fallback) > 0
	policy := Route{policyRoute, c.Models, c.Routing}
	if len(names) == 0 && routed {
		return []Route{policy}, nil
	} else if len(names) == 0 {
		names = []string{c.Routing.Pick(c.Models, "plan", 0, nil).Model}
	}
	var routes []Route
	for n, name := range names {
		name = strings.TrimSpace(name)
		i := slices.Index(keys, name)
		if i < 0 {
			i = slices.IndexFunc(keys, func(key string) bool { return c.Models[key].Name == name })
		}
		switch {
		case slices.ContainsFunc(routes[:n], func(r Route) bool { return r.Name == name }):
			return nil, fmt.Errorf("--models names %q twice", name)
		case i >= 0:
			routes = append(routes, Route{Name: name, Models: map[string]model.Endpoint{keys[i]: c.Models[keys[i]]}})
		case name == policyRoute && routed:
			routes = append(routes, policy)
		default:
			return nil, fmt.Errorf("--models names %q, which is not under models in the config: use %s, or add it there", name, strings.Join(keys, ", "))
		}
	}
	return routes, nil
}

func (r Route) describe() tally.Route {
	about := tally.Route{Name: r.Name, Priced: true}
	for _, key := range slices.Sorted(maps.Keys(r.Models)) {
		about.Models, about.Priced = append(about.Models, r.Models[key].Name), about.Priced && r.Models[key].Price != nil
	}
	return about
}
