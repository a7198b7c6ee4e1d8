package workflows

import (
	"slices"
	"time"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/ledger"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// shared is what a run and its children have only one of: the version numbers, the ledger,
// and the gates and questions that wait for people. The root's coordinator keeps it.
// A child keeps its own gate and questions here too, but only to show them.
type shared struct {
	gate.Board
	Questions []openQuestion `json:"questions,omitempty"`
	Ledger    ledger.Ledger  `json:"ledger,omitzero"`
	// LastShown is the change set of the last gate, whichever run's that was.
	LastShown   *wire.Changes `json:"last_shown,omitempty"`
	LastShownAt int           `json:"last_shown_at,omitempty"`
	Ignored     []Ignored     `json:"ignored,omitempty"`
	// Idle holds the descendants that are idle, by workflow id.
	Idle map[string]*idleChild `json:"lulls,omitempty"`
	// Counted counts, by run, the writes that rules over `calls` look at. It never goes down.
	Counted      map[string]int `json:"counted,omitempty"`
	CountedInAll int            `json:"counted_in_all,omitempty"`
	// OtherVersions are those of children, and those from before an undo.
	OtherVersions []*Version `json:"others,omitempty"`
}

// An openQuestion is a Question, with who must answer it and the answers so far.
type openQuestion struct {
	Question
	Requires []plan.Requirement `json:"requires,omitempty"`
	Votes    []quorum.Vote      `json:"votes,omitempty"`
	RemindAt time.Time          `json:"remind_at,omitzero"`
}

// mirror keeps the lists of open gates and questions up to date with a message.
func (s *shared) mirror(m message) {
	switch m.Kind {
	case openGate:
		s.Gates = append(s.Gates, *m.Gate)
	case closeGate:
		s.Close(func(run string) bool { return run == m.From })
	case askQuestion:
		s.Questions = append(s.Questions, *m.Question)
	case withdrawQuestion:
		s.removeQuestion(m.QuestionID)
	}
}

func (s *shared) question(id string) *openQuestion {
	if i := slices.IndexFunc(s.Questions, func(q openQuestion) bool { return q.ID == id }); i >= 0 {
		return &s.Questions[i]
	}
	return nil
}

func (s *shared) removeQuestion(id string) {
	s.Questions = slices.DeleteFunc(s.Questions, func(q openQuestion) bool { return q.ID == id })
}

// closeAll removes the gates and questions of the runs that match.
func (s *shared) closeAll(match func(run string) bool) {
	s.Close(match)
	s.Questions = slices.DeleteFunc(s.Questions, func(q openQuestion) bool { return match(q.Run) })
}

// openFor counts the gates and questions of one run that no person has settled.
func (s *shared) openFor(run string) (open int) {
	if g := s.GateOf(run); g != nil && !g.Decided {
		open++
	}
	for _, q := range s.Questions {
		if q.Run == run {
			open++
		}
	}
	return open
}

// noteIdle believes a child that says that it is idle, unless an answer to it has crossed that message.
func (s *shared) noteIdle(child string, idle *idleChild) {
	if s.Idle == nil {
		s.Idle = map[string]*idleChild{}
	}
	if idle.Open == s.openFor(child) {
		s.Idle[child] = idle
	}
}

func (s *shared) allIdle(children []string) bool {
	return !slices.ContainsFunc(children, func(id string) bool { return s.Idle[id] == nil || !s.allIdle(s.Idle[id].Children) })
}
