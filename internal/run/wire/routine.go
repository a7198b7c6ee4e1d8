package wire

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/plan"
)

// A Preset names a run's preset, with its options.
type Preset struct {
	Name    string          `json:"name"`
	Options json.RawMessage `json:"options,omitempty"`
}

// AdvanceInput is where a routine stands.
type AdvanceInput struct {
	Preset      Preset
	Tool        string
	Args, State Value
	Replies     []RoutineReply
	Now         time.Time
}

// A Move is what a routine does next: more calls or, with none, its end.
type Move struct {
	State  Value         `json:"state,omitzero"`
	Calls  []RoutineCall `json:"calls,omitempty"`
	Wait   plan.Duration `json:"wait,omitempty"`
	Result Value         `json:"result,omitzero"`
	Fault  string        `json:"fault,omitempty"`
	Gaps   []string      `json:"gaps,omitempty"`
}

// A RoutineCall is a read or, with a Task, a model call with the arguments of llm.
type RoutineCall struct {
	Title string `json:"title,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Task  string `json:"task,omitempty"`
	Args  Value  `json:"args"`
}

// A RoutineReply is a call's result, or why there is none.
type RoutineReply struct {
	Result Value
	Error  string
	Limit  bool
}
