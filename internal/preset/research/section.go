package research

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/view/report"
)

// The statuses of a section that ask for a replan, beside those of a report.
const (
	// statusDry has found nothing, and has rounds left.
	statusDry = "dry"
	// statusFailed has a search that failed and was not yet sent again.
	statusFailed = "search_failed"
)

// Why a section stopped before it was covered.
const (
	stopRounds    = "its rounds are used up"
	stopSaturated = "a further round added almost nothing"
	stopLimit     = "its share of the run's limits is spent"
)

const (
	// maxFindings bounds those of a section.
	maxFindings = 60
	// resendWait lets a service recover before a last try sends a search again.
	resendWait = 5 * time.Second
)

// A sectionResult is the result of research_section.
type sectionResult struct {
	Status   string `json:"status"`
	Question string `json:"question"`
	Covered  bool   `json:"covered"`
	// Stopped and Missing say why it is not covered, and what it lacks.
	Stopped  string           `json:"stopped,omitempty"`
	Missing  string           `json:"missing,omitempty"`
	Rounds   int              `json:"rounds"`
	Searches []searchRecord   `json:"searches"`
	Findings []report.Finding `json:"findings"`
	// Conflicts are pairs of places in Findings.
	Conflicts [][2]int `json:"conflicts,omitempty"`
	// Dropped counts the findings whose quote was not in the source.
	Dropped int             `json:"dropped"`
	Seen    []pageID        `json:"seen,omitempty"`
	Unread  []report.Unread `json:"unread,omitempty"`
}

type searchRecord struct {
	Source  string `json:"source"`
	Query   string `json:"query"`
	Results int    `json:"results"`
	// Error is that of the latest try.
	Error string `json:"error,omitempty"`
	Tries int    `json:"tries"`
}

func (s searchRecord) needsRetry() bool { return s.Error != "" && s.Tries < 2 }

// A sectionState is the state of research_section. Histories store it, so its JSON keys must not change.
// A round goes through its phases in order, and each method asks for one
// phase's calls or takes its replies.
type sectionState struct {
	Research sectionResult `json:"Dossier"`
	// Phase names the calls whose replies are awaited.
	Phase string
	// Asked holds the origin that each awaited call writes queries for.
	Asked []string `json:",omitempty"`
	// Sent holds the indexes in Searches of the searches whose replies are awaited.
	Sent  []int
	Pages []page
	// Before is the number of findings when the round began.
	Before int
	// Resending is true in a round that only repeats failed searches, and Closing
	// if the section ends after it.
	Resending, Closing bool
	Spent              bool

	r    *researcher
	args sectionArgs[*sectionResult]
	now  time.Time
}

const (
	phaseSearch = "search"
	phaseRead   = "read"
)

func (r *researcher) researchSection(_ context.Context, p preset.Progress) (preset.Move, error) {
	q := &sectionState{r: r, now: p.Now}
	if err := json.Unmarshal(p.Args, &q.args); err != nil {
		return preset.Move{Fault: "the arguments have the wrong shape: " + err.Error()}, nil
	}
	if len(p.State) > 0 {
		if err := json.Unmarshal(p.State, q); err != nil {
			return preset.Move{}, err
		}
	}
	q.Spent = q.Spent || slices.ContainsFunc(p.Replies, func(reply preset.Reply) bool { return reply.Limit })
	var move preset.Move
	switch q.Phase {
	case taskQuery:
		move.Calls = q.send(q.takeQueries(p.Replies))
	case phaseSearch:
		move.Calls = q.takeResults(p.Replies)
	case phaseRead:
		move.Calls = q.takePages(p.Replies)
	case taskExtract:
		move.Calls = q.takeFindings(p.Replies)
	case taskAssess:
		q.takeAssessment(p.Replies[0])
	default:
		move.Calls = q.begin()
	}
	if len(move.Calls) == 0 {
		move = q.afterRound()
	}
	if len(move.Calls) > 0 {
		move.State = rawjson.MustEncode(q)
	}
	return move, nil
}

func (q *sectionState) begin() []preset.Call {
	if q.args.Earlier != nil {
		q.Research = *q.args.Earlier
	}
	q.Research.Question = q.args.Question
	// afterRound then starts the first round, if no search needs a retry.
	return q.resend()
}

// afterRound goes round again, sends the failed searches again, or ends.
func (q *sectionState) afterRound() preset.Move {
	d := &q.Research
	switch added := len(d.Findings) - q.Before; {
	case d.Covered:
		d.Stopped = ""
	case q.Spent:
		d.Stopped = stopLimit
	case d.Rounds >= q.r.Rounds:
		d.Stopped = stopRounds
	case q.Closing, !q.Resending && added*10 <= q.Before:
		d.Stopped = stopSaturated
	default:
		return preset.Move{Calls: q.askQueries()}
	}
	if q.args.LastTry && !q.Spent {
		if calls := q.resend(); len(calls) > 0 {
			q.Closing = true
			return preset.Move{Calls: calls, Wait: resendWait}
		}
	}
	d.Status = d.sourcing()
	switch {
	case q.args.LastTry:
	case slices.ContainsFunc(d.Searches, searchRecord.needsRetry):
		d.Status = statusFailed
	case d.Status == report.Empty && d.Rounds < q.r.Rounds:
		d.Status = statusDry
	}
	return preset.Move{Result: rawjson.MustEncode(d)}
}

func (q *sectionState) resend() []preset.Call {
	var needsRetry []int
	for i, s := range q.Research.Searches {
		if s.needsRetry() {
			needsRetry = append(needsRetry, i)
		}
	}
	q.Resending, q.Before = true, len(q.Research.Findings)
	return q.send(first(needsRetry, q.r.Queries))
}

func (d *sectionResult) sourcing() string {
	switch {
	case len(d.Findings) == 0:
		return report.Empty
	case d.Covered:
		return report.Covered
	}
	return report.Thin
}
