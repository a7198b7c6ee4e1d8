package wire

import (
	"time"

	"github.com/planward/planward/plan"
)

// What a lesson was learned from.
const (
	LessonExpect   = "expect"
	LessonRequire  = "require"
	LessonFailure  = "failure"
	LessonReview   = "review"
	LessonEdit     = "edit"
	LessonFeedback = "feedback"
)

// A Lesson is what a plan assumed, and what was true. It is stored, and listed as JSON.
type Lesson struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Tools   []string  `json:"tools"`
	Assumed string    `json:"assumed"`
	Found   string    `json:"found"`
	Goal    string    `json:"goal,omitempty"`
	Run     string    `json:"run"`
	At      time.Time `json:"at"`
}

// A Surprise is the run's note of something to learn from: a call with its Tool,
// or a version, From, and the one that took its place, To.
type Surprise struct {
	Kind  string `json:"kind"`
	Tool  string `json:"tool,omitempty"`
	Args  Value  `json:"args,omitzero"`
	Check string `json:"check,omitempty"`
	From  int    `json:"from,omitempty"`
	To    int    `json:"to,omitempty"`
	Found string `json:"found,omitempty"`
}

// LearnInput is some surprises, with the versions that they name.
type LearnInput struct {
	Run, Goal string
	At        time.Time
	Surprises []Surprise
	Plans     map[int]*plan.Plan
}
