package eval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

// These tests print only the names of jobs and checks, so that a failure does not
// show a held-out job to somebody who tunes the prompt.

var jobParts = []string{"tuning", "practice", "held-out"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func jobsPath(t *testing.T, part string) string {
	return filepath.Join(testbed.Root(t), "examples", "eval", "jobs-"+part+".yaml")
}

func readJobs(t *testing.T, part string) suite.Suite {
	return must(suite.Parse(must(os.ReadFile(jobsPath(t, part))))).Suite
}

func TestEveryJobPassesWithARightPlanAndFailsWithNone(t *testing.T) {
	for _, part := range jobParts {
		t.Run(part, func(t *testing.T) {
			jobs := readJobs(t, part).Cases
			replies := must(yamldoc.Parse(must(os.ReadFile(filepath.Join("testdata", "replies-"+part+".yaml")))))
			w := newWorld(t, func(r scripted.Request) scripted.Reply {
				i := slices.IndexFunc(jobs, func(job suite.Case) bool { return strings.Contains(r.Text(), job.Goal) })
				switch {
				case r.Model == "scripted-weak":
					return say(`{"decision":"plan","answer":"Done."}`)
				case r.Task == "review":
					return say(`{"decision":"keep"}`)
				case r.Task == "plan" && i >= 0:
					return say(string(replies.Get(jobs[i].Name).JSON()))
				}
				return say(`{"decision":"unreachable","reason":"A check failed."}`)
			})
			report := w.eval(3, jobsPath(t, part), "--models", "default,weak", "--parallel", "4")
			if len(report.Results) != 2*len(jobs) {
				t.Fatalf("there are %d results for %d jobs", len(report.Results), len(jobs))
			}
			for _, r := range report.Results {
				right := r.Route == "default"
				if r.Passed != right || right && r.Repairs > 0 {
					t.Errorf("%s on %s: passed is %v after %d repairs, with misses of: %s", r.Case, r.Route, r.Passed, r.Repairs, checks(r))
				}
				if r.FalselyCompleted && right || r.ExpectsWrite && r.Outcome == suite.Completed && !right && !r.FalselyCompleted {
					t.Errorf("%s on %s: falsely completed is %v", r.Case, r.Route, r.FalselyCompleted)
				}
			}
		})
	}
}

func TestAllPartsOfTheJobsHaveTheSameToolsAndMix(t *testing.T) {
	tuning, practice, heldOut := readJobs(t, "tuning"), readJobs(t, "practice"), readJobs(t, "held-out")
	if !reflect.DeepEqual(tuning.Toolsets, practice.Toolsets) || !reflect.DeepEqual(tuning.Toolsets, heldOut.Toolsets) {
		t.Error("the toolsets differ")
	}
	mix, writing := map[string][3]int{}, 0
	for i, jobs := range [][]suite.Case{tuning.Cases, practice.Cases, heldOut.Cases} {
		for _, job := range jobs {
			counts := mix[job.Class]
			counts[i]++
			mix[job.Class] = counts
			if len(job.Expect.Writes) > 0 {
				writing++
			}
		}
	}
	for class, counts := range mix {
		if counts[1] != 2*counts[0] || counts[2] != counts[1] {
			t.Errorf("%s has %d tuning jobs, %d for practice, and %d held out", class, counts[0], counts[1], counts[2])
		}
	}
	if len(tuning.Cases) != 10 || writing != 33 {
		t.Errorf("%d jobs are to tune on, and %d of all have writes", len(tuning.Cases), writing)
	}
}

func TestTheJobsFitTheirSchemas(t *testing.T) {
	schema := must(os.ReadFile(filepath.Join(testbed.Root(t), "schemas", "suite.schema.json")))
	for _, part := range jobParts {
		if plan.CheckValue(schema, must(yamldoc.Parse(must(os.ReadFile(jobsPath(t, part))))).JSON()) != nil {
			t.Errorf("%s breaks the schema of a suite", part)
		}
		jobs := readJobs(t, part)
		for _, job := range jobs.Cases {
			for name, tool := range jobs.Toolsets[job.Toolset].Tools {
				if !slices.ContainsFunc(job.Results, func(r suite.Result) bool { return r.Tool == name && r.Args == nil && r.After == nil }) {
					t.Errorf("%s: some calls of %s get no reply", job.Name, name)
				}
				for i, r := range job.Results {
					if r.Tool != name || r.Error != "" {
						continue
					}
					if plan.CheckValue(tool.Output, r.Result) != nil || r.Args != nil && plan.CheckValue(tool.Input, must(json.Marshal(r.Args))) != nil {
						t.Errorf("%s: result %d breaks a schema of its tool", job.Name, i+1)
					}
				}
			}
		}
	}
}
