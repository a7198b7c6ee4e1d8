package wire

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// A Briefing is what the planner is told of a run.
type Briefing struct {
	Setup    *Setup
	Goal     string
	Plan     *plan.Plan
	Steps    []StepState
	Failures []string
	Edits    []string
	Feedback []string
	Used     plan.Usage
	Replans  int
	Explore  int
	Queries  []string
	Draft    Value
	Findings plan.Findings

	StartedAt, Now time.Time
	Script         Script
	After          *Earlier
	// Shown is the change set that a person's feedback is about.
	Shown      Value
	Exceptions []changeset.Exception
	// Ahead holds the results of the reads that were made ahead, by their hash. AheadToReview are the new ones.
	Ahead         map[string]*Value
	AheadToReview []AheadRead
}

// Earlier is what a planner is told of the run that its own follows on from.
type Earlier struct {
	ID   string `json:"id"`
	Goal string `json:"goal"`
	// Before holds the goals of the runs that it followed in turn, the oldest first.
	Before []string `json:"before,omitempty"`
	Status string   `json:"status"`
	Answer string   `json:"answer,omitempty"`
	// Its last plan is the Script or, if it had none, the Steps. Tools names those that it uses.
	Script string          `json:"script,omitempty"`
	Steps  json.RawMessage `json:"steps,omitempty"`
	Tools  []string        `json:"tools,omitempty"`
	// Changed sums up its writes. MoreWrites counts those that Writes has no room for.
	Changed    string  `json:"changed"`
	Writes     []Entry `json:"writes,omitempty"`
	MoreWrites int     `json:"more_writes,omitempty"`
}

// A Turn is one message of an agent's history: the model's own, or the result
// of a call that it asked for, or a note on a reply that could not be used.
type Turn struct {
	Message Value
	CallID  string
	Result  Value
	Note    string
}

// A Job is the work of an llm or agent step.
type Job struct {
	// Args are the step's resolved arguments.
	Args  Value
	Tools plan.Catalog
	Turns []Turn
	// Last tells an agent to answer now.
	Last bool
}

// ComposeInput is a prompt to build: from a Briefing, or else from a Job.
type ComposeInput struct {
	Task     string
	Briefing *Briefing
	Job      *Job
	Setbacks []Setback
	// Ahead goes into ModelInput.
	Ahead string
	// MaxBytes, if set, bounds the prompt below what the model would take.
	MaxBytes int
	// MinOutput, if set, raises the room for the reply, up to the user's cap.
	MinOutput int
	// TokensLeft is what the run has not used. The prompt shrinks to fit, if it can.
	TokensLeft int
	// Settings is Settings.Models, here and below.
	Settings string
}

// Composed is a prompt, the model that it goes to, and the most that it can use.
type Composed struct {
	Fault  string     `json:"fault,omitempty"`
	Prompt Compressed `json:"prompt,omitzero"`
	Bytes  int        `json:"bytes"`
	// Unfitted is the size before fitting, which routing goes by.
	Unfitted int   `json:"unfitted"`
	Route    Route `json:"route"`
	// MaxInput is a bound on the prompt's tokens that holds for any tokenizer.
	MaxInput  int           `json:"max_input"`
	MaxOutput int           `json:"max_output"`
	Price     *plan.Price   `json:"price,omitempty"`
	Timeout   plan.Duration `json:"timeout"`
	// OutputCap is the max_output_tokens that the user set, or 0.
	OutputCap int    `json:"output_cap,omitempty"`
	Settings  string `json:"settings,omitempty"`
}

// RerouteInput asks where a call would go after its setbacks.
type RerouteInput struct {
	Task     string
	Bytes    int
	Setbacks []Setback
	Settings string
}

// ModelInput is one attempt at a model call.
type ModelInput struct {
	Run    string `json:"run"`
	Task   string `json:"task"`
	Step   string `json:"step,omitempty"`
	Route  Route  `json:"route"`
	Prompt Value  `json:"prompt"`
	// Ahead is the hash of an llm step's call that is made ahead of its place.
	Ahead string `json:"ahead,omitempty"`
	// Attempt counts from 1. The first is the one that counts as a call.
	Attempt   int           `json:"attempt"`
	MaxInput  int           `json:"max_input"`
	MaxOutput int           `json:"max_output"`
	Price     plan.Price    `json:"price"`
	Timeout   plan.Duration `json:"timeout"`
	// SurchargeUSD is reserved beyond the price. It is the most by which the
	// provider has billed an earlier call of this run above what the price allowed for.
	SurchargeUSD float64 `json:"surcharge_usd,omitempty"`
	Settings     string  `json:"settings,omitempty"`
}

// ModelOutput is how one attempt ended. If Metered is false, nobody knows what
// it used, and it is charged at the input's bounds.
type ModelOutput struct {
	Outcome ModelOutcome `json:"outcome"`
	// Reply is a Message.
	Reply        Value         `json:"reply,omitzero"`
	Error        string        `json:"error,omitempty"`
	RetryAfter   plan.Duration `json:"retry_after,omitempty"`
	Metered      bool          `json:"metered"`
	InputTokens  int           `json:"input_tokens"`
	OutputTokens int           `json:"output_tokens"`
	Elapsed      plan.Duration `json:"elapsed"`
	// Throttled marks a model that is down only by the worker's own rate limit.
	Throttled bool `json:"throttled,omitempty"`
	// CacheReadTokens and CacheWriteTokens are parts of InputTokens.
	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// CostUSD is what the provider says that it billed, or 0 if it did not say.
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// Charge returns the tokens and cost of an attempt. With a nil output, as for
// one that is in flight or lost, it returns the most that they can be.
func (in ModelInput) Charge(out *ModelOutput) plan.Usage {
	if out == nil || !out.Metered {
		cost := in.Price.Highest(in.MaxInput).Cost(in.MaxInput, in.MaxOutput)
		return plan.Usage{Tokens: in.MaxInput + in.MaxOutput, CostUSD: cost + in.SurchargeUSD}
	}
	cost := in.Price.CallCost(out.InputTokens, out.CacheReadTokens, out.CacheWriteTokens, out.OutputTokens)
	return plan.Usage{Tokens: out.InputTokens + out.OutputTokens, CostUSD: cmp.Or(out.CostUSD, cost)}
}

// InterpretInput is the reply to an llm or agent step.
type InterpretInput struct {
	Task  string
	Args  Value
	Reply Value
	// Calls are those that an agent made on its way to this reply.
	Calls []AgentCall
}

// An AgentCall is a tool call that an agent asked for.
type AgentCall struct {
	ID   string `json:"id,omitempty"`
	Tool string `json:"tool"`
	Args Value  `json:"args,omitzero"`
	// Fault is set if the arguments are not JSON.
	Fault string `json:"fault,omitempty"`
}

// Interpreted is a result, more calls to make, or a fault to tell the model of.
type Interpreted struct {
	Result Value       `json:"result,omitzero"`
	Calls  []AgentCall `json:"calls,omitempty"`
	Fault  string      `json:"fault,omitempty"`
}
