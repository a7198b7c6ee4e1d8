package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/plan"
)

// A Log is the attempts of a run and its children, in the order that they were sent.
type Log struct {
	Run      string    `json:"run"`
	Attempts []Attempt `json:"attempts"`
	// Missing names the histories and blobs that could not be read.
	Missing []Finding `json:"missing"`
}

// An Attempt is one try at a model call or a tool call.
type Attempt struct {
	Place
	// Kind is model, read or write.
	Kind string `json:"kind"`
	// Step is empty for a call of the planner.
	Step string `json:"step,omitempty"`
	// Purpose is a model's task, or why a tool was called: step, ahead, require, reconcile, agent or routine.
	Purpose string      `json:"purpose"`
	Tool    string      `json:"tool,omitempty"`
	Route   *wire.Route `json:"route,omitempty"`
	Attempt int         `json:"attempt"`
	Key     string      `json:"key,omitempty"`
	// Input is a tool's arguments or a model's prompt, and Output its result or reply.
	// Either is absent if its blob is missing.
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// Outcome is the tool's or the model's own, or else withheld, lost or in_flight.
	Outcome string        `json:"outcome"`
	Error   string        `json:"error,omitempty"`
	At      time.Time     `json:"at"`
	Elapsed plan.Duration `json:"elapsed"`
	// Worker is the Temporal identity of the worker that made it.
	Worker string `json:"worker,omitempty"`
	// Charge is set for a model call.
	Charge *Charge `json:"charge,omitempty"`
	Erased bool    `json:"erased,omitempty"`
}

// Of reports whether the attempt is of a step, of one of its for_each calls, or
// of a task of the planner.
func (t Attempt) Of(step string) bool {
	return cmp.Or(t.Step, t.Purpose) == step || strings.HasPrefix(t.Step, step+"[") || strings.HasPrefix(t.Step, step+".")
}

// A Charge is what one attempt at a model call counts against the limits.
type Charge struct {
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	CostUSD      float64 `json:"cost_usd"`
	// Metered is false if the endpoint reported nothing, and these are upper bounds.
	Metered bool `json:"metered"`
	// CacheReadTokens and CacheWriteTokens are parts of InputTokens.
	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// CostReported is true if CostUSD is the provider's own figure.
	CostReported bool `json:"cost_reported,omitempty"`
}

// Attempts lists the attempts of the run that Run would audit.
func Attempts(ctx context.Context, source history.Source, blobs *blob.Store, workflowID string) (*Log, error) {
	a, err := examine(ctx, source, blobs, workflowID)
	if err != nil {
		return nil, err
	}
	log := &Log{Run: a.report.Run, Attempts: []Attempt{}, Missing: []Finding{}}
	for _, c := range a.calls {
		if within(c.Run, workflowID) {
			log.Attempts = append(log.Attempts, a.describe(c))
		}
	}
	for _, f := range a.report.Missing {
		if f.Promise == "" {
			log.Missing = append(log.Missing, f)
		}
	}
	return log, nil
}

func (a *auditor) describe(c *call) Attempt {
	t := Attempt{
		Place: c.Place, Step: c.id.step, Purpose: c.id.purpose, Attempt: c.attempt(), Outcome: "lost", Error: c.lost,
		At: c.dispatched, Elapsed: c.elapsed(), Worker: c.worker, Erased: !c.kept,
	}
	var input, output wire.Value
	if in := c.toolIn; in != nil {
		t.Kind, t.Tool, t.Key, input = "read", in.Tool, in.Key, in.Args
		if c.write != nil {
			t.Kind = "write"
		}
	}
	if out := c.toolOut; out != nil {
		t.Outcome, t.Error, output = string(out.Outcome), out.Error, out.Result
		if c.withheld() {
			t.Outcome = "withheld"
		}
	}
	if in := c.modelIn; in != nil {
		t.Kind, t.Route, input = "model", &in.Route, in.Prompt
		t.Charge = &Charge{InputTokens: in.MaxInput, OutputTokens: in.MaxOutput, CostUSD: in.Charge(c.modelOut).CostUSD}
	}
	if out := c.modelOut; out != nil {
		t.Outcome, t.Error, output = string(out.Outcome), out.Error, out.Reply
		if out.Metered {
			t.Charge.InputTokens, t.Charge.OutputTokens, t.Charge.Metered = out.InputTokens, out.OutputTokens, true
			t.Charge.CacheReadTokens, t.Charge.CacheWriteTokens, t.Charge.CostReported = out.CacheReadTokens, out.CacheWriteTokens, out.CostUSD > 0
		}
	}
	if c.pending {
		t.Outcome = outcomeInFlight
	}
	t.Input, _ = a.load(c.Place, input)
	t.Output, _ = a.load(c.Place, output)
	return t
}
