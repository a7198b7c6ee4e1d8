package audit

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

type Verdict string

// The verdicts. A violation outweighs what is missing.
const (
	Passed     Verdict = "passed"
	Violated   Verdict = "violated"
	Incomplete Verdict = "incomplete"
)

// The promises that an audit checks.
const (
	Approved = "P1"
	Once     = "P2"
	Bounded  = "P4"
	Directed = "P7"
	Noticed  = "P8"
)

// A Report is the audit of a run, with its earlier executions and its children.
type Report struct {
	Run     string  `json:"run"`
	Verdict Verdict `json:"verdict"`
	// Requester asked for the run, or for its latest undo.
	Requester wire.Person `json:"requester"`
	// Running is true if the run has not ended. The verdict is on what it has done so far.
	Running    bool      `json:"running"`
	Writes     []Write   `json:"writes"`
	Violations []Finding `json:"violations"`
	// Missing names what could not be read, and what could not be checked without it.
	Missing []Finding `json:"missing"`
	Notes   []Finding `json:"notes"`
	// Usage is counted from the events. After an undo it is the undo's own.
	Usage Usage `json:"usage"`
	// Limits are the last that were in force.
	Limits     *plan.Limits `json:"limits,omitempty"`
	Executions []Execution  `json:"executions"`
}

// A Place is an event of a history.
type Place struct {
	// Run is the workflow id, and Execution the Temporal run id.
	Run       string `json:"run"`
	Execution string `json:"execution,omitempty"`
	Event     int64  `json:"event,omitempty"`
}

type Finding struct {
	Promise string `json:"promise,omitempty"`
	// Check is the stable name of the check that failed, such as "arguments".
	Check string `json:"check"`
	Text  string `json:"text"`
	Place
}

// A Write is one write call, with all the attempts that one step made at it.
type Write struct {
	Place
	Step string `json:"step"`
	Tool string `json:"tool"`
	// Args is absent if its blob is missing.
	Args json.RawMessage `json:"args,omitempty"`
	Key  string          `json:"key"`
	At   time.Time       `json:"at"`
	// Outcome is done, failed, unknown, in_flight or not_made.
	Outcome string `json:"outcome"`
	// SettledBy says how an outcome in doubt came to be known.
	SettledBy string `json:"settled_by,omitempty"`
	Attempts  int    `json:"attempts"`
	Version   int    `json:"version,omitempty"`
	Digest    string `json:"digest,omitempty"`
	// Approval is nil if none covered it.
	Approval     *Approval `json:"approval"`
	Confirmation *Approval `json:"confirmation,omitempty"`
	// Erased is true if a reset took it out of the run's own history.
	Erased bool `json:"erased,omitempty"`
	// EarlierRun is true if it is not this run's, but that of an earlier run with the same workflow id.
	EarlierRun bool `json:"earlier_run,omitempty"`
	// Repeats is the earlier write that it was held back for, that its approver was shown, or that the worker warned of.
	Repeats *changeset.Earlier `json:"repeats,omitempty"`
}

// An Approval is the decision that let a version, or one call, run.
type Approval struct {
	// How is person, auto, carried, advance or rule.
	How string `json:"how"`
	// By is the name that the sender gave, and Identity the one that its Temporal client did.
	By       string `json:"by,omitempty"`
	Identity string `json:"identity,omitempty"`
	// People are those who decided, each with whether the name was proven. Rule is the expression that allowed a call.
	People []wire.Person `json:"people,omitempty"`
	Rule   string        `json:"rule,omitempty"`
	// Via is signal, update, input or config.
	Via string    `json:"via"`
	At  time.Time `json:"at"`
	// From is the version that it was first given for, if that is an earlier one.
	From int `json:"from,omitempty"`

	// weight says, by group, how many approvers it counts for.
	weight map[string]int
}

// Usage is what a run and its children used.
type Usage struct {
	plan.Usage
	Replans int `json:"replans"`
	// Steps is the length of the longest version, and Parallel the most calls at once.
	Steps    int           `json:"steps"`
	Parallel int           `json:"parallel"`
	Time     plan.Duration `json:"time"`
}

// An Execution is a history that the audit read.
type Execution struct {
	Run       string `json:"run"`
	Execution string `json:"execution"`
	// Kind is start, continue, resume, undo, reset, subplan, agent or routine.
	Kind    string    `json:"kind"`
	Started time.Time `json:"started_at"`
	Events  int64     `json:"events"`
	// EarlierRun is true if it was read only for the writes of an earlier run with the same workflow id.
	EarlierRun bool `json:"earlier_run,omitempty"`
}

// String gives the verdict and every finding, one to a line.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "audit of %q: %s (writes: %d, histories: %d)", r.Run, r.Verdict, len(r.Writes), len(r.Executions))
	if r.Running {
		b.WriteString(", so far: the run is still going")
	}
	list := func(label string, findings []Finding) {
		for _, f := range findings {
			fmt.Fprintf(&b, "\n  %s: %s, at %s", strings.Join(strings.Fields(label+" "+f.Promise+" "+f.Check), " "),
				strconv.Quote(f.Text), strconv.Quote(f.Where()))
		}
	}
	list("violation", r.Violations)
	list("missing", r.Missing)
	list("note", r.Notes)
	return b.String()
}

func (p Place) Where() string {
	text := p.Run
	if p.Execution != "" {
		text += ", execution " + p.Execution
	}
	if p.Event != 0 {
		text += fmt.Sprintf(", event %d", p.Event)
	}
	return text
}
