package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// An Offer is the sorted names of the tools for which a worker has other settings than
// the run holds. Only a person's approval makes those the run's.
type Offer []string

// NewOffer returns the offer for the tools that the steps call, and for those that are known to be needed.
func NewOffer(s wire.Settings, steps []plan.Step, needed []string) Offer {
	if len(steps) == 0 || len(s.Offered) == 0 {
		return nil
	}
	tools := slices.DeleteFunc(slices.Concat(needed, plan.ToolsOf(steps...)), func(name string) bool { return s.Offered[name] == "" })
	slices.Sort(tools)
	return slices.Compact(tools)
}

// Describe says what a person accepts by approving. It is empty for an empty offer.
func (o Offer) Describe(s wire.Settings) string {
	const most = 10
	if len(o) == 0 {
		return ""
	}
	var changes []string
	for _, name := range o[:min(len(o), most)] {
		changes = append(changes, fmt.Sprintf("%s (%s)", name, strings.Join(wire.Difference(s.Tools[name], s.Offered[name]), ", ")))
	}
	if len(o) > most {
		changes = append(changes, fmt.Sprintf("and %d more tools", len(o)-most))
	}
	return fmt.Sprintf("the settings of %s have changed, and no worker still has the settings that this run started with. "+
		"If you approve, the run's calls use the new settings, from the config of %s. To keep the old settings, resume the run with the config that it began with",
		strings.Join(changes, ", "), s.Worker)
}

// Fingerprints returns the distinct fingerprints of the settings on offer.
func (o Offer) Fingerprints(s wire.Settings) (offered []string) {
	for _, name := range o {
		offered = append(offered, s.Offered[name])
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}

// Accept gives the run the settings on offer, and returns them by tool. That includes
// the other tools whose settings changed in the very same way, as those of one server do.
func (o Offer) Accept(s *wire.Settings) map[string]string {
	if len(o) == 0 {
		return nil
	}
	was, accepted := *s, map[string]string{}
	s.Tools, s.Offered = maps.Clone(was.Tools), maps.Clone(was.Offered) //workflowcheck:ignore Cloning does not depend on order.
	//workflowcheck:ignore Each tool is dealt with on its own.
	for name, offered := range was.Offered {
		if slices.ContainsFunc(o, func(m string) bool { return was.Tools[m] == was.Tools[name] && was.Offered[m] == offered }) {
			accepted[name], s.Tools[name] = offered, offered
			delete(s.Offered, name)
		}
	}
	return accepted
}
