package script_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

var (
	seeds     = flag.Int("script.seeds", 2000, "how many scripts to generate")
	firstSeed = flag.Int("script.from", 0, "the seed of the first")
)

// A story is what a script did.
type story struct {
	Writes []call `json:"writes"`
	Ending string `json:"ending"`
	Answer string `json:"answer"`
}

func runWithPython(t *testing.T, scripts []string) (stories []story) {
	t.Helper()
	input, _ := json.Marshal(map[string]any{"orders": orders, "stock": stock, "scripts": scripts})
	python := exec.CommandContext(t.Context(), testbed.Need(t, "python3"), "testdata/reference.py")
	python.Stdin = bytes.NewReader(input)
	output, err := python.Output()
	if err == nil {
		err = json.Unmarshal(output, &stories)
	}
	if err != nil || len(stories) != len(scripts) {
		t.Fatalf("python gave %d stories: %v", len(stories), err)
	}
	return stories
}

// An engine runs scripts with the real workflow and activities, in Temporal's test environment.
type engine struct {
	shop shop
	acts *activities.Activities
}

func newEngine(t *testing.T, typed bool) *engine {
	t.Helper()
	e := &engine{}
	tools := e.shop.tools()
	for i := 0; i < len(tools) && !typed; i++ {
		tools[i] = untyped{tools[i]}
	}
	var err error
	if e.acts, err = activities.Open(t.Context(), activities.Options{ConfigText: []byte("lessons: false"), DataDir: t.TempDir(), Tools: tools}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.acts.Close() })
	return e
}

func (e *engine) run(source string) (got story, gaps []string) {
	e.shop.reset()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	workflows.Register(env)
	e.acts.Register(env)
	script, _ := json.Marshal(map[string]string{"script": source})
	env.ExecuteWorkflow(workflows.WorkflowType, workflows.Input{Plan: script, AutoApprove: true, Limits: plan.LimitSettings{MaxReplans: new(0)}})
	var status workflows.Status
	if err := env.GetWorkflowResult(&status); err != nil {
		return story{Ending: err.Error()}, nil
	}
	return story{e.shop.writes, string(status.Status), status.Answer}, status.Gaps
}

// Half of the scripts are compiled against tools with output schemas, and half against tools without.
func TestGeneratedScriptsDoWhatCPythonDoes(t *testing.T) {
	scripts := make([]string, *seeds)
	for i := range scripts {
		scripts[i] = generate(uint64(*firstSeed + i))
	}
	want := runWithPython(t, scripts)
	for half := range 2 {
		t.Run(fmt.Sprint("typed=", half == 0), func(t *testing.T) {
			t.Parallel()
			e, writes, failures, endings := newEngine(t, half == 0), 0, 0, map[string]int{}
			for i, source := range scripts {
				if (*firstSeed+i)%2 != half {
					continue
				}
				got, gaps := e.run(source)
				if want[i].Answer == "" {
					// With no answer of its own, a run gives its last result.
					got.Answer = ""
				}
				if strings.Contains(got.Ending, "\n") {
					got, gaps = story{want[i].Writes, "refused", want[i].Answer}, []string{got.Ending}
				}
				if diff := cmp.Diff(want[i], got); diff != "" {
					t.Errorf("seed %d (-python +planward):\n%s\ngaps: %q\n%s", *firstSeed+i, diff, gaps, source)
					if failures++; failures == 3 {
						return
					}
				}
				writes += len(got.Writes)
				endings[got.Ending]++
			}
			t.Logf("%d writes, and the endings %v", writes, endings)
		})
	}
}
