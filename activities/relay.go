package activities

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/activity"
)

// relay does the work of a local activity that another worker handed back.
func (a *Activities) relay(ctx context.Context, in wire.Relayed) (out wire.Relayed, err error) {
	if in.Here {
		ctx = context.WithValue(ctx, anyWorker{}, true)
	}
	if !activity.GetInfo(ctx).IsLocalActivity {
		var stop func()
		ctx, stop = heartbeat(ctx)
		defer stop()
	}
	out.Name = in.Name
	switch in.Name {
	case wire.LoadSetup:
		out.Data.Value, err = withJSON(ctx, a.loadSetup, in.Data.Value)
	case wire.Identify:
		out.Data.Value, err = withJSON(ctx, a.identify, in.Data.Value)
	case wire.Compose:
		out.Data.Value, err = withJSON(ctx, a.compose, in.Data.Value)
	case wire.Reroute:
		out.Data.Value, err = withJSON(ctx, a.reroute, in.Data.Value)
	case wire.ListTargets:
		out.Data.Value, err = withJSON(ctx, a.listTargets, in.Data.Value)
	default:
		err = fmt.Errorf("%s cannot be relayed", in.Name)
	}
	return out, err
}

func withJSON[In, Out any](ctx context.Context, fn func(context.Context, In) (Out, error), data json.RawMessage) (json.RawMessage, error) {
	var in In
	if err := json.Unmarshal(data, &in); err != nil {
		return nil, err
	}
	out, err := fn(ctx, in)
	if err != nil {
		return nil, err
	}
	return json.Marshal(out)
}
