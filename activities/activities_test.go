package activities_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/scope"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const (
	// runID is the one that Temporal's test environment gives.
	runID  = "default-test-run-id"
	secret = "sk-Zq8vN3xLp0Rt"
	config = `
approval: {allow_auto: false}
rules: [{tool: pay, deny: "args.amount > 500", message: Large sums go to finance.}]
tools: {other: {http: {url: "https://shop.example.com", headers: {X-Api-Key: ` + secret + `}}}}
`
)

// A fixture is the activities in Temporal's test environment, with tools that note the key of each call.
type fixture struct {
	worker.Registry
	t     *testing.T
	env   *testsuite.TestActivityEnvironment
	acts  *activities.Activities
	dir   string
	reply func() (string, error)

	mu   sync.Mutex
	keys []string
}

func (f *fixture) RegisterActivityWithOptions(fn any, o activity.RegisterOptions) {
	f.env.RegisterActivityWithOptions(fn, o)
}

func (f *fixture) RegisterWorkflowWithOptions(any, workflow.RegisterOptions) {}

type recorder struct {
	spec plan.Tool
	*fixture
}

func (r recorder) Spec() plan.Tool { return r.spec }

func (r recorder) Call(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
	r.mu.Lock()
	r.keys = append(r.keys, activities.IdempotencyKey(ctx))
	r.mu.Unlock()
	result, err := r.reply()
	return json.RawMessage(result), err
}

func newFixture(t *testing.T) *fixture {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	f := &fixture{t: t, env: suite.NewTestActivityEnvironment(), dir: t.TempDir(), reply: func() (string, error) { return `{}`, nil }}
	f.write("planward.yaml", config)
	o := activities.Options{ConfigFile: filepath.Join(f.dir, "planward.yaml"), DataDir: f.dir}
	for _, spec := range []plan.Tool{
		{Name: "look", Effect: plan.Read}, {Name: "keyed", Idempotent: true}, {Name: "close", Confirm: true}, {Name: "refund"},
		{Name: "pay", Undo: &plan.Undo{Tool: "refund", Args: json.RawMessage(`{"amount": "${args.amount}"}`)}},
	} {
		o.Tools = append(o.Tools, recorder{spec, f})
	}
	var err error
	f.acts, err = activities.Open(t.Context(), o)
	f.must(err)
	t.Cleanup(func() { f.must(f.acts.Close()) })
	f.acts.Register(f)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// write replaces a file in one step, as a worker may be watching it.
func (f *fixture) write(name, text string) {
	f.must(os.WriteFile(filepath.Join(f.dir, "new"), []byte(text), 0o600))
	f.must(os.Rename(filepath.Join(f.dir, "new"), filepath.Join(f.dir, name)))
}

func (f *fixture) wantCalls(keys ...string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.keys, keys) {
		f.t.Errorf("the tools got calls with the keys %q, want %q", f.keys, keys)
	}
}

func execute[Out any](f *fixture, name string, in any) (out Out, err error) {
	value, err := f.env.ExecuteActivity(name, in)
	if err == nil {
		err = value.Get(&out)
	}
	return out, err
}

func (f *fixture) send(in wire.ToolInput) wire.ToolOutput {
	f.t.Helper()
	out, err := execute[wire.ToolOutput](f, wire.SendWrite, in)
	f.must(err)
	return out
}

func wantFailure(t *testing.T, err error, errorType string, retried bool) {
	t.Helper()
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != errorType || failure.NonRetryable() == retried {
		t.Errorf("got %v, want a failure of type %s, with retried %v", err, errorType, retried)
	}
}

func value(text string) wire.Value { return wire.Inline(json.RawMessage(text)) }

var missingBlob = wire.Value{Blob: "sha256:" + strings.Repeat("0", 64)}

// payment is a write that nothing holds back.
func payment() wire.ToolInput {
	return wire.ToolInput{
		Step: "pay", Tool: "pay", Args: value(`{"amount": 40}`), Purpose: wire.PurposeStep, Attempt: 1, Timeout: plan.Duration(time.Minute),
		Key: "key-1", Execution: runID, Since: time.Now().Add(-time.Hour), Decided: time.Now().Add(-time.Hour),
	}
}

func restoredNow(f *fixture) {
	f.write("restored.json", fmt.Sprintf(`{"format": 1, "restored_at": %q}`, time.Now().Format(time.RFC3339)))
}

func TestWhetherAWriteIsSent(t *testing.T) {
	type input = wire.ToolInput
	for name, c := range map[string]struct {
		change  func(*fixture, *input)
		outcome tool.Outcome
		why     string
	}{
		"as it is":                   {func(*fixture, *input) {}, tool.OK, ""},
		"confirmed":                  {func(_ *fixture, in *input) { in.Tool, in.Confirmed = "close", true }, tool.OK, ""},
		"idempotent, in doubt":       {func(_ *fixture, in *input) { in.Tool, in.Again = "keyed", true }, tool.OK, ""},
		"idempotent, after a reset":  {func(_ *fixture, in *input) { in.Tool, in.Execution = "keyed", "earlier" }, tool.OK, ""},
		"idempotent, after restore":  {func(f *fixture, in *input) { restoredNow(f); in.Tool = "keyed" }, tool.OK, ""},
		"in a run since the restore": {func(f *fixture, in *input) { restoredNow(f); in.Since = time.Now() }, tool.OK, ""},

		"planned as a read":       {func(_ *fixture, in *input) { in.Key = "" }, tool.Refused, "is now a write"},
		"not confirmed":           {func(_ *fixture, in *input) { in.Tool = "close" }, tool.Refused, "confirmation"},
		"against a rule":          {func(_ *fixture, in *input) { in.Args = value(`{"amount": 900}`) }, tool.Refused, "finance"},
		"with a tool that's gone": {func(_ *fixture, in *input) { in.Tool = "wire" }, tool.Refused, "no tool wire"},
		"with its arguments lost": {func(_ *fixture, in *input) { in.Args = missingBlob }, tool.Busy, missingBlob.Blob},
		"in doubt":                {func(_ *fixture, in *input) { in.Again = true }, tool.Doubt, "an earlier attempt may have succeeded"},
		"after a reset":           {func(_ *fixture, in *input) { in.Execution = "earlier" }, tool.Doubt, "reset"},
		"after a restore":         {func(f *fixture, _ *input) { restoredNow(f) }, tool.Doubt, "restored"},
		"after a try that began":  {func(f *fixture, _ *input) { f.env.SetHeartbeatDetails(wire.Trail{Attempt: 1}) }, tool.Doubt, "delivered the call again"},
		"idempotent, after a reset that may have changed its key": {
			func(_ *fixture, in *input) { in.Tool, in.Execution, in.Derived = "keyed", "earlier", true }, tool.Doubt, "reset",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, in := newFixture(t), payment()
			c.change(f, &in)
			if out := f.send(in); out.Outcome != c.outcome || !strings.Contains(out.Error, c.why) {
				t.Errorf("got %+v, want %s with %q", out, c.outcome, c.why)
			}
			if c.outcome == tool.OK {
				f.wantCalls(in.Key)
			} else {
				f.wantCalls()
			}
		})
	}
}

func TestAWorkerHandsBackACallThatIsNotItsOwn(t *testing.T) {
	f, in := newFixture(t), payment()
	in.Settings = "another worker's"
	_, err := execute[wire.ToolOutput](f, wire.SendWrite, in)
	wantFailure(t, err, wire.ErrorHandedBack, true)

	f.env.SetWorkerOptions(worker.Options{BackgroundActivityContext: scope.With(t.Context(), &scope.Scope{})})
	_, err = execute[wire.ToolOutput](f, wire.SendWrite, payment())
	wantFailure(t, err, wire.ErrorHandedBack, true)
	f.wantCalls()
}

func TestWhatAToolDoesIsAnOutcomeWithoutSecrets(t *testing.T) {
	cause := errors.New("bad key " + secret)
	for name, c := range map[string]struct {
		reply func() (string, error)
		want  tool.Outcome
	}{
		"a result":    {func() (string, error) { return `{"key": "` + secret + `"}`, nil }, tool.OK},
		"not JSON":    {func() (string, error) { return "done", nil }, tool.Failed},
		"refused":     {func() (string, error) { return "", activities.Refused(cause) }, tool.Refused},
		"failed":      {func() (string, error) { return "", activities.Failed(cause) }, tool.Failed},
		"busy":        {func() (string, error) { return "", activities.Busy(cause, time.Minute) }, tool.Busy},
		"other error": {func() (string, error) { return "", cause }, tool.Doubt},
		"a panic":     {func() (string, error) { panic(cause) }, tool.Doubt},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.reply = c.reply
			if out := f.send(payment()); out.Outcome != c.want || strings.Contains(out.Error+string(out.Result.JSON), secret) {
				t.Errorf("got %s with %q and %s, want %s", out.Outcome, out.Error, out.Result.JSON, c.want)
			}
			f.wantCalls("key-1")
		})
	}
}

func TestALargeResultGoesToTheBlobStore(t *testing.T) {
	f, large := newFixture(t), `"`+strings.Repeat("x", wire.MaxInlineBytes)+`"`
	f.reply = func() (string, error) { return large, nil }
	result := f.send(payment()).Result
	if loaded, err := execute[json.RawMessage](f, wire.Load, result); result.JSON != nil || string(loaded) != large {
		t.Errorf("%d bytes are inline, and %d were loaded (%v)", len(result.JSON), len(loaded), err)
	}
}

func TestOnlyATransientErrorOfTheStoreIsRetried(t *testing.T) {
	f := newFixture(t)
	_, err := execute[json.RawMessage](f, wire.Load, missingBlob)
	wantFailure(t, err, wire.ErrorBadInput, false)
	_, err = execute[json.RawMessage](f, wire.LoadSetup, wire.SetupInput{AutoApprove: true, Review: plan.ReviewNever})
	if wantFailure(t, err, wire.ErrorBadInput, false); !strings.Contains(fmt.Sprint(err), "allow_auto") {
		t.Errorf("the refusal does not name the setting: %v", err)
	}

	f.must(os.RemoveAll(filepath.Join(f.dir, "blobs")))
	f.write("blobs", "a file where the folder should be")
	_, err = execute[[]wire.Value](f, wire.Archive, []wire.Value{value(`1`)})
	wantFailure(t, err, "BlobStore", true)
}

func TestAnUndoReversesOnlyWhatIsKnownToBeDone(t *testing.T) {
	f := newFixture(t)
	entry := func(step, tool string, state wire.WriteState, amount int) wire.Entry {
		return wire.Entry{Key: step, Hash: step, Step: step, Tool: tool, State: state, Args: value(fmt.Sprintf(`{"amount": %d}`, amount))}
	}
	undo := func(of string, state wire.WriteState) wire.Entry {
		e := entry("undo_"+of, "refund", state, 0)
		e.Undoes = of
		return e
	}
	out, err := execute[wire.Packed[wire.UndoPlan]](f, wire.PlanUndo, wire.UndoInput{Tools: f.acts.Catalog(), Ledger: []wire.Entry{
		entry("first", "pay", wire.WriteDone, 1), entry("failed", "pay", wire.WriteFailed, 2), entry("unknown", "pay", wire.WriteUnknown, 3),
		entry("undone", "pay", wire.WriteDone, 4), entry("maybe_undone", "pay", wire.WriteDone, 5), entry("no_undo", "keyed", wire.WriteDone, 6),
		entry("last", "pay", wire.WriteDone, 7), undo("undone", wire.WriteDone), undo("maybe_undone", wire.WriteUnknown),
	}})
	f.must(err)
	var calls, gaps []string
	for _, step := range out.Value.Plan.Steps {
		calls = append(calls, step.Tool+string(step.Args))
	}
	for _, gap := range out.Value.Gaps {
		gaps = append(gaps, strings.Fields(gap)[1])
	}
	if !slices.Equal(calls, []string{`refund{"amount":7}`, `refund{"amount":1}`}) || !slices.Equal(gaps, []string{"no_undo", "maybe_undone", "unknown", "failed"}) {
		t.Errorf("the calls are %q, and the gaps %q", calls, out.Value.Gaps)
	}
	f.wantCalls()
}

func TestANewRuleHoldsAtOnceAndOutlastsABrokenEdit(t *testing.T) {
	f, reports := newFixture(t), make(chan error, 10)
	f.acts.Watch(t.Context(), func(err error) { reports <- err })
	for i, text := range []string{strings.Replace(config, "500", "10", 1), "rules: ["} {
		f.write("planward.yaml", text)
		f.acts.Catalog() // This waits for the file to be read, where a call may be handed back.
		if out := f.send(payment()); out.Outcome != tool.Refused {
			t.Errorf("after edit %d, the write ends %+v", i+1, out)
		}
		select {
		case err := <-reports:
			if (err != nil) != (i == 1) {
				t.Errorf("edit %d is reported as %v", i+1, err)
			}
		case <-time.After(testbed.Patience):
			t.Fatalf("edit %d is not reported", i+1)
		}
	}
	f.wantCalls()
}
