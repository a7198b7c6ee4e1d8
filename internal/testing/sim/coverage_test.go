package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// wanted is what the seeds must reach between them. Without it, a workflow that
// did nothing would keep every promise.
var wanted = map[string][]string{
	"outcome":              {"completed", "partial", "unreachable", "rejected", "expired", "canceled"},
	"question":             {"ask", "confirm", "unknown_outcome", "blocked"},
	"unknown outcome":      {"done", "retry", "fail", "retry of a write that landed"},
	"gate":                 {"first", "writes", "always"},
	"review":               {"before_writes", "every_step", "never"},
	"version by":           {"file", "model", "person"},
	"write covered by":     {"a person", "auto-approval", "carry-over", "a rule", "a rule, after another with no gate"},
	"vote":                 {"genuine", "no proof", "another gate's proof", "other calls"},
	"write for finance":    {"approved by 1", "approved by 2", "approved by 3", "under writes", "under first", "with --yes", "of a child"},
	"question for finance": {"confirm", "unknown_outcome"},
	"model task":           {"plan", "replan", "review", "extend", "llm", "agent"},
	"step status":          {"pending", "running", "done", "unexpected", "failed", "unknown", "skipped"},
	"read":                 {"explore", "reconcile", "require", "ahead", "ahead, in a loop", "refresh"},
	"gap":                  {"rule", "ledger", "lint", "dropped claim", "require", "left out", "depends on one left out", "vanished"},
	"blunder":              {"early", "bare", "malformed", "wrong digest", "wrong answer", "wrong call"},
	"tool done":            append([]string{"look", "peek", "audit", "llm", "agent", "subplan", "ask_user", "wait"}, writeTools...),
	"change set":           {"later", "allowed", "approved", "excepted", "refused", "for the same plan again"},
	"exception":            {"under writes", "under first", "under always", "lifted, and the write sent"},
	"write by value": {
		"as shown", "with a pending id", "at another place in its list", "under an earlier gate", "after its values changed", "of a child",
	},
	"repeat": {
		"shown at its first gate", "held back, and then shown", "of another run", "of a run with the same id",
		"of another run's once key", "of its own once key", "with a warning", "another run is held back",
	},
	"step": {
		"needs", "reference", "vars", "when", "require", "expect", "independent", "repeat", "poll", "open plan",
		"for_each", "for_each with a body",
	},
	"limit": {"max_replans", "max_steps", "max_tool_calls", "max_model_calls", "max_tokens", "max_cost_usd", "max_time", "max_parallel"},
	"write": {
		"holds a model's values", "repeated on purpose", "sent again under its key",
		"sent again when it surely had not happened", "settled by its reconcile read", "taken back unsent",
	},
	"fault": {
		"crash before the call", "write lost before its lease", "crash after the call", "effect, then an error", "late effect", "late attempt",
		"tool refused", "tool failed", "tool busy", "tool cut", "tool hang",
		"model 401", "model 429", "model 500", "model 503", "model hang", "model cut off", "model no usage", "model empty", "model overflow",
	},
	"resume": {"of a run that is partial", "of a run that is canceled", "of a run that is expired", "of an undo", "tries broken steps again"},
	"undo":   {"reverses a write", "reverses a child's write", "after another", "completes"},
	"lie":    {"a reply that cannot be used", "a write again under a new id", "an answer with no steps", "a person's edit undone"},
	"person": {"acts twice", "is late", "is refused", "edits unasked", "pauses", "sends an update", "approves without naming a version"},
	"run":    {"is idle", "completes with its claims", "continues as new", "continues as new with a live child", "a child continues as new"},
}

func checkCoverage(t *testing.T, counts map[string]int) {
	t.Helper()
	for _, group := range slices.Sorted(maps.Keys(wanted)) {
		for _, feature := range wanted[group] {
			if counts[group+": "+feature] == 0 {
				t.Errorf("no seed reached %s: %s", group, feature)
			}
		}
	}
}

func tabulate(counts map[string]int) string {
	var b strings.Builder
	last := ""
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		group, feature, _ := strings.Cut(name, ": ")
		if group != last {
			fmt.Fprintf(&b, "\n%-17s %s %d", group, feature, counts[name])
		} else {
			fmt.Fprintf(&b, "; %s %d", feature, counts[name])
		}
		last = group
	}
	return b.String()
}
