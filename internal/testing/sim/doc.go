// Package sim is a seeded simulation of whole runs. It holds only tests.
//
// Each seed makes a config, a plan or a scripted planner, tools, faults and a
// person. The real workflow runs in Temporal's test environment, with the real
// activities and the real model client. The simulation stands in for the server:
// it owns the clock and decides when each result, timer and signal arrives, so
// days pass at once and a seed always tells the same story. Each execution has an
// environment of its own, which lets a run continue as new while its children live.
//
// An oracle keeps the truth where the tools, the model endpoint and the person
// are, reads plans through the queries as an approver does, and shares no rule
// with the product. It reports a broken promise by its number:
//
//	P1  No write is sent unless a person approved it with its values, or it was allowed in advance.
//	P2  No write happens twice, and what a run says of a write is true.
//	P4  Limits hold, and every run ends or waits for a person.
//	P5  Completed means no gaps, and anything else names one.
//	P7  Only those whom the rules ask for can approve a write, and never its requester or editor.
//	P8  No run repeats another run's write unnoticed.
//
// From the repository's root:
//
//	go test ./internal/testing/sim -v                             # the quick set, and what it covered
//	go test ./internal/testing/sim -sim.seeds 10000 -timeout 1h   # more seeds; -sim.from N starts at N
//	go test ./internal/testing/sim -sim.seed 42                   # one seed, with its story
//	go test ./internal/testing/sim -run Mutants -sim.mutants      # break the workflow, and see it caught
//
// The last also runs when CI is true. It compiles altered copies of the workflow
// with go test -overlay, and leaves the tree as it is.
//
// Of another run, only the writes are simulated, which go through the real worker.
// A run that has ended may be resumed or undone. Replay, resets, terminations, edits of
// an undo, large values and the expiry of once keys are not simulated.
package sim
