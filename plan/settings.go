package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// No setting lifts these.
const (
	maxCalls    = 100_000
	maxParallel = 500
)

var defaultLimits = Limits{
	MaxReplans: 3, MaxSteps: 20, MaxToolCalls: 100, MaxModelCalls: 50, MaxTokens: 500_000,
	MaxTime: Duration(30 * time.Minute), MaxParallel: 8, FreshFor: Duration(time.Minute),
}

// Check reports a stated limit that is out of range.
func (s LimitSettings) Check() error {
	var faults []error
	count := func(name string, value *int, least, most int) {
		switch {
		case value == nil:
		case *value < least:
			faults = append(faults, fmt.Errorf("%s is %d, but must be %d or more", name, *value, least))
		case *value > most:
			faults = append(faults, fmt.Errorf("%s is %d, but must be %d or less", name, *value, most))
		}
	}
	count("max_replans", s.MaxReplans, 0, maxCalls)
	count("max_steps", s.MaxSteps, 1, maxCalls)
	count("max_tool_calls", s.MaxToolCalls, 0, maxCalls)
	count("max_model_calls", s.MaxModelCalls, 0, math.MaxInt32)
	count("max_tokens", s.MaxTokens, 0, math.MaxInt)
	count("max_parallel", s.MaxParallel, 1, maxParallel)
	count("explore", s.Explore, 0, maxCalls)
	if cost := s.MaxCostUSD; cost != nil && (*cost < 0 || math.IsNaN(*cost) || math.IsInf(*cost, 0)) {
		faults = append(faults, fmt.Errorf("max_cost_usd is %v, but must be an amount of 0 or more", *cost))
	}
	if s.MaxTime != nil && *s.MaxTime <= 0 {
		faults = append(faults, fmt.Errorf("max_time is %s, but must be more than 0s", s.MaxTime))
	}
	if s.FreshFor != nil && *s.FreshFor < 0 {
		faults = append(faults, fmt.Errorf("fresh_for is %s, but must be 0s or more", s.FreshFor))
	}
	return errors.Join(faults...)
}

// ResolveLimits gives a run its limits: the defaults (grown to fit saved, if it is not nil), then the
// config's, then the run's. A limit in the config is a ceiling: a run that asks for more gets the
// ceiling, and a note that says so.
func ResolveLimits(config, run LimitSettings, saved *Plan, tools Catalog) (limits Limits, notes []string) {
	limits = defaultLimits
	resolveLimit(&notes, "max_replans", &limits.MaxReplans, config.MaxReplans, run.MaxReplans)
	if saved != nil {
		limits.growToFit(saved, tools)
	}
	resolveLimit(&notes, "max_steps", &limits.MaxSteps, config.MaxSteps, run.MaxSteps)
	resolveLimit(&notes, "max_tool_calls", &limits.MaxToolCalls, config.MaxToolCalls, run.MaxToolCalls)
	resolveLimit(&notes, "max_model_calls", &limits.MaxModelCalls, config.MaxModelCalls, run.MaxModelCalls)
	resolveLimit(&notes, "max_tokens", &limits.MaxTokens, config.MaxTokens, run.MaxTokens)
	if config.MaxCostUSD != nil || run.MaxCostUSD != nil {
		limits.MaxCostUSD = new(float64)
		resolveLimit(&notes, "max_cost_usd", limits.MaxCostUSD, config.MaxCostUSD, run.MaxCostUSD)
	}
	resolveLimit(&notes, "max_time", &limits.MaxTime, config.MaxTime, run.MaxTime)
	resolveLimit(&notes, "max_parallel", &limits.MaxParallel, config.MaxParallel, run.MaxParallel)
	resolveLimit(&notes, "fresh_for", &limits.FreshFor, config.FreshFor, run.FreshFor)
	resolveLimit(&notes, "explore", &limits.Explore, config.Explore, run.Explore)
	limits.MaxSteps, limits.MaxToolCalls = min(limits.MaxSteps, maxCalls), min(limits.MaxToolCalls, maxCalls)
	limits.MaxParallel = min(max(limits.MaxParallel, 1), maxParallel)
	return limits, notes
}

func resolveLimit[T cmp.Ordered](notes *[]string, name string, limit, ceiling, asked *T) {
	switch {
	case ceiling != nil && asked != nil && *asked > *ceiling:
		*notes = append(*notes, fmt.Sprintf("%s is %v, the most that the config allows; the run asked for %v", name, *ceiling, *asked))
		*limit = *ceiling
	case asked != nil:
		*limit = *asked
	case ceiling != nil:
		*limit = *ceiling
	}
}

// growToFit makes room for a saved plan's greatest need, and half of each default
// on top for its revisions.
func (l *Limits) growToFit(saved *Plan, tools Catalog) {
	const longest = 365 * 24 * time.Hour
	greatest := newSurvey(saved, Context{Tools: tools, Review: ReviewNever}).need().greatest
	usage := greatest.usage(nil)
	grow := func(limit *int, need int) { *limit = max(*limit, need+*limit/2) }
	grow(&l.MaxSteps, saved.CountedSteps())
	grow(&l.MaxToolCalls, usage.ToolCalls)
	grow(&l.MaxModelCalls, usage.ModelCalls)
	grow(&l.MaxTokens, usage.Tokens)
	l.MaxTime = max(l.MaxTime, Duration(time.Duration(min(greatest.seconds, longest.Seconds()))*time.Second)+l.MaxTime/2)
}
