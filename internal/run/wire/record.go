package wire

const (
	// RecordVersion numbers the plan of the Check verdict that has its digest.
	RecordVersion = "version"
	// RecordGate says that a version began to wait for a person.
	RecordGate      = "gate"
	RecordApproval  = "approval"
	RecordRejection = "rejection"
	RecordQuestion  = "question"
	RecordAnswer    = "answer"
	// RecordRequester says who asked for the run.
	RecordRequester = "requester"
	// RecordReplan is one count against max_replans.
	RecordReplan = "replan"
	// RecordRewind says that some steps, which have made no write, start afresh.
	RecordRewind = "rewind"
)

// How an approval or a confirmation was given.
const (
	ByPerson  = "person"
	ByAuto    = "auto"
	ByCarry   = "carried"
	ByAdvance = "advance"
	ByRule    = "rule"
)

// A Record is a marker that a run leaves in its history when it makes a decision.
// An audit takes it as a claim, and checks it against the events around it.
type Record struct {
	Record  string `json:"record"`
	Version int    `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	Author  string `json:"author,omitempty"`
	// Run is the child run that the gate or question belongs to.
	Run string `json:"run,omitempty"`
	How string `json:"how,omitempty"`
	By  string `json:"by,omitempty"`
	// People are those who decided, in a run that tells proven names from others.
	People []Person `json:"people,omitempty"`
	// From is the version whose approval carries over or, for a version, the one whose plan it has again.
	From int `json:"from,omitempty"`
	// Changes is the whole change set that a gate shows.
	Changes Value `json:"changes,omitzero"`
	// Except names the calls that an approval leaves out, and Steps those that start afresh.
	Except []string `json:"except,omitempty"`
	Steps  []string `json:"steps,omitempty"`
	// Settings are the fingerprints, by tool, that an approval gives the run in place of its own.
	Settings map[string]string `json:"settings,omitempty"`

	Question string `json:"question,omitempty"`
	// Challenge is what the proof of an answer to the question is made for.
	Challenge string `json:"challenge,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Step      string `json:"step,omitempty"`
	Answer    string `json:"answer,omitempty"`
	// Result is the result that came with an answer.
	Result Value `json:"result,omitzero"`
}
