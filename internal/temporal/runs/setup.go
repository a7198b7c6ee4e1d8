package runs

import (
	"context"
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
)

// Setup returns the tools, rules and settings that an execution last took from
// a worker's config. It is empty until a worker has taken the execution up.
func (c *Client) Setup(ctx context.Context, e Execution) (wire.Setup, error) {
	past, err := history.FromClient(c.Temporal).Execution(ctx, e.ID, e.RunID)
	if err != nil {
		return wire.Setup{}, err
	}
	// A child, and a run that continued as new, are handed theirs. Any other input holds none.
	var handed struct {
		State wire.Packed[struct {
			Setup wire.Setup `json:"setup"`
		}] `json:"planward_state"`
	}
	_ = json.Unmarshal(past.Input, &handed)
	setup := handed.State.Value.Setup
	for _, event := range past.Events {
		var read wire.Packed[wire.Setup]
		if event.Kind != history.Local || event.Name != wire.LoadSetup || json.Unmarshal(event.Data, &read) != nil {
			continue
		}
		// A result with no Gate comes from a ToolsOnly request, and is not a whole setup.
		if read.Value.Gate == "" {
			setup.Tools, setup.Rules = read.Value.Tools, read.Value.Rules
		} else {
			setup = read.Value
		}
	}
	return setup, nil
}
