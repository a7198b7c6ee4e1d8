package wire

// The activities that reach the outside. Each is one attempt. Temporal offers one again
// only if a worker handed it back unsent. Any other retry is the workflow's decision,
// so that every attempt is in the history and is paid for before it is sent.
const (
	CallTool = "planward.CallTool" // ToolInput to ToolOutput
	// SendWrite is CallTool for a write, and leaves a Trail before it sends anything. It has its own
	// name so that a worker of a release without leases cannot run it.
	SendWrite = "planward.SendWrite"
	CallModel = "planward.CallModel" // ModelInput to ModelOutput
)

// The activities that ask Temporal about another run.
const (
	Inherit     = "planward.Inherit"     // InheritInput to the run's packed state
	ReadEarlier = "planward.ReadEarlier" // a workflow id to Earlier
	AwaitChild  = "planward.AwaitChild"  // a workflow id to that workflow's result
)

// The local activities. They hold whatever needs a library, the config or a
// blob. Only their results enter the history, as verdicts that replay trusts.
const (
	LoadSetup    = "planward.LoadSetup"    // SetupInput to Packed[Setup]
	Check        = "planward.Check"        // CheckInput to Packed[Verdict]
	Prepare      = "planward.Prepare"      // PrepareInput to Prepared
	PrepareBatch = "planward.PrepareBatch" // []PrepareInput to []Prepared
	Project      = "planward.Project"      // ProjectInput to Packed[Projected]
	Identify     = "planward.Identify"     // IdentifyInput to Identified
	Compute      = "planward.Compute"      // ComputeInput to Computed
	Judge        = "planward.Judge"        // JudgeInput to Judgement
	ListItems    = "planward.ListItems"    // ListInput to Items
	Collect      = "planward.Collect"      // CollectInput to Value
	Compose      = "planward.Compose"      // ComposeInput to Composed
	Reroute      = "planward.Reroute"      // RerouteInput to Route
	Interpret    = "planward.Interpret"    // InterpretInput to Interpreted
	Conclude     = "planward.Conclude"     // ConcludeInput to Conclusion
	Archive      = "planward.Archive"      // []Value to []Value
	Advance      = "planward.Advance"      // AdvanceInput to Move
	Learn        = "planward.Learn"        // LearnInput to the ids of the lessons
	PlanUndo     = "planward.PlanUndo"     // UndoInput to Packed[UndoPlan]
	Load         = "planward.Load"         // Value to the JSON that it names
)

const (
	// Relay is the activity that does a local activity's work on another worker: Relayed to Relayed.
	Relay = "planward.Relay"
	// AgentWorkflow is the child workflow of an agent step.
	AgentWorkflow = "planward.Agent"
	// RoutineWorkflow is the child workflow of a step whose tool is a routine.
	RoutineWorkflow = "planward.Routine"
	// OnceWorkflow holds a once key for as long as it is open.
	OnceWorkflow = "planward.Once"
	// QueryCheckpoint gives a run's whole state, for a resume or an undo: the Checkpoint that starts at an offset.
	QueryCheckpoint = "planward.checkpoint_at"
	// ErrorBadInput is the type of the error for input that can never work.
	ErrorBadInput = "BadInput"
)

// What a model is asked to do. Each is sent as X-Planward-Task.
const (
	TaskPlan   = "plan"
	TaskReplan = "replan"
	TaskReview = "review"
	TaskExtend = "extend"
	TaskLLM    = "llm"
	TaskAgent  = "agent"
)
