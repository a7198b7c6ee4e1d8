package plan

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Effect says whether a tool changes anything.
type Effect string

// The effects. A tool that states neither is a write.
const (
	Read  Effect = "read"
	Write Effect = "write"
)

// A Tool is all that a plan, a planner and a run may know of a tool. It enters
// the run's history, so it holds no address and no secret.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Reference is what a caller has to look things up in, such as a database's tables. Unlike a description, it is never cut short.
	Reference string `json:"reference,omitempty"`
	Effect    Effect `json:"effect,omitempty"`
	// Idempotent marks a write that is safe to send again with the same key.
	Idempotent bool `json:"idempotent,omitempty"`
	// Confirm asks a person before every call.
	Confirm bool `json:"confirm,omitempty"`
	// Outbound marks a read whose arguments go to an outside service.
	Outbound bool `json:"outbound,omitempty"`
	// Summary is a template over `args` that tells an approver, in one line, what a call does.
	Summary string `json:"summary,omitempty"`
	Once    *Once  `json:"once,omitempty"`
	// NoCache makes every read a call, even if an equal one was just made.
	NoCache bool `json:"no_cache,omitempty"`
	// Timeout bounds one attempt. Zero means DefaultTimeout.
	Timeout Duration `json:"timeout,omitempty"`
	// Input and Output are JSON Schemas. Either may be absent.
	Input     json.RawMessage `json:"input,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
	Reconcile *Reconcile      `json:"reconcile,omitempty"`
	Undo      *Undo           `json:"undo,omitempty"`
	// Routine is set for a preset's tool that makes calls of its own.
	Routine *Routine `json:"routine,omitempty"`
}

// A Routine says what one call of a tool may itself call, and spend.
type Routine struct {
	Tools    []string `json:"tools,omitempty"`
	Expected Usage    `json:"expected"`
	Greatest Usage    `json:"greatest"`
}

// Manual returns the description together with the reference.
func (t Tool) Manual() string { return strings.TrimSpace(t.Description + " " + t.Reference) }

// Writes reports whether the tool must be treated as a write.
func (t Tool) Writes() bool { return t.Effect != Read }

// Reconcile names the read that tells whether a write in doubt happened. Its
// expressions see the write's `args`, and DoneIf sees the read's `result` too.
type Reconcile struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args,omitempty"`
	DoneIf string          `json:"done_if"`
	// SettlesWithin is the longest that a sent write may take to show. Without
	// it, a false DoneIf proves nothing and a person is asked.
	SettlesWithin Duration `json:"settles_within,omitempty"`
}

// Once allows one write for each key, across runs, unless a person who is shown the first approves another.
type Once struct {
	// Key is an expression over `args`.
	Key string `json:"key"`
	// Within is how long a key stays taken. Zero is for ever.
	Within Duration `json:"within,omitempty"`
}

// KeyOf returns a call's key, as JSON.
func (o *Once) KeyOf(args json.RawMessage) (json.RawMessage, error) {
	key, err := scopeOf(nameArgs, args).Eval(o.Key)
	if err != nil {
		return nil, fmt.Errorf("the tool's once.key cannot be evaluated: %w", err)
	}
	return Canonical(key)
}

// Summarize returns the tool's summary of a call, or "" if it has none or the arguments do not fit it.
func (t Tool) Summarize(args json.RawMessage) string {
	text, _ := scopeOf(nameArgs, args).Text(t.Summary)
	return text
}

// Undo names the call that reverses a write. Its arguments see the write's
// `args` and `result`.
type Undo struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
}

// A Catalog holds the tools of a run, by name.
type Catalog map[string]Tool

// The names of the tools that the config's search and fetch give.
const (
	ToolWebSearch = "web_search"
	ToolWebGet    = "web_get"
)

// The names of the tools that the engine itself provides.
const (
	ToolLLM     = "llm"
	ToolAgent   = "agent"
	ToolSubplan = "subplan"
	ToolAskUser = "ask_user"
	ToolWait    = "wait"
)
