package eval

import (
	"slices"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
)

func TestACaseHasOnlyTheCallsThatTheRunActedOn(t *testing.T) {
	var got []string
	for _, call := range actedOn([]toolCall{
		{in: wire.ToolInput{Step: "price", Tool: "stale"}},
		{in: wire.ToolInput{Step: "order", Tool: "kept"}},
		{in: wire.ToolInput{Step: "stock", Tool: "ahead", Purpose: wire.PurposeAhead}},
		{in: wire.ToolInput{Step: "price", Tool: "refreshed", Refresh: true}},
		{in: wire.ToolInput{Step: "pay", Tool: "held"}, out: wire.ToolOutput{Earlier: &changeset.Earlier{}}},
		{in: wire.ToolInput{Step: "pay", Tool: "sent"}},
		{in: wire.ToolInput{Step: "stock", Tool: "in its place"}},
	}) {
		got = append(got, call.in.Tool)
	}
	if want := []string{"kept", "refreshed", "sent", "in its place"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
