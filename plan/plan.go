// Package plan defines a plan and its rules: the file format, expressions,
// order, lint, diff and estimate. It is pure: no Temporal and no I/O.
package plan

import (
	"encoding/json"
	"slices"
)

// A Plan is a goal and the tool calls that reach it.
type Plan struct {
	Goal string `json:"goal,omitempty"`
	// Intent, if it is stated, is what the plan is held to.
	Intent Intent         `json:"intent,omitempty"`
	Vars   map[string]Var `json:"vars,omitempty"`
	Claims []Claim        `json:"claims,omitempty"`
	// Files is the map of a plan that changes code: every file that it touches.
	Files []File `json:"files,omitempty"`
	// Gaps name what the goal needs and the plan cannot do.
	Gaps  []string `json:"gaps,omitempty"`
	Steps []Step   `json:"steps"`
	// Open asks the planner for more steps when these are done.
	Open bool `json:"open,omitempty"`
	// Answer is a template. Without one, the answer is the last step's result.
	Answer string `json:"answer,omitempty"`
}

// Intent says whether a goal asks for something to be changed.
type Intent string

const (
	// IntentChange needs a write. A run that makes none does not complete.
	IntentChange Intent = "change"
	// IntentQuestion allows no write.
	IntentQuestion Intent = "question"
)

// The ways in which a step can end its run.
const (
	EndDeclined    = "declined"
	EndUnreachable = "unreachable"
)

// A Var is an input of a saved plan. One with no default is required.
type Var struct {
	Description string          `json:"description,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
}

// A Claim is something that must be true when the run ends.
type Claim struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// A File is one entry of a plan's file map.
type File struct {
	Path   string     `json:"path"`
	Change FileChange `json:"change"`
	Why    string     `json:"why,omitempty"`
}

// FileChange is what a whole plan does to a file.
type FileChange string

const (
	Create FileChange = "create"
	Modify FileChange = "modify"
	Delete FileChange = "delete"
)

// A Step is one tool call or, with ForEach, one for each item of a list. A step
// with Value, Gap or End makes no call.
type Step struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Why   string `json:"why,omitempty"`
	Tool  string `json:"tool,omitempty"`
	// Args is a JSON object whose strings may hold ${expressions}.
	Args json.RawMessage `json:"args,omitempty"`
	// Verbatim names the arguments that hold no expressions, so that a "${" in them is text.
	Verbatim []string `json:"verbatim,omitempty"`
	// StoredArgs stands in for Args in an undo whose arguments are too large for a plan.
	StoredArgs *Stored `json:"stored_args,omitempty"`

	// Value is an expression, whose value becomes the step's result.
	Value string `json:"value,omitempty"`
	// Gap is a template that names something left undone.
	Gap string `json:"gap,omitempty"`
	// End ends the run as EndDeclined or EndUnreachable. Reason is a template that says why.
	End    string `json:"end,omitempty"`
	Reason string `json:"reason,omitempty"`

	Needs []string `json:"needs,omitempty"`

	When    string `json:"when,omitempty"`
	Require string `json:"require,omitempty"`
	Expect  string `json:"expect,omitempty"`
	Poll    *Poll  `json:"poll,omitempty"`

	ForEach  string `json:"for_each,omitempty"`
	MaxItems int    `json:"max_items,omitempty"`
	// Steps is the body that ForEach runs in place of Tool.
	Steps []Step `json:"steps,omitempty"`

	Supports    []string `json:"supports,omitempty"`
	Independent bool     `json:"independent,omitempty"`
	Repeat      bool     `json:"repeat,omitempty"`
}

// Computed reports whether the step is worked out by the run itself, with no call.
func (s Step) Computed() bool { return s.Kind() != "" }

// Kind returns "value", "gap" or "end" for a computed step, and "" for any other.
func (s Step) Kind() string {
	switch {
	case s.Value != "":
		return "value"
	case s.Gap != "":
		return "gap"
	case s.End != "":
		return "end"
	}
	return ""
}

// Formula returns the template that gives a computed step's result, as Expand takes it.
func (s Step) Formula() json.RawMessage {
	if s.Value != "" {
		return appendString(nil, "${"+s.Value+"\n}")
	}
	return appendString(nil, s.Gap+s.Reason)
}

// Stored is a value in the blob store. It holds no expressions.
type Stored struct {
	// Blob is the hash of a list, and Item, counted from 1, the value's place in it.
	Blob  string `json:"blob"`
	Item  int    `json:"item"`
	Bytes int    `json:"bytes,omitempty"`
}

// Poll repeats a read until its Expect holds.
type Poll struct {
	Every Duration `json:"every"`
	For   Duration `json:"for"`
}

// Body returns the steps that a ForEach step runs for one item. A step with a
// tool is its own body. Nil is returned for a step without ForEach.
func (s Step) Body() []Step {
	if s.ForEach == "" {
		return nil
	}
	if s.Tool == "" {
		return s.Steps
	}
	return []Step{{
		ID: s.ID, Title: s.Title, Tool: s.Tool, Args: s.Args, Verbatim: s.Verbatim, Require: s.Require,
		Expect: s.Expect, Poll: s.Poll, Independent: s.Independent, Repeat: s.Repeat,
	}}
}

// Status is where a step stands in a run.
type Status string

const (
	Pending    Status = "pending"
	Running    Status = "running"
	Done       Status = "done"
	Unexpected Status = "unexpected"
	Failed     Status = "failed"
	Unknown    Status = "unknown"
	Skipped    Status = "skipped"
)

// Broken reports whether the step ended in a way that calls for a replan.
func (s Status) Broken() bool { return s == Failed || s == Unexpected }

// ToolsOf lists, sorted, the tools that steps call.
func ToolsOf(steps ...Step) (names []string) {
	for _, step := range steps {
		if names = append(names, ToolsOf(step.Steps...)...); step.Tool != "" {
			names = append(names, step.Tool)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
