package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
)

var fleet = map[string]Endpoint{
	"small":   {ContextWindow: 1000},
	"default": {ContextWindow: 1000, MaxOutputTokens: 300, Timeout: 9e9},
	"large":   {ContextWindow: 9000},
	"spare":   {},
}

func policy(t *testing.T, text string) (r Routing) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPick(t *testing.T) {
	r := policy(t, `{"version": 3, "escalate": ["default", "large"], "fallback": ["spare"], "rules": [
		{"tasks": ["llm"], "max_input_tokens": 2000, "model": "small", "max_output_tokens": 50, "timeout": "1s"},
		{"tasks": ["review"], "model": "small", "escalate": [], "fallback": []},
		{"min_input_tokens": 5000, "model": "large"}]}`)
	equal(t, r.Check(fleet), nil)
	equal(t, r.Pick(fleet, "llm", 10, nil), Choice{wire.Route{Model: "small", Policy: "3", Reason: "rule 1 matches llm with 10 input tokens"}, 50, 1e9})
	equal(t, r.Pick(fleet, "plan", 10, nil), Choice{wire.Route{Model: "default", Policy: "3", Reason: "the default model"}, 300, 9e9})
	for _, c := range []struct {
		task                        string
		tokens                      int
		setbacks, model, escalation string
	}{
		{"plan", 5000, "", "large", ""},
		{"llm", 2000, "", "large", "small: 2000 input tokens are over its window of 1000"},
		{"llm", 10, "small:invalid", "default", "small: invalid"},
		{"llm", 10, "small:invalid small:invalid", "default", "small: invalid"},
		{"llm", 10, "small:expect default:no_tools", "large", "default: no_tools"},
		{"llm", 10, "small:expect default:expect large:expect", "large", "default: expect"},
		{"llm", 10, "small:cut_off", "small", ""},
		{"llm", 10, "small:cut_off small:cut_off", "default", "small: cut_off"},
		{"llm", 10, "small:overflow", "large", "small: overflow"},
		{"llm", 10, "small:down", "spare", "small: down"},
		{"llm", 10, "small:blocked spare:down", "spare", "small: blocked"},
		{"plan", 10, "default:down spare:invalid", "large", "spare: invalid"},
		{"plan", 5000, "large:invalid", "large", ""},
		{"llm", 10, "large:overflow", "large", ""},
		{"review", 2000, "small:invalid small:down", "small", ""},
		{"llm", 10, "removed:down", "small", ""},
	} {
		var setbacks []wire.Setback
		for field := range strings.FieldsSeq(c.setbacks) {
			model, cause, _ := strings.Cut(field, ":")
			setbacks = append(setbacks, wire.Setback{Model: model, Cause: cause})
		}
		if got := r.Pick(fleet, c.task, c.tokens, setbacks); got.Model != c.model || got.Escalation != c.escalation {
			t.Errorf("%+v: got %+v", c, got.Route)
		}
	}
}

func TestServes(t *testing.T) {
	r := policy(t, `{"version": 1, "rules": [
		{"tasks": ["plan"], "max_input_tokens": 10, "model": "small", "fallback": ["spare"]},
		{"tasks": ["agent"], "model": "large"}]}`)
	for task, want := range map[string][]string{"plan": {"default", "small", "spare"}, "agent": {"large"}, "llm": {"default"}} {
		var got []string
		for _, key := range []string{"default", "large", "small", "spare"} {
			if r.Serves(fleet, key, task) {
				got = append(got, key)
			}
		}
		equal(t, got, want)
	}
}

func TestPickWithNoPolicy(t *testing.T) {
	down := []wire.Setback{{Model: "default", Cause: "down"}}
	equal(t, Routing{}.Pick(fleet, "plan", 5000, down).Model, "default")
	equal(t, Routing{}.Pick(map[string]Endpoint{"one": {}}, "plan", 1, nil).Model, "one")
	equal(t, Routing{}.Pick(map[string]Endpoint{"b": {}, "a": {}}, "plan", 1, nil).Model, "a")
	equal(t, Routing{}.Pick(nil, "plan", 1, nil), Choice{})
	equal(t, Routing{}.Check(nil), nil)
}

func TestRoutingCheck(t *testing.T) {
	models := map[string]Endpoint{"a": {ContextWindow: 100}, "b": {}}
	for text, want := range map[string]string{
		`{"rules":[{"model":"a"}]}`:                                           "version is missing",
		`{"rules":[{"model":"c"}]}`:                                           `rule 1: model names "c", which is not under models (a, b)`,
		`{"rules":[{}]}`:                                                      "rule 1 has no model",
		`{"fallback":["a","a"]}`:                                              "twice",
		`{"rules":[{"model":"a","tasks":["plna"]}]}`:                          `"plna" is not a task`,
		`{"rules":[{"model":"a","max_input_tokens":5}]}`:                      "have no model",
		`{"rules":[{"model":"a","max_output_tokens":100}]}`:                   "no room",
		`{"rules":[{"model":"a","min_input_tokens":6,"max_input_tokens":5}]}`: "matches nothing",
		`{"version":"v1","rules":[{"model":"a","max_input_tokens":5},{"model":"b","min_input_tokens":6}]}`: "<nil>",
	} {
		holds(t, fmt.Sprint(policy(t, text).Check(models)), want)
	}
}
