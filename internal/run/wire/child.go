package wire

import "github.com/planward/planward/plan"

// A ModelCall is what a model call keeps between attempts, and while it is blocked.
type ModelCall struct {
	Attempt   int       `json:"attempt,omitempty"`
	Setbacks  []Setback `json:"setbacks,omitempty"`
	MaxBytes  int       `json:"max_bytes,omitempty"`
	MinOutput int       `json:"min_output,omitempty"`
	// Model and Bytes are those of the latest attempt.
	Model string `json:"model,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
}

// ChildResult is what a parent reads of a child workflow's result: part of a
// subplan's status, or all that an agent or a routine returns.
type ChildResult struct {
	Status    string        `json:"status"`
	Reason    string        `json:"reason,omitempty"`
	Exhausted string        `json:"exhausted,omitempty"`
	Answer    string        `json:"answer"`
	Gaps      []string      `json:"gaps"`
	Usage     plan.Usage    `json:"usage"`
	TimeUsed  plan.Duration `json:"time_used"`
	Replans   int           `json:"replans,omitempty"`

	Result Value      `json:"result,omitzero"`
	Call   *ModelCall `json:"call,omitempty"`
	// ChangedTools are those whose settings no worker has any more, which stopped an agent or a routine.
	ChangedTools []string `json:"stale,omitempty"`
}
