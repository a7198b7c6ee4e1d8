// Package preset defines how a kind of work, such as research, is put on the one
// engine: as a prompt, tools, lint rules and limits. The engine knows no preset
// by name.
package preset

import (
	"context"
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.uber.org/zap"
)

// Env is what a worker lends to its presets.
type Env struct {
	Config  *config.Config
	DataDir string
	Tool    func(name string) (tool.Tool, bool)
	Log     *zap.Logger
}

// A Kind is a preset as a worker lists it.
type Kind struct {
	Open Opener
	// Paths returns every path on the worker that a run's options name. The worker
	// checks them before it first opens the preset for that run.
	Paths func(c *config.Config, options json.RawMessage) ([]Path, error)
}

// An Opener makes a preset for a run's options. Its error says what is wrong with
// them. A worker keeps the preset for all runs with equal options, and opens it
// again after a restart, so it must be quick and safe for concurrent use.
type Opener func(ctx context.Context, env Env, options json.RawMessage) (*Preset, error)

// A Preset changes what a run's planner is told, and what it can call. Every
// field is optional. Its functions run as activities, whose results are recorded.
type Preset struct {
	// Instructions come before the config's.
	Instructions string
	Tools        []tool.Tool
	Routines     []Routine
	// Keep picks the config's and the built-in tools that stay. Nil keeps all.
	Keep func(plan.Tool) bool
	// Limits stand where neither the config nor the run states any.
	Limits plan.LimitSettings
	// Review stands unless the run states one.
	Review plan.Review

	// ApprovesPlan opens the gate on the plan before anything runs, where the config would wait for the first write.
	ApprovesPlan bool

	// NoLessons keeps what earlier runs learned from the planner.
	NoLessons bool

	// NoIntent is for work that makes no write, whatever its goal sounds like.
	NoIntent bool

	// Opening gives the first version for a goal, in place of the planner.
	Opening func(goal string) *plan.Plan
	// Compose and Parse stand in for planner.Compose and planner.Parse.
	Compose func(b planner.Briefing, maxBytes int) (wire.Prompt, error)
	Parse   func(content string, run Run) (planner.Decision, plan.Findings)
	// Amend may change a draft's steps to come before it is linted, numbered and
	// shown. It must leave a plan that it has amended before as it is.
	Amend func(ctx context.Context, d *Draft) error
	// Lint runs on every version that passes plan.Lint.
	Lint func(ctx context.Context, d *Draft) (plan.Findings, error)

	Close func() error
}

// Run is where a run stands when a plan is proposed.
type Run struct {
	Goal string
	// Task is what the model was asked, or "" for a plan that no model wrote just now.
	Task   string
	Tools  plan.Catalog
	Limits plan.Limits
	// ReplansLeft does not count the replan in hand.
	ReplansLeft int
	// Current is empty before the first version.
	Current *plan.Plan
	// Status holds each step that has started, and Result loads its result, or nil.
	Status map[string]plan.Status
	Result func(id string) (json.RawMessage, error)
	// Script is what a script for this run is compiled against.
	Script script.Context
}

// A Draft is a version that is being checked.
type Draft struct {
	Run
	// Plan's first Frozen steps have run, and must not be changed.
	Plan   *plan.Plan
	Frozen int

	// Diff, which Lint may set, is a unified diff of what the steps to come would
	// do. The approver sees it.
	Diff string
	// Gaps, which Lint may set, name what the goal needs and this version cannot do.
	Gaps []string
}

// A Routine is a read tool that makes model calls and reads of its own, as a child
// workflow in which each is an activity. Spec.Routine must be set.
type Routine struct {
	Spec plan.Tool
	// Next decides what to do. It is called with no State first, and then with the
	// replies to the calls that it last asked for.
	Next func(ctx context.Context, p Progress) (Move, error)
}

// Progress is where a routine stands.
type Progress struct {
	Args, State json.RawMessage
	Replies     []Reply
	Now         time.Time
}

// A Move is more calls, or the end.
type Move struct {
	// State comes back with the replies.
	State json.RawMessage
	// Calls are made in parallel, after Wait. There may be at most 64.
	Calls []Call
	Wait  time.Duration

	// With no calls, the routine ends with Result, or fails with Fault.
	Result json.RawMessage
	Fault  string
	// Gaps become the run's, if the step ends done.
	Gaps []string
}

// A Call is a read of Tool with Args or, with no Tool, a model call.
type Call struct {
	// Title is shown in Temporal Web.
	Title string
	Tool  string
	Args  json.RawMessage

	// Task is what routing goes by. The result is {text}, or the object that Schema describes.
	Task   string
	Prompt string
	Schema json.RawMessage
}

// A Reply is a call's result, or why there is none after all retries and repairs.
type Reply struct {
	Result json.RawMessage
	Error  string
	// Limit is true if the call was not made because the routine's share is spent.
	Limit bool
}
