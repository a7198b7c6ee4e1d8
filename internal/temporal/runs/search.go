package runs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/workflows"
)

const (
	// MaxIndexed bounds the memory of an Index, at about 1 KB for each run.
	MaxIndexed = 200_000
	// listLag is how long Temporal may take to list a run that has started or ended.
	listLag = 30 * time.Second
	// openFreshFor is how old the index's knowledge of the open runs may get before it is read again.
	openFreshFor = 10 * time.Second
	// ours starts a filter that passes over the namespace's other workflows.
	ours = "WorkflowType = '" + workflows.WorkflowType + "' AND "
)

// A Filter picks runs. The zero value picks all.
type Filter struct {
	// Words must each be in the goal or the id. Requester and Approver are parts of names. Case does not matter.
	Words, Requester, Approver string
	Phase                      workflows.Phase
	// From and To bound the start.
	From, To time.Time
}

func (f Filter) matcher() func(*indexed) bool {
	words, requester, approver := strings.Fields(strings.ToLower(f.Words)), strings.ToLower(f.Requester), strings.ToLower(f.Approver)
	return func(e *indexed) bool {
		return (f.Phase == "" || e.Phase == f.Phase) && !e.Started.Before(f.From) && (f.To.IsZero() || e.Started.Before(f.To)) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(e.text, word) }) &&
			(requester == "" || strings.Contains(strings.ToLower(e.Overview.Requester), requester)) &&
			(approver == "" || strings.Contains(strings.ToLower(strings.Join(e.Overview.Approvers, "\n")), approver))
	}
}

type indexed struct {
	Execution
	text string
}

// An Index searches runs by what their memos say. Temporal cannot do that, and search attributes would hold
// goals and names unencrypted. The first search reads Temporal's whole list, and later ones only what is new.
type Index struct {
	client *Client

	mu sync.Mutex
	// runs has the latest execution of each id, and places its position there.
	runs   []*indexed
	places map[string]int
	// read is when the last reading began, and readOpen when that of all open runs did.
	read, readOpen time.Time
	full           bool
}

func NewIndex(c *Client) *Index { return &Index{client: c, places: map[string]int{}} }

// Found is one page of a search.
type Found struct {
	Runs  []Execution
	Total int
	// Partial is true if there are more than MaxIndexed runs, so that the oldest were not searched.
	Partial bool
}

// Search returns the runs that match, latest first, from an offset.
func (x *Index) Search(ctx context.Context, f Filter, offset int) (Found, error) {
	x.mu.Lock()
	err := x.update(ctx)
	var matches []*Execution
	matchesFilter := f.matcher()
	for _, e := range x.runs {
		if matchesFilter(e) {
			matches = append(matches, &e.Execution)
		}
	}
	found := Found{Total: len(matches), Partial: x.full}
	x.mu.Unlock()
	if err != nil {
		return found, err
	}
	slices.SortFunc(matches, latestFirst)
	found.Runs, err = x.asNow(ctx, matches[min(offset, len(matches)):min(offset+PageRuns, len(matches))])
	return found, err
}

func latestFirst(a, b *Execution) int {
	if order := b.Started.Compare(a.Started); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}

// update takes in the runs that have started or ended since the last time. The caller holds the lock.
func (x *Index) update(ctx context.Context) error {
	began, filters := time.Now(), []string{"ExecutionStatus != 'ContinuedAsNew'"}
	if x.read.IsZero() {
		x.readOpen = began
	} else {
		since := x.read.Add(-listLag).UTC().Format(time.RFC3339Nano)
		// A SQL store takes an open run to close in the year 9999, so with no upper bound it would list them all.
		filters = []string{
			fmt.Sprintf("ExecutionStatus != 'ContinuedAsNew' AND CloseTime BETWEEN '%s' AND '%s'", since, began.AddDate(1, 0, 0).UTC().Format(time.RFC3339)),
			fmt.Sprintf("ExecutionStatus = 'Running' AND StartTime > '%s'", since),
		}
	}
	for _, filter := range filters {
		found, err := x.client.all(ctx, ours+filter, MaxIndexed+1)
		if err != nil {
			return err
		}
		x.add(found)
	}
	if x.read = began; time.Since(x.readOpen) > openFreshFor {
		// The status and the approvers of an open run change with no trace in the list's times. No search waits for those.
		x.readOpen = began
		go x.readOpenRuns(context.WithoutCancel(ctx))
	}
	return nil
}

func (x *Index) readOpenRuns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	found, _ := x.client.all(ctx, ours+"ExecutionStatus = 'Running'", MaxIndexed) // The next search tries again.
	x.mu.Lock()
	defer x.mu.Unlock()
	x.add(found)
}

func (x *Index) add(found []Execution) {
	for _, e := range found {
		row := &indexed{e, strings.ToLower(e.Goal + "\n" + e.ID)}
		switch place, known := x.places[e.ID]; {
		case known && supersedes(e, x.runs[place].Execution):
			x.runs[place] = row
		case known:
		case len(x.runs) < MaxIndexed || !x.read.IsZero():
			x.places[e.ID], x.runs = len(x.runs), append(x.runs, row)
		default:
			x.full = true
		}
	}
}

// supersedes reports whether one reading of a run is no older than another.
func supersedes(now, was Execution) bool {
	if now.listed == was.listed {
		return was.Open || !now.Open
	}
	return now.listedAt.After(was.listedAt)
}

// asNow reads some runs from Temporal's list again, and drops those that retention has removed.
func (x *Index) asNow(ctx context.Context, found []*Execution) ([]Execution, error) {
	if len(found) == 0 {
		return nil, nil
	}
	var ids []string
	for _, e := range found {
		ids = append(ids, strconv.Quote(e.listed))
	}
	// With the type in the filter too, SQLite would go through all runs of that type.
	now, err := x.client.all(ctx, "RunId IN ("+strings.Join(ids, ", ")+")", len(ids))
	slices.SortFunc(now, func(a, b Execution) int { return latestFirst(&a, &b) })
	return now, err
}

// all returns the runs that a filter of Temporal's list finds, without child runs, up to a limit.
func (c *Client) all(ctx context.Context, filter string, limit int) (found []Execution, err error) {
	for e, err := range c.executions(ignoreMissingKeys(ctx), filter, 0) {
		if err != nil {
			return nil, err
		}
		if e.Parent == "" {
			if found = append(found, c.corrected(ctx, e)); len(found) == limit {
				break
			}
		}
	}
	return found, nil
}
