package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// A Choice is the model for one call, with the call's limits.
type Choice struct {
	wire.Route
	// MaxTokens is the cap that the user set on the reply, or 0.
	MaxTokens int
	Timeout   plan.Duration
}

// Pick chooses the model for a call, given its setbacks so far, oldest first.
// With nowhere further to go it stays on the model of the last setback.
//
// It depends on its arguments alone, so models should have had their defaults
// applied. If there are none, Model is empty.
func (r Routing) Pick(models map[string]Endpoint, task string, inputTokens int, setbacks []wire.Setback) Choice {
	if len(models) == 0 {
		return Choice{}
	}
	rule, reason := r.match(models, task, inputTokens)
	w := walk{models: models, rule: rule, inputTokens: inputTokens, failed: map[string]bool{}, cutOffs: map[string]int{}}
	w.Route = wire.Route{Model: rule.Model, Policy: cmp.Or(string(r.Version), "none"), Reason: reason}
	if !w.fits(rule.Model) {
		w.move(w.stronger(), 0, fmt.Sprintf("%d input tokens are over its window of %d", inputTokens, models[rule.Model].ContextWindow))
	}
	for _, setback := range setbacks {
		w.recordFailure(setback)
	}
	chosen := models[w.Model]
	return Choice{
		Route:     w.Route,
		MaxTokens: cmp.Or(rule.MaxOutputTokens, chosen.MaxOutputTokens),
		Timeout:   cmp.Or(rule.Timeout, chosen.Timeout, defaultTimeout),
	}
}

// Serves reports whether any call of a task can come to a model.
func (r Routing) Serves(models map[string]Endpoint, key, task string) bool {
	// The rule for a call changes only at these sizes.
	sizes := []int{0}
	for _, rule := range r.Rules {
		sizes = append(sizes, rule.MinInputTokens, rule.MaxInputTokens+1)
	}
	return len(models) > 0 && slices.ContainsFunc(sizes, func(size int) bool {
		rule, _ := r.match(models, task, size)
		return rule.Model == key || slices.Contains(rule.Escalate, key) || slices.Contains(rule.Fallback, key)
	})
}

// match returns the rule for a call, with the policy's lists filled in.
func (r Routing) match(models map[string]Endpoint, task string, inputTokens int) (rule Rule, reason string) {
	i := slices.IndexFunc(r.Rules, func(rule Rule) bool {
		_, found := models[rule.Model]
		return found && rule.matches(task, inputTokens)
	})
	_, hasDefault := models[defaultModel]
	switch {
	case i >= 0:
		rule, reason = r.Rules[i], fmt.Sprintf("rule %d matches %s with %d input tokens", i+1, task, inputTokens)
	case hasDefault:
		rule.Model, reason = defaultModel, "the default model"
	case len(models) == 1:
		rule.Model, reason = slices.Collect(maps.Keys(models))[0], "the only model"
	default:
		rule.Model, reason = slices.Min(slices.Collect(maps.Keys(models))), "the first model by name"
	}
	if rule.Escalate == nil {
		rule.Escalate = r.Escalate
	}
	if rule.Fallback == nil {
		rule.Fallback = r.Fallback
	}
	return rule, reason
}

// A walk follows one call from model to model. It never returns to one that failed.
type walk struct {
	wire.Route
	models      map[string]Endpoint
	rule        Rule
	inputTokens int
	failed      map[string]bool
	cutOffs     map[string]int
}

func (w *walk) recordFailure(s wire.Setback) {
	if _, found := w.models[s.Model]; !found {
		return
	}
	// The setback says where the call really was. A prompt that has since been
	// shortened may match another rule.
	if s.Model != w.Model {
		w.Model, w.Escalation = s.Model, ""
	}
	switch wire.ModelOutcome(s.Cause) {
	case wire.ModelDown, wire.ModelBlocked:
		w.move(w.rule.Fallback, 0, s.Cause)
	case wire.ModelOverflow:
		w.move(w.stronger(), w.models[s.Model].ContextWindow, s.Cause)
	case wire.ModelCutOff:
		// The first cut is answered with more room on the same model.
		if w.cutOffs[s.Model]++; w.cutOffs[s.Model] > 1 {
			w.move(w.stronger(), 0, s.Cause)
		}
	case wire.ModelInvalid, wire.ModelNoTools, wire.CauseExpect:
		w.move(w.stronger(), 0, s.Cause)
	}
}

// stronger is the part of the escalation list that comes after the current model.
func (w *walk) stronger() []string {
	return w.rule.Escalate[slices.Index(w.rule.Escalate, w.Model)+1:]
}

// move goes to the first candidate that has not failed and whose window, if it
// is known, holds the input and is larger than tooSmall.
func (w *walk) move(candidates []string, tooSmall int, cause string) {
	w.failed[w.Model] = true
	for _, name := range candidates {
		e, found := w.models[name]
		if found && !w.failed[name] && w.fits(name) && (e.ContextWindow == 0 || e.ContextWindow > tooSmall) {
			w.Model, w.Escalation = name, w.Model+": "+cause
			return
		}
	}
}

func (w *walk) fits(name string) bool {
	window := w.models[name].ContextWindow
	return window == 0 || w.inputTokens <= window
}
