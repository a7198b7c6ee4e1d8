package walkthrough

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestTheManualNamesEveryField(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "temporal.md"))
	must(t, err)
	named := regexp.MustCompile(`\w+`).FindAllString(strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`\n]+`").FindAllString(string(page), -1), " "), -1)
	for _, payload := range []any{
		workflows.Input{}, workflows.Approve{}, workflows.Reject{}, workflows.Edit{}, workflows.Answer{}, workflows.Page{},
		workflows.Status{}, workflows.Gate{}, workflows.StepStatus{}, workflows.Ref{}, workflows.WriteStatus{}, workflows.Question{},
		workflows.ClaimStatus{}, workflows.Evidence{}, workflows.Ignored{}, workflows.Version{}, workflows.Approval{},
	} {
		for field := range reflect.TypeOf(payload).Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); !slices.Contains(named, key) {
				t.Errorf("docs/temporal.md does not name the key %q of %T", key, payload)
			}
		}
	}
}

func TestResumePageAndUndoFromTheTemporalCLI(t *testing.T) {
	t.Parallel()
	term := served(t)
	end := func(want workflows.Phase) (runID string, s workflows.Status) {
		t.Helper()
		var reply struct{ Result workflows.Status }
		must(t, json.Unmarshal([]byte(term.temporal("workflow", "result", "-w", "kettle", "-o", "json")), &reply))
		if reply.Result.Status != want {
			t.Fatalf("the run should end %s: %s", want, rig.Show(reply.Result))
		}
		return term.runID("kettle"), reply.Result
	}
	term.begin("kettle", quote(shop.KettleGoal))
	term.gate("kettle", 2)
	term.temporal("workflow", "cancel", "-w", "kettle")
	runID, _ := end(workflows.Canceled)

	term.begin("kettle", quote(workflows.Input{Resume: runID, AutoApprove: true}))
	runID, _ = end(workflows.Completed)
	var page workflows.Status
	term.query(&page, "kettle", workflows.QueryStatus, "--input", `{"offset": 3, "limit": 1}`)
	if len(page.Steps) != 1 || page.Steps[0].ID != "refund" || page.StepsOffset != 3 || page.StepsTotal != 5 {
		t.Errorf("the page is %s", rig.Show(page))
	}
	var first workflows.Version
	if term.query(&first, "kettle", workflows.QueryPlan, "--input", `{"version": 1}`); !slices.Contains(first.WriteTools, "send_replacement") {
		t.Errorf("version 1 is %s", rig.Show(first))
	}

	// Neither a refund nor an email has an undo.
	term.begin("kettle", quote(workflows.Input{Undo: runID}))
	_, undone := end(workflows.Partial)
	wantText(t, strings.Join(undone.Gaps, "\n"), "issue_refund", "email_customer")
	if effects := term.seen("effects"); !slices.Equal(effects, []string{"issue_refund", "email_customer"}) {
		t.Errorf("the shop had the effects %q", effects)
	}
}
