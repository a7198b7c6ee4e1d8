package web

import (
	"context"
	"errors"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	// maxExecutions is the most executions that are replayed for one story.
	maxExecutions = 100
	// The most writes that are listed in one entry of the story, and under "What was done".
	maxStoryWrites, maxDoneWrites = 200, 10
)

// A past is what happened up to the end of one execution.
type past struct {
	events     []workflows.Event
	incomplete bool
}

// pastOf replays an execution that has ended, and those that it goes on from. With no run id there is no past.
func (s *server) pastOf(ctx context.Context, id, runID string) (past, error) {
	var found past
	var later [][]workflows.Event
	for next := runID; next != ""; {
		var known bool
		if found, known = s.pasts.Get(next); known {
			break
		}
		e, err := s.Runs.Execution(ctx, id, next)
		if found.incomplete = errors.Is(err, runs.ErrNotFound) || len(later) == maxExecutions; found.incomplete {
			break
		} else if err != nil {
			return found, err
		}
		snapshot, err := s.Runs.Snapshot(ctx, e)
		if err != nil {
			return found, err
		}
		later, next = append(later, snapshot.Story), snapshot.Earlier
	}
	if len(later) > 0 {
		slices.Reverse(later)
		found.events = slices.Concat(found.events, slices.Concat(later...))
		s.pasts.Add(runID, found)
	}
	return found, nil
}

type storyView struct {
	Entries    []storyEntry
	Incomplete bool
	// Done are the first of the writes that were made.
	Done writeList
}

type storyEntry struct {
	view.StoryEntry
	writeList
}

// A writeList has the first of some writes, and counts the rest.
type writeList struct {
	Rows []writeRow
	More int
	// Unsent is true for calls that were never made, and so are in no audit.
	Unsent bool
}

// unmade lists the writes of a change set that were not sent, or were refused.
func (r *runState) unmade(set *changeset.Set) writeList {
	sent, l := map[[2]string]bool{}, writeList{Unsent: true}
	for _, w := range r.story.Writes {
		sent[[2]string{w.Step, w.Tool}] = true
	}
	for _, call := range set.Calls {
		switch {
		case sent[[2]string{call.ID, call.Tool}] || call.Tool == plan.ToolSubplan || !r.setup.Tools[call.Tool].Writes():
		case len(l.Rows) == maxDoneWrites:
			l.More++
		default:
			l.Rows = append(l.Rows, r.rowOf(&workflows.Event{Tool: call.Tool, Args: call.Args}))
		}
	}
	return l
}

type writeRow struct {
	Tool, Summary string
	Arguments     []argument
	Large, Undone bool
}

func (r *runState) rowOf(w *workflows.Event) writeRow {
	const maxBytes = 2 << 10
	row := writeRow{Tool: w.Tool, Summary: r.setup.Tools[w.Tool].Summarize(w.Args)}
	if row.Large = row.Summary == "" && (w.Args == nil || len(w.Args) > maxBytes); !row.Large {
		row.Arguments = data(w.Args)
	}
	return row
}

func newStoryView(run *runState) storyView {
	reversed := run.story.Reversed()
	list := func(writes []*workflows.Event, most int) (l writeList) {
		for _, w := range firstN(writes, most) {
			row := run.rowOf(w)
			row.Undone = reversed[w.Key]
			l.Rows = append(l.Rows, row)
		}
		l.More = len(writes) - len(l.Rows)
		return l
	}
	done := slices.DeleteFunc(slices.Clone(run.story.Writes), func(w *workflows.Event) bool { return w.State != wire.WriteDone })
	shown := storyView{Incomplete: run.incomplete, Done: list(done, maxDoneWrites)}
	for _, entry := range run.story.Entries {
		// A version that the page cannot show, such as that of an undo which came to nothing, gets no link.
		if !slices.ContainsFunc(run.Versions, func(v workflows.Version) bool { return v.Number == entry.Version }) {
			entry.Version = 0
		}
		shown.Entries = append(shown.Entries, storyEntry{entry, list(entry.Writes, maxStoryWrites)})
	}
	return shown
}
