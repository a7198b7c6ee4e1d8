package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

// defaultModel takes the calls that no rule matches.
const defaultModel = "default"

// tasks are those of the engine, and then those of research.
var tasks = []string{"plan", "replan", "review", "extend", "llm", "agent", "query", "extract", "assess", "write", "grade"}

// Routing is the policy that gives each call its model. The zero value sends
// every call to the default model.
type Routing struct {
	// Version is recorded with every call, so that a choice can be traced to
	// the policy that made it.
	Version Version `json:"version,omitempty"`
	// Rules are tried in order, and the first that matches decides.
	Rules []Rule `json:"rules,omitempty"`
	// Escalate and Fallback serve the calls whose rule has no list of its own.
	Escalate []string `json:"escalate,omitempty"`
	Fallback []string `json:"fallback,omitempty"`
}

// A Version names a policy. It may be written as text or as a number.
type Version string

func (v *Version) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(v)) == nil {
		return nil
	}
	if json.Unmarshal(data, &number) != nil {
		return errors.New("version must be a number or text")
	}
	*v = Version(number)
	return nil
}

// A Rule sends some calls to a model.
type Rule struct {
	// Tasks is empty to match every task.
	Tasks []string `json:"tasks,omitempty"`
	// MinInputTokens and MaxInputTokens are inclusive; 0 is no bound.
	MinInputTokens int    `json:"min_input_tokens,omitempty"`
	MaxInputTokens int    `json:"max_input_tokens,omitempty"`
	Model          string `json:"model"`
	// MaxOutputTokens and Timeout replace those of whichever model takes the call.
	MaxOutputTokens int           `json:"max_output_tokens,omitempty"`
	Timeout         plan.Duration `json:"timeout,omitempty"`
	// Escalate lists stronger models, for when one cannot do the task, and
	// Fallback lists stand-ins, for when one cannot be reached. Nil means the
	// policy's list, and empty means none.
	Escalate []string `json:"escalate,omitzero"`
	Fallback []string `json:"fallback,omitzero"`
}

func (r Rule) matches(task string, inputTokens int) bool {
	return (len(r.Tasks) == 0 || slices.Contains(r.Tasks, task)) &&
		inputTokens >= r.MinInputTokens && (r.MaxInputTokens == 0 || inputTokens <= r.MaxInputTokens)
}

// Check reports every mistake in the policy, and any call that it leaves with no model.
func (r Routing) Check(models map[string]Endpoint) error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	known := strings.Join(slices.Sorted(maps.Keys(models)), ", ")
	checkNames := func(field string, names ...string) {
		for i, name := range names {
			_, found := models[name]
			refuse(!found, "%s names %q, which is not under models (%s)", field, name, known)
			refuse(slices.Index(names, name) < i, "%s names %q twice", field, name)
		}
	}
	refuse(r.Version == "" && len(r.Rules)+len(r.Escalate)+len(r.Fallback) > 0,
		"version is missing: add one, such as version: 1, and change it with the policy")
	checkNames("escalate", r.Escalate...)
	checkNames("fallback", r.Fallback...)
	for i, rule := range r.Rules {
		at := fmt.Sprintf("rule %d", i+1)
		if refuse(rule.Model == "", "%s has no model: name one of %s", at, known); rule.Model != "" {
			checkNames(at+": model", rule.Model)
		}
		checkNames(at+": escalate", rule.Escalate...)
		checkNames(at+": fallback", rule.Fallback...)
		for _, task := range rule.Tasks {
			refuse(!slices.Contains(tasks, task), "%s: %q is not a task: use %s", at, task, strings.Join(tasks, ", "))
		}
		refuse(min(rule.MinInputTokens, rule.MaxInputTokens, rule.MaxOutputTokens) < 0 || rule.Timeout < 0,
			"%s: token counts and timeout must not be negative", at)
		refuse(rule.MaxInputTokens > 0 && rule.MinInputTokens > rule.MaxInputTokens,
			"%s: min_input_tokens is above max_input_tokens, so it matches nothing", at)
		window := models[rule.Model].ContextWindow
		refuse(window > 0 && rule.MaxOutputTokens >= window,
			"%s: max_output_tokens leaves no room for a prompt in the context window of %s (%d)", at, rule.Model, window)
	}
	if _, found := models[defaultModel]; !found && len(models) > 1 {
		open := slices.DeleteFunc(slices.Clone(tasks), r.covers)
		refuse(len(open) > 0, "some calls (%s) have no model: name one of the models %q, or end the rules with one that has only a model",
			strings.Join(open, ", "), defaultModel)
	}
	return errors.Join(problems...)
}

// covers reports whether some rule matches the task at every size of input.
func (r Routing) covers(task string) bool {
	for size := 0; ; {
		i := slices.IndexFunc(r.Rules, func(rule Rule) bool { return rule.matches(task, size) })
		if i < 0 {
			return false
		}
		if r.Rules[i].MaxInputTokens == 0 {
			return true
		}
		size = r.Rules[i].MaxInputTokens + 1
	}
}
