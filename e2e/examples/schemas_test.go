package examples

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestConfigsAndPlansFitTheSchemas(t *testing.T) {
	t.Parallel()
	for schema, pattern := range map[string]string{"config": "*/planward.yaml", "plan": "*/plan.yaml"} {
		files, err := filepath.Glob(example(t, pattern))
		if err != nil || len(files) < 3 {
			t.Fatalf("%s matches %v (%v)", pattern, files, err)
		}
		for _, file := range files {
			wantValid(t, schema, toJSON(t, read(t, file)))
		}
	}
}

// wantValidStatus checks the status as it is on the wire, before any Go type has tidied it.
func wantValidStatus(t *testing.T, run *rig.Run, phase workflows.Phase) {
	t.Helper()
	var raw json.RawMessage
	run.Query(&raw, workflows.QueryStatus)
	wantValid(t, "status", raw)
	if got := decode[workflows.Status](t, string(raw)).Status; got != phase {
		t.Errorf("the run is %s, want %s", got, phase)
	}
}

func TestARealRunFitsTheSchemas(t *testing.T) {
	t.Parallel()
	const steps = `
		claims: [{id: paid, text: It is paid}]
		steps:
		  - {id: big, tool: report}
		  - {id: who, tool: ask_user, args: {question: Which accounts?}}
		  - {id: pay, tool: charge, for_each: [1, 2], max_items: 2, args: {n: "${item}"}, supports: [paid]}
		answer: ${big.text}`
	planning, reading := rig.NewLatch(t), rig.NewLatch(t)
	r := rig.New(t, rig.Options{
		Tools: rig.Tools{
			"report": rig.Read().Does(func(*rig.Call) rig.Reply { reading.Wait(); return rig.OK(strings.Repeat("x", 100_000)) }),
			"charge": rig.Write(`{"ok": true}`),
		},
		Model: func(request scripted.Request) scripted.Reply {
			if planning.Wait(); request.Task == "review" {
				return rig.Keep()
			}
			return rig.Plan(steps)
		},
	})
	input := `{"goal": "Pay.", "review": "never", "limits": {"max_replans": 1, "max_time": "10m"}}`
	wantValid(t, "input", []byte(input))
	run := r.Start(rig.Raw(input))
	send := func(name, payload string) {
		t.Helper()
		wantValid(t, name, []byte(payload))
		must(t, run.Update(name, rig.Raw(payload)))
	}

	planning.Reached(1)
	wantValidStatus(t, run, workflows.Planning)
	planning.Open()
	question := run.Question(workflows.QuestionAsk)
	wantValidStatus(t, run, workflows.AwaitingAnswer)
	send("answer", `{"question": "`+question.ID+`", "answer": "All.", "by": "ops"}`)
	reading.Reached(1)
	wantValidStatus(t, run, workflows.Running)
	reading.Open()
	run.Gate(1)
	run.Signal(workflows.SignalApprove, rig.Raw(`"yes"`))
	run.Await("an ignored signal", func(s workflows.Status) bool { return len(s.Ignored) == 1 })
	wantValidStatus(t, run, workflows.AwaitingApproval)
	send("edit", `{"version": 1, "by": "ops", "plan": `+string(rig.Text(strings.Replace(steps, "[1, 2]", "[1, 3]", 1)))+`}`)
	digest := run.Gate(2).Digest
	wantValidStatus(t, run, workflows.AwaitingApproval)
	send("approve", `{"version": 2, "digest": "`+digest+`", "by": "ops"}`)
	run.End(workflows.Completed)
	var result json.RawMessage
	must(t, r.Client.GetWorkflow(t.Context(), run.ID, "").Get(t.Context(), &result))
	wantValid(t, "status", result)

	wantValid(t, "input", []byte(`"Pay."`))
	run = r.Start("Pay.")
	run.Answer(run.Question(workflows.QuestionAsk), "All.")
	run.Gate(1)
	send("reject", `{"version": 1, "by": "ops"}`)
	run.End(workflows.Rejected)
	wantValidStatus(t, run, workflows.Rejected)
}

func TestTheSchemasAndARunRefuseAlike(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(`{}`)}, Model: rig.Script{"plan": {rig.Plan(`steps: [{id: pay, tool: charge}]`)}}.Model()})
	for _, input := range []string{
		`{}`, `" "`, `[1]`, `{"gaol": "Pay."}`, `{"goal": 1}`, `{"plan": 1}`, `{"goal": "Pay.", "vars": {"a": 1}}`, `{"goal": "Pay.", "review": "often"}`,
		`{"goal": "Pay.", "limits": {"max_steps": 0}}`, `{"goal": "Pay.", "limits": {"max_time": "soon"}}`, `{"goal": "Pay.", "limits": {"steps": 1}}`,
	} {
		if validate(t, "input", []byte(input)) == nil {
			t.Errorf("the schema takes the input %s", input)
		}
		if _, err := r.Start(rig.Raw(input)).Result(); err == nil {
			t.Errorf("a run takes the input %s", input)
		}
	}
	run := r.Start("Pay.")
	run.Gate(1)
	for name, payloads := range map[string][]string{
		"approve": {`"yes"`, `{"version": "one"}`, `{"version": 0}`, `{"digest": ""}`, `{"number": 1}`, `{"version": 1, "except": "pay"}`},
		"reject":  {`{"version": 1, "feedback": 1}`, `{"version": 1, "why": "No."}`},
		"edit":    {`{"version": 1}`, `{"version": 1, "plan": 1}`},
		"answer":  {`{"answer": "yes"}`, `{"question": "q", "answer": ""}`},
	} {
		for _, payload := range payloads {
			if validate(t, name, []byte(payload)) == nil {
				t.Errorf("the schema takes %s %s", name, payload)
			}
			if run.Update(name, rig.Raw(payload)) == nil {
				t.Errorf("a run takes %s %s", name, payload)
			}
		}
	}
	r.WantCalls("charge", 0)
}
