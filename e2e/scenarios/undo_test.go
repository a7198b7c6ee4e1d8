package scenarios

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// noise is text that does not compress.
func noise(size int) string {
	data := make([]byte, size*3/4)
	_, _ = rand.Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// editing gives a list of texts, a write for one of them, and the write's undo.
func editing(texts []string) rig.Tools {
	var items []string
	for n, text := range texts {
		items = append(items, fmt.Sprintf(`{"n": %d, "text": %s}`, n, text))
	}
	// A stalled server puts the calls in flight in doubt, which only an idempotent write gets over unasked.
	write := rig.Tool{Writes: true, Idempotent: true}.With("timeout: 5m")
	return rig.Tools{
		"list":     rig.Read(`{"items": [` + strings.Join(items, ",") + `]}`),
		"edit":     write.With(`undo: {tool: put_back, args: {n: "${args.n}", text: "${args.text}"}}`),
		"put_back": write.Replies(rig.OK(ok)),
	}
}

func editAll(count int) string {
	return fmt.Sprintf(`steps: [{id: all, tool: list}, {id: each, for_each: all.items, max_items: %d, tool: edit, args: {n: "${item.n}", text: "${item.text}"}}]`, count)
}

func noisyTexts(count, size int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = strconv.Quote("${" + noise(size))
	}
	return texts
}

// wantAllUndone compares what the two tools saw.
func wantAllUndone(t *testing.T, r *rig.Rig, count int) {
	t.Helper()
	edits, undos := r.Effects("edit"), r.Effects("put_back")
	if slices.Reverse(undos); len(edits) != count || len(undos) != count {
		t.Fatalf("%d writes and %d undos, want %d of each", len(edits), len(undos), count)
	}
	for i := range edits {
		if plan.CallHash("", edits[i].Args) != plan.CallHash("", undos[i].Args) {
			t.Fatalf("write %s is undone by the call for %s, or with other values", edits[i].Arg("n"), undos[i].Arg("n"))
		}
	}
}

func TestAnUndoWhoseValuesNoPlanCouldHoldIsShownWholeAndMade(t *testing.T) {
	deep := strings.Repeat("[", 40) + strings.Repeat("]", 40)
	for name, texts := range map[string][]string{
		"many":              noisyTexts(sized(70, 300), sized(25_000, 6000)),
		"one of 3 MB":       append(noisyTexts(1, 3<<20), `"small"`),
		"nested too deeply": {deep},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUpLarge(t, rig.Options{Tools: editing(texts), Config: "limits: {max_steps: 5}"})
			run := r.Apply(editAll(len(texts)))
			run.End(workflows.Completed)
			run = undo(r, run)
			wantBounded(t, run.Gate(2))
			shown, _, _ := r.Command("show", run.ID)
			whole, _, _ := r.Command("show", run.ID, "--version", "2", "--json")
			for _, out := range []string{shown, whole} {
				out = strings.Join(strings.Fields(out), "")
				if i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(out, strings.TrimPrefix(text, `"$`)) }); i >= 0 {
					t.Errorf("the value of call %d is not in: %.1000s", i, out)
				}
			}
			r.WantCalls("put_back", 0)
			run.Approve(2)
			wantEqual(t, "the answer", run.End(workflows.Completed).Answer, fmt.Sprintf("Writes undone: %d.", len(texts)))
			undo(r, run).End(workflows.Completed)
			wantAllUndone(t, r, len(texts))
		})
	}
}

func TestAnUndoOfMoreWritesThanAPlanHoldsIsMadeInParts(t *testing.T) {
	if !rig.Full() {
		t.Skip("this takes minutes: set PLANWARD_FULL=1")
	}
	const count = 2100
	r := setUpLarge(t, rig.Options{Tools: editing(noisyTexts(count, 1200))})
	run := r.Apply(editAll(count))
	run.End(workflows.Completed)
	run = r.StartAs(run.ID, workflows.Input{Undo: run.RunID(), AutoApprove: true})
	wantEqual(t, "the last version", run.End(workflows.Completed).Version, 3)
	wantAllUndone(t, r, count)
}

// undoInParts asks for parts of so many calls.
func undoInParts(r *rig.Rig, run *rig.Run, size int, auto bool) *rig.Run {
	return r.StartAs(run.ID, workflows.Input{Undo: run.RunID(), AutoApprove: auto, Limits: plan.LimitSettings{MaxSteps: &size}})
}

func TestEachPartOfAnUndoHasItsOwnGateAndNothingIsUndoneTwice(t *testing.T) {
	r := setUp(t, rig.Options{Tools: editing(noisyTexts(7, 8))})
	run := r.Apply(editAll(7))
	run.End(workflows.Completed)

	run = undoInParts(r, run, 2, false)
	run.Approve(2)
	run.Gate(3)
	wantText(t, "the reason", run.Version(3).Reason, "calls 3 to 4 of 7")
	r.WantCalls("put_back", 2)
	run.Continue()
	run.Approve(3)
	run.Gate(4)
	run.Signal(workflows.SignalReject, workflows.Reject{Version: 4})
	wantText(t, "the gaps", gaps(run.End(workflows.Rejected)), "undo_each_2 (put_back) did not run", "does not undo: 1")
	r.WantCalls("put_back", 4)

	s := undoInParts(r, run, 2, true).End(workflows.Completed)
	wantEqual(t, "the answer", s.Answer, "Writes undone: 3.")
	wantAllUndone(t, r, 7)
}

func TestAnUndoThatFailsInOnePartIsResumedThroughTheRest(t *testing.T) {
	tools := editing(noisyTexts(5, 100_000))
	tools["put_back"] = tools["put_back"].Replies(rig.OK(ok), rig.Fail(http.StatusForbidden), rig.OK(ok))
	r := setUp(t, rig.Options{Tools: tools})
	run := r.Apply(editAll(5))
	run.End(workflows.Completed)
	run = undoInParts(r, run, 4, true)
	run.End(workflows.Partial)
	r.StartAs(run.ID, workflows.Input{Resume: run.RunID(), AutoApprove: true, Limits: plan.LimitSettings{MaxSteps: new(10)}}).End(workflows.Completed)
	wantAllUndone(t, r, 5)
}

func TestACallThatAPersonTakesOutOfAnUndoIsNotInItsNextPart(t *testing.T) {
	r := setUp(t, rig.Options{Tools: editing(noisyTexts(4, 300_000))})
	run := r.Apply(editAll(4))
	run.End(workflows.Completed)
	run = undoInParts(r, run, 2, false)
	run.Gate(2)
	edited := run.Version(2).Plan
	edited.Steps = edited.Steps[1:]
	text, err := json.Marshal(edited)
	must(t, err)
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 2, Plan: text}))
	run.Approve(3)
	run.Approve(4)
	run.End(workflows.Completed)
	wantEqual(t, "what was put back", args(r.Effects("put_back"), "n"), "2 1 0")

	// A plan that is no undo cannot name a blob.
	_, err = r.Start(workflows.Input{Plan: text, AutoApprove: true}).Result()
	wantText(t, "the refusal", fmt.Sprint(err), "stored_args", "only to an undo")
}

// The state holds the ballast twice, which makes it as large as that of a run of many thousands of writes.
func TestTheUndoOfARunWithALargeStateKeepsItsLedgerInTheBlobStore(t *testing.T) {
	const count = 30
	set := rig.Tool{Writes: true, Idempotent: true}.With(`undo: {tool: set, args: {n: 0}}`)
	r := setUpLarge(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(count)), "set": set}})
	run := r.Start(workflows.Input{AutoApprove: true, Limits: plan.LimitSettings{MaxToolCalls: new(count)}, Plan: rig.Text(fmt.Sprintf(`
		vars: {ballast: %q}
		steps: [{id: all, tool: list}, {id: each, for_each: all.items, max_items: %d, tool: set, args: {n: "${item}"}}]`, noise(600<<10), count))})
	run.End(workflows.Partial)

	run = undo(r, run)
	s := run.Gate(2)
	wantEqual(t, "the writes that the gate shows", len(s.Gate.EarlierWrites), 20)
	wantEqual(t, "what was changed", s.Changed, fmt.Sprintf("Changed: set (%d calls).", count-1))
	run.Continue()
	run.Signal(workflows.SignalReject, workflows.Reject{Version: 2})
	run.End(workflows.Rejected)
	run = resume(r, run, plan.LimitSettings{MaxToolCalls: new(100)})
	wantEqual(t, "what was changed", run.End(workflows.Completed).Changed, fmt.Sprintf("Changed: set (%d calls).", count))
	r.WantCalls("set", count)

	// Every undo call equals the first write, so each has an effect only if it has a key of its own.
	run = undoInParts(r, run, 12, true)
	wantEqual(t, "what was changed", run.End(workflows.Completed).Changed, fmt.Sprintf("Changed: set (%d calls).", 2*count))
	undo(r, run).End(workflows.Completed)
	r.WantCalls("set", 2*count)
	r.WantEffects("set", 2*count)
}

func TestATerminatedRunWhoseStateNoPayloadHoldsIsUndone(t *testing.T) {
	const count = 40
	r := setUpLarge(t, rig.Options{Tools: editing(noisyTexts(count, 25_000))})
	run := r.Apply(strings.TrimSuffix(editAll(count), "]") + `, {id: ask, tool: ask_user, args: {question: Good}}]`)
	run.Question(workflows.QuestionAsk)
	wantEqual(t, "the executions, of which a second would have archived its values", len(run.Histories()), 1)
	run.Terminate()
	r.StartAs(run.ID, workflows.Input{Undo: run.RunID(), AutoApprove: true}).End(workflows.Completed)
	wantAllUndone(t, r, count)
}

func TestManyWritesThatCannotBeUndoneAreCounted(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(55)), "mark": rig.Write()}})
	run := r.Apply(listAnd(eachItem("max_items: 55")))
	run.End(workflows.Completed)
	wantText(t, "the gaps", gaps(undo(r, run).End(workflows.Partial)), "step each[54] (mark) cannot be undone", "more writes with mark cannot be undone: 5")
}
