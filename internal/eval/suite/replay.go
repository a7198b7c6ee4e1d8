package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/planward/planward/plan"
)

// A Replay answers tool calls from a case's results. It is safe for concurrent use.
type Replay struct {
	results []Result

	mu sync.Mutex
	// turns counts the calls that each group has answered, by its first result.
	turns  map[int]int
	called map[string]bool
	made   []Call
}

func NewReplay(results []Result) *Replay {
	return &Replay{results: results, turns: map[int]int{}, called: map[string]bool{}}
}

// Call answers with the result that names the most of the call's arguments and,
// among those, follows the most calls. Results that are alike in both answer in
// turn, and the last of them repeats.
func (r *Replay) Call(tool string, args json.RawMessage) (json.RawMessage, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.called[tool] = true
	var given map[string]json.RawMessage
	_ = json.Unmarshal(args, &given) // Anything but an object has no arguments.
	var group []int
	for i, result := range r.results {
		switch {
		case result.Tool != tool || !within(result.Args, given) || !r.follows(result.After):
		case group == nil || result.outranks(r.results[group[0]]):
			group = []int{i}
		case maps.EqualFunc(result.Args, r.results[group[0]].Args, equal) && reflect.DeepEqual(result.After, r.results[group[0]].After):
			group = append(group, i)
		}
	}
	if group == nil {
		r.made = append(r.made, Call{tool, given})
		return nil, fmt.Errorf("%s has no result for these arguments", tool)
	}
	result := r.results[group[min(r.turns[group[0]], len(group)-1)]]
	r.turns[group[0]]++
	if result.Error != "" {
		return nil, errors.New(result.Error)
	}
	r.made = append(r.made, Call{tool, given})
	return result.Result, nil
}

func (r Result) outranks(other Result) bool {
	return cmp.Or(len(r.Args)-len(other.Args), len(r.After)-len(other.After)) > 0
}

// follows reports whether all of these calls have been made.
func (r *Replay) follows(calls []Call) bool {
	for _, call := range calls {
		if !slices.ContainsFunc(r.made, func(made Call) bool { return made.Tool == call.Tool && within(call.Args, made.Args) }) {
			return false
		}
	}
	return true
}

// Made lists the calls in order, but for those that a result's error refused. A
// call that the case has no result for is listed, as a real tool might have taken it.
func (r *Replay) Made() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.made)
}

// Called lists the tools that were called, with a result or without.
func (r *Replay) Called() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.called))
}

func within(some, all map[string]json.RawMessage) bool {
	for name, value := range some {
		if other, found := all[name]; !found || !equal(value, other) {
			return false
		}
	}
	return true
}

// equal takes 1042 for "1042", as a file seldom quotes an id.
func equal(a, b json.RawMessage) bool {
	plain := func(v json.RawMessage) string {
		var text string
		if json.Unmarshal(v, &text) == nil {
			return text
		}
		canonical, _ := plan.Canonical(v) // Both sides have been read as JSON.
		return string(canonical)
	}
	return plain(a) == plain(b)
}
