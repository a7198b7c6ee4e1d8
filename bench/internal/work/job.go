// Package work describes the jobs that every side of a benchmark is given.
package work

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/planward/planward/plan"
)

// The tools that a step can call.
const (
	Read = "read"
	// Put is a write that honours Idempotency-Key.
	Put = "put"
	// Pay is a write that happens each time it is sent. Paid reads whether it has.
	Pay  = "pay"
	Paid = "paid"
)

// A Job is a graph of tool calls. Each step comes after those that it needs.
type Job struct {
	Run   string `json:"run"`
	Steps []Step `json:"steps"`
}

// A Step is one call. It must be given the tokens of the steps that it needs.
type Step struct {
	ID    string   `json:"id"`
	Tool  string   `json:"tool"`
	Needs []string `json:"needs,omitempty"`
	// Takes is known to the tool alone.
	Takes time.Duration `json:"-"`
}

// Args are the arguments of every tool.
type Args struct {
	Run   string   `json:"run"`
	Step  string   `json:"step"`
	After []string `json:"after"`
}

// A Result is what every tool returns.
type Result struct {
	Token string `json:"token"`
	Done  bool   `json:"done"`
}

func Token(run, step string) string {
	h := fnv.New32a()
	h.Write([]byte(run + "/" + step))
	return fmt.Sprintf("%08x", h.Sum32())
}

// Args returns a step's arguments, with token giving that of each step it needs.
func (j Job) Args(s Step, token func(step string) string) Args {
	args := Args{Run: j.Run, Step: s.ID, After: make([]string, len(s.Needs))}
	for i, need := range s.Needs {
		args.After[i] = token(need)
	}
	return args
}

// RightArgs returns the arguments that a step must be called with.
func (j Job) RightArgs(s Step) Args {
	return j.Args(s, func(step string) string { return Token(j.Run, step) })
}

func stepID(i int) string { return fmt.Sprintf("s%d", i) }

// Chain returns n steps that each need the one before, and take the tools in turn.
func Chain(n int, tools ...string) Job {
	steps := make([]Step, n)
	for i := range steps {
		steps[i] = Step{ID: stepID(i), Tool: tools[i%len(tools)]}
		if i > 0 {
			steps[i].Needs = []string{stepID(i - 1)}
		}
	}
	return Job{Steps: steps}
}

// ReadsThenWrites returns n independent reads, and then a write that needs each.
func ReadsThenWrites(n int) Job {
	steps := make([]Step, 2*n)
	for i := range n {
		steps[i] = Step{ID: stepID(i), Tool: Read}
		steps[n+i] = Step{ID: stepID(n + i), Tool: Put, Needs: []string{stepID(i)}}
	}
	return Job{Steps: steps}
}

// Independent returns n calls of one tool that need nothing.
func Independent(n int, tool string) Job {
	steps := make([]Step, n)
	for i := range steps {
		steps[i] = Step{ID: stepID(i), Tool: tool}
	}
	return Job{Steps: steps}
}

// LookThenSend returns n reads, each followed by a write that needs it. No read needs a write.
func LookThenSend(n int) Job {
	job := Chain(2*n, Read, Put)
	for i := range n {
		job.Steps[2*i].Needs = nil
	}
	return job
}

// IsChain reports whether each step needs the one before it.
func (j Job) IsChain() bool {
	for i := 1; i < len(j.Steps); i++ {
		if !slices.Contains(j.Steps[i].Needs, j.Steps[i-1].ID) {
			return false
		}
	}
	return true
}

// CriticalPath is the job's time if each step starts as soon as it can.
func (j Job) CriticalPath() (longest time.Duration) {
	ends := map[string]time.Duration{}
	for _, s := range j.Steps {
		var start time.Duration
		for _, need := range s.Needs {
			start = max(start, ends[need])
		}
		ends[s.ID] = start + s.Takes
		longest = max(longest, ends[s.ID])
	}
	return longest
}

// Waves groups the steps into the fewest batches that can run one after another.
func (j Job) Waves() (waves [][]Step) {
	depths := map[string]int{}
	for _, s := range j.Steps {
		depth := 0
		for _, need := range s.Needs {
			depth = max(depth, depths[need]+1)
		}
		if depths[s.ID] = depth; depth == len(waves) {
			waves = append(waves, nil)
		}
		waves[depth] = append(waves[depth], s)
	}
	return waves
}

// WavePath is the job's time if each wave waits for the whole of the one before.
func (j Job) WavePath() (total time.Duration) {
	for _, wave := range j.Waves() {
		total += slices.MaxFunc(wave, func(a, b Step) int { return int(a.Takes - b.Takes) }).Takes
	}
	return total
}

// Plan returns the job as a planward plan. Each write has an expect, so that its result needs no review.
func (j Job) Plan() plan.Plan {
	p := plan.Plan{Goal: "Benchmark " + j.Run, Steps: make([]plan.Step, len(j.Steps))}
	for i, s := range j.Steps {
		args := j.Args(s, func(step string) string { return "${" + step + ".token}" })
		p.Steps[i] = plan.Step{ID: s.ID, Tool: s.Tool, Args: JSON(args)}
		if s.Tool != Read {
			p.Steps[i].Expect = "result.done"
		}
	}
	return p
}

// JSON encodes a value that is known to have an encoding.
func JSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
