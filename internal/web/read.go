package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/workflows"
)

// replayTimeout bounds a replay, which goes on if one of its readers leaves.
const replayTimeout = 2 * time.Minute

// A runState is a run at one point of its history. Requests share it, so nothing changes it.
type runState struct {
	runs.Execution
	*workflows.Snapshot
	setup  wire.Setup
	isUndo bool
	// story includes the run's earlier executions. incomplete is true if some of them are missing.
	story      view.Story
	incomplete bool
	words      view.Wording
}

// stateKey changes whenever a run moves.
func stateKey(e runs.Execution) string { return fmt.Sprintf("%s-%d-%t", e.RunID, e.Events, e.Open) }

// locate finds a run and how far it has got, at little cost.
func (s *server) locate(ctx context.Context, id string) (runs.Execution, error) {
	e, err := s.Runs.Find(ctx, id)
	if _, other := errors.AsType[*runs.Refusal](err); other || errors.Is(err, runs.ErrNotFound) {
		return e, &problem{status: http.StatusNotFound, Title: "There is no such run", Text: fmt.Sprintf("No run has the id %q. It may have been deleted at the end of the retention period.", id)}
	}
	return e, err
}

// replay returns the state of the execution that locate found.
func (s *server) replay(ctx context.Context, at runs.Execution) (*runState, error) {
	key := stateKey(at)
	if r, ok := s.recent.Get(key); ok {
		return r, nil
	}
	shared, err, _ := s.replays.Do(key, func() (_ any, err error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replayTimeout)
		defer cancel()
		r := runState{Execution: at, words: view.Wording{}}
		if r.Snapshot, err = s.Runs.Snapshot(ctx, at); err != nil {
			return nil, err
		}
		before, err := s.pastOf(ctx, at.ID, r.Earlier)
		if err != nil {
			return nil, err
		}
		events := slices.Concat(before.events, r.Story)
		standing := s.Runs.Standing(ctx, at)
		if standing.RunID != at.RunID {
			if r.Snapshot, err = s.Runs.Snapshot(ctx, standing); err != nil {
				return nil, err
			}
		}
		if r.setup, err = s.Runs.Setup(ctx, standing); err != nil {
			return nil, err
		}
		for _, v := range r.Versions {
			if v.Plan != nil {
				r.words.Add(v.Plan.Steps)
			}
		}
		r.isUndo, r.story, r.incomplete = s.Runs.IsUndo(ctx, standing), view.Tell(events, r.words), before.incomplete
		s.recent.Add(key, &r)
		return &r, nil
	})
	r, _ := shared.(*runState)
	return r, err
}

func (s *server) read(ctx context.Context, id string) (*runState, error) {
	at, err := s.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.replay(ctx, at)
}

// A family is a run and those of its children that one request has read, each once.
type family struct {
	*server
	members map[string]*runState
}

func (f family) member(ctx context.Context, id string) (r *runState, err error) {
	if f.members[id] == nil {
		f.members[id], err = f.read(ctx, id)
	}
	return f.members[id], err
}

func (f family) Status(ctx context.Context, id string) (workflows.Status, error) {
	r, err := f.member(ctx, id)
	if err != nil {
		return workflows.Status{}, err
	}
	return r.Status, nil
}

func (f family) Version(ctx context.Context, id string, number int) (workflows.Version, error) {
	r, err := f.member(ctx, id)
	if err != nil {
		return workflows.Version{}, err
	}
	for _, v := range r.Versions {
		if v.Number == number {
			return v, nil
		}
	}
	return workflows.Version{}, &problem{status: http.StatusNotFound, Title: "There is no such version", Text: fmt.Sprintf("The run has no version %d.", number), Run: id}
}

// A subject is one version, with the run whose plan it is.
type subject struct {
	view.Proposal
	owner *runState
	// current is true if the owner's steps are those of this version.
	current bool
}

// subject returns a version of a run or of one of its children, with its gate if it waits.
func (s *server) subject(ctx context.Context, r *runState, number int) (v subject, err error) {
	f := family{s, map[string]*runState{r.ID: r}}
	if v.Proposal, err = proposal.Gather(ctx, f, s.Load, r.Status, number, r.Status.Gate); err != nil {
		return v, err
	}
	v.owner = r
	if v.Version.Run != "" {
		if v.owner, err = f.member(ctx, v.Version.Run); err != nil {
			return v, err
		}
	}
	v.Status, v.current = v.owner.Status, v.owner.latest() == number
	return v, nil
}

// latest returns the number of the run's own newest version, or zero.
func (r *runState) latest() (number int) {
	for _, v := range r.Versions {
		if v.Run == "" || v.Run == r.ID {
			number = v.Number
		}
	}
	return number
}
