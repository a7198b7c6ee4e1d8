package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/writelog"
	"github.com/planward/planward/internal/temporal/once"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

func onceKeys(ctx context.Context) once.Keys {
	return once.Keys{Temporal: activity.GetClient(ctx), Queue: activity.GetInfo(ctx).TaskQueue}
}

func (a *Activities) writeLog(ctx context.Context) writelog.Log {
	return writelog.Log{Blobs: a.blobs, Queue: activity.GetInfo(ctx).TaskQueue}
}

// claimOf returns what a write holds against other runs. CheckCall has refused a call whose once key cannot be worked out.
func claimOf(spec plan.Tool, args json.RawMessage, key string) *wire.Claim {
	claim := &wire.Claim{Key: key, Hash: plan.CallHash(spec.Name, args)}
	if spec.Once != nil {
		onceKey, _ := spec.Once.KeyOf(args)
		claim.Once = plan.CallHash(spec.Name, onceKey)
	}
	return claim
}

// A claimed write may be sent unless held is true. Earlier is the write that it repeats, if any.
type claimed struct {
	earlier *changeset.Earlier
	held    bool
	// fresh is set if this attempt made the claim, and so may give it up if it surely has no effect.
	fresh *wire.Claim
}

// claim takes a write's once key or, if its tool has none, enters it in the log of writes.
func (a *Activities) claim(ctx context.Context, spec plan.Tool, args json.RawMessage, in wire.ToolInput) (got claimed, err error) {
	const maxShownBytes = 1 << 10
	if a.standIn != nil || in.Origin == nil && spec.Once == nil {
		return got, nil
	}
	origin := *cmp.Or(in.Origin, &wire.Origin{Run: activity.GetInfo(ctx).WorkflowExecution.ID})
	claim, fresh := claimOf(spec, args, in.Key), false
	write := changeset.Earlier{Run: origin.Run, Step: in.Step, At: time.Now().UTC(), By: origin.By, Key: in.Key, Once: spec.Once != nil}
	if spec.Once == nil {
		got.earlier, got.held, fresh, err = a.writeLog(ctx).Add(ctx, claim.Hash, write, origin)
	} else {
		holder, other := once.Holder{Earlier: write}, (*once.Holder)(nil)
		if len(args) <= maxShownBytes {
			holder.Args = args
		}
		if spec.Once.Within > 0 {
			holder.Until = write.At.Add(spec.Once.Within.Std())
		}
		if other, fresh, err = onceKeys(ctx).Take(ctx, claim.Once, holder, origin.Seen); other != nil {
			got.earlier, got.held = &other.Earlier, true
		}
	}
	if fresh {
		got.fresh = claim
	}
	return got, err
}

// free releases a claim. If that fails, the worst result is that a person is later asked about a write that is not
// really a repeat.
func (a *Activities) free(ctx context.Context, claim *wire.Claim) {
	if claim == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	err := a.writeLog(ctx).Remove(ctx, claim.Hash, claim.Key)
	if claim.Once != "" {
		err = errors.Join(err, onceKeys(ctx).Free(ctx, claim.Once, claim.Key))
	}
	if err != nil {
		a.log.Warn("a write that was refused or undone still counts as made", zap.String("cause", a.redactor.Text(err.Error())))
	}
}

// findEarlier returns the earlier writes that some calls would repeat, by the calls' keys.
func (a *Activities) findEarlier(ctx context.Context, calls []changeset.Call, in wire.ProjectInput) (map[string]*changeset.Earlier, error) {
	const atOnce = 16
	found := make([]*changeset.Earlier, len(calls))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, c := range calls {
		spec := in.Tools[c.Tool]
		if t, ok := a.tools.Tool(c.Tool); ok {
			// The worker's own once key holds, also if it is newer than the run.
			spec = t.Spec()
		}
		if found[i] = in.Conflicts[c.Key]; c.Key == "" || a.standIn != nil || !spec.Writes() || spec.Once == nil && in.Origin == nil {
			continue
		}
		group.Go(func() (err error) {
			var earlier *changeset.Earlier
			if claim := claimOf(spec, c.Args, ""); spec.Once == nil {
				earlier, err = a.writeLog(ctx).Find(ctx, claim.Hash, *in.Origin)
			} else if holder, failed := onceKeys(ctx).Holder(ctx, claim.Once); holder != nil {
				earlier = &holder.Earlier
			} else {
				err = failed
			}
			found[i] = cmp.Or(earlier, found[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, storeError{err}
	}
	byKey := map[string]*changeset.Earlier{}
	for i, c := range calls {
		byKey[c.Key] = found[i]
	}
	return byKey, nil
}
