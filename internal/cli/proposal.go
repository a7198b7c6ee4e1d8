package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/workflows"
)

// versions is where a run's plans are read: from a worker, or from its history.
type versions = proposal.Source

// proposal gathers one version of a run's plan, with the gate at which it waits, if it does.
func (a *app) proposal(ctx context.Context, from versions, status workflows.Status, number int, gate *workflows.Gate) (view.Proposal, error) {
	return proposal.Gather(ctx, from, a.load, status, number, gate)
}

// version returns a version with its plan loaded.
func (a *app) version(ctx context.Context, from versions, id string, number int) (workflows.Version, error) {
	return proposal.Version(ctx, from, a.load, id, number)
}

// wholeQuestion loads the arguments of a write that were too large for a status.
func (a *app) wholeQuestion(ctx context.Context, q workflows.Question) (workflows.Question, error) {
	if q.ArgsRef == nil {
		return q, nil
	}
	err := a.load(ctx, q.ArgsRef, &q.Args)
	return q, err
}

// load decodes a value from the blob store.
func (a *app) load(ctx context.Context, ref *workflows.Ref, into any) error {
	if ref.Blob == "" {
		return fmt.Errorf("a value of %d bytes was left out of the status: show prints it whole", ref.Bytes)
	}
	store, err := a.openBlobs(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	data, err := store.Load(ctx, wire.Value{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes})
	if errors.Is(err, blob.ErrMissing) {
		return fmt.Errorf("%w: use the worker's --data-dir, or a config with the same blobs setting", err)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
