// Package standin lets a caller, such as an evaluation, replace a worker's config,
// tools and lessons. It travels in the context given to activities.Open, so that
// none of it is part of the public API.
package standin

import (
	"context"
	"encoding/json"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// A Setup makes a worker that calls no real tool.
type Setup struct {
	// Config is used in place of a file.
	Config *config.Config
	// Call answers every tool call, those of a preset's own tools too.
	Call func(name string, args json.RawMessage) (json.RawMessage, error)
	// Recall holds the lessons that the planner sees, and Learn takes the new
	// ones. Either may be nil.
	Recall, Learn *blob.Store
}

type key struct{}

func With(ctx context.Context, s *Setup) context.Context { return context.WithValue(ctx, key{}, s) }

// From returns the Setup that ctx carries, or nil.
func From(ctx context.Context) *Setup {
	s, _ := ctx.Value(key{}).(*Setup)
	return s
}

// Tool returns a tool with this spec, whose calls go to s.Call.
func (s *Setup) Tool(spec plan.Tool) tool.Tool { return stub{spec, s} }

type stub struct {
	spec  plan.Tool
	setup *Setup
}

func (d stub) Spec() plan.Tool { return d.spec }

func (d stub) Call(_ context.Context, args json.RawMessage) (json.RawMessage, error) {
	return d.setup.Call(d.spec.Name, args)
}
