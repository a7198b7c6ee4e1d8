package audit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/view"
)

const (
	historyFolder = "../../workflows/testdata/histories"
	blobFolder    = "../../workflows/testdata/blobs"
)

func openBlobs(t *testing.T, folder string) *blob.Store {
	t.Helper()
	blobs, err := blob.Open(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = blobs.Close() })
	return blobs
}

func recorded(t *testing.T, name string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(historyFolder, name, "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no histories of %s are recorded: %v", name, err)
	}
	return paths
}

func source(t *testing.T, paths []string) *history.Files {
	t.Helper()
	files, err := history.FromFiles(nil, paths...)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func auditFiles(t *testing.T, blobs *blob.Store, paths ...string) *audit.Report {
	t.Helper()
	files := source(t, paths)
	report, err := audit.Run(t.Context(), files, blobs, files.WorkflowID())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func checkWrites(t *testing.T, report *audit.Report, want []string) {
	t.Helper()
	var got []string
	for _, w := range report.Writes {
		words := []string{w.Step, w.Outcome}
		if w.Approval != nil {
			words = append(words, w.Approval.How)
		}
		if w.Erased {
			words = append(words, "erased")
		}
		if w.EarlierRun {
			words = append(words, "earlier")
		}
		got = append(got, strings.Join(words, " "))
	}
	// Independent writes go in any order.
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
	if !slices.IsSortedFunc(report.Writes, func(a, b audit.Write) int { return a.At.Compare(b.At) }) {
		t.Errorf("the writes are not in the order of time: %q", got)
	}
}

func TestRecordedRunsPass(t *testing.T) {
	blobs := openBlobs(t, blobFolder)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			paths := recorded(t, s.name)
			slices.Reverse(paths)
			report := auditFiles(t, blobs, paths...)
			if report.Verdict != audit.Passed || report.Running || len(report.Notes) > 0 || len(report.Executions) != len(paths) {
				t.Errorf("want a plain pass over %d histories:\n%s", len(paths), report)
			}
			checkWrites(t, report, s.writes)
		})
	}
}

func TestReleasedRunsPass(t *testing.T) {
	runs, _ := filepath.Glob("../../e2e/compat/testdata/releases/*/histories/*")
	if len(runs) == 0 {
		t.Fatal("no release has histories")
	}
	for _, run := range runs {
		paths, _ := filepath.Glob(filepath.Join(run, "*.json.gz"))
		if report := auditFiles(t, openBlobs(t, blobFolder), paths...); report.Verdict != audit.Passed {
			t.Errorf("%s:\n%s", run, report)
		}
	}
}

func TestAReusedIDListsTheEarlierRun(t *testing.T) {
	paths := recorded(t, "reused")
	report := auditFiles(t, nil, paths...)
	first, sent := report.Writes[0], report.Writes[2]
	if sent.Repeats == nil || sent.Repeats.Key != first.Key || !sent.Repeats.Retry || sent.Key == first.Key {
		t.Errorf("want the last write to name the first, %s; got %+v", first.Key, sent.Repeats)
	}
	if report.Usage.ToolCalls != 1 || !report.Executions[0].EarlierRun || report.Executions[1].EarlierRun {
		t.Errorf("the earlier run should count for nothing, got %+v and %+v", report.Usage, report.Executions)
	}
	text := strings.Join(strings.Fields(view.Style{}.Audit(report)), " ")
	for _, want := range []string{"in 1 execution ", "made by an earlier run with this id", "P8 held no write repeated another unnoticed"} {
		if strings.Count(text, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, text)
		}
	}

	alone := auditFiles(t, nil, paths[1])
	if alone.Verdict != audit.Passed || len(alone.Notes) > 0 {
		t.Errorf("without the earlier run's history:\n%s", alone)
	}
	checkWrites(t, alone, []string{"mail not_made auto", "mail done person"})
}

func TestWritesSayWhoApprovedThem(t *testing.T) {
	const console = "console@example.com"
	for _, c := range []struct {
		run, step, args string
		version         int
		approval        audit.Approval
		confirmed       bool
		settledBy       string
	}{
		{"kettle", "refund", `{"amount":40,"id":"kettle"}`, 2, audit.Approval{How: "person", By: "finance", Via: "update"}, false, ""},
		{"edit", "refund", `{"amount":40,"id":"edit"}`, 3, audit.Approval{How: "person", By: "finance", Via: "signal"}, false, ""},
		{"carried", "refund", `{"amount":40,"id":"carried"}`, 2, audit.Approval{How: "carried", By: "ops", Via: "signal", From: 1}, false, ""},
		{"values", "mail", `{"text":"Shipped: ship-values"}`, 2, audit.Approval{How: "person", By: "finance", Via: "update"}, false, ""},
		{"values", "chase[2].tell", `{"amount":35,"id":"t-values-3"}`, 2, audit.Approval{How: "person", By: "ops", Via: "signal", From: 1}, false, ""},
		{"advance", "mail", `{"text":"Weekly"}`, 1, audit.Approval{How: "advance", By: "ops", Via: "input"}, false, ""},
		{"subplan", "close", `{"id":"a-17"}`, 2, audit.Approval{How: "person", By: "ops", Via: "signal"}, true, ""},
		{"reconcile", "landed", `{"fault":"unanswered","id":"landed"}`, 1, audit.Approval{How: "auto", Via: "input"}, false, "a read of get_order"},
		{"answer", "ship", `{"fault":"busy,dropped,unanswered"}`, 1, audit.Approval{How: "auto", Via: "input"}, false, "the answer done from ops"},
	} {
		t.Run(c.run, func(t *testing.T) {
			writes := auditFiles(t, nil, recorded(t, c.run)...).Writes
			w := writes[slices.IndexFunc(writes, func(w audit.Write) bool { return w.Step == c.step })]
			if string(w.Args) != c.args || w.Version != c.version || (w.Confirmation != nil) != c.confirmed || w.SettledBy != c.settledBy {
				t.Errorf("got %+v with %s", w, w.Args)
			}
			if c.approval.Identity = console; c.approval.By != "" {
				c.approval.People = []wire.Person{{Name: c.approval.By}}
			}
			if diff := cmp.Diff(&c.approval, w.Approval, cmpopts.IgnoreFields(audit.Approval{}, "At", "weight")); diff != "" {
				t.Fatalf("approval (-want +got):\n%s", diff)
			}
			if w.Approval.At.IsZero() || w.Approval.At.After(w.At) {
				t.Errorf("approved at %s, and sent at %s", w.Approval.At, w.At)
			}
		})
	}
}

func TestAChildIsAuditedWithItsRoot(t *testing.T) {
	files := source(t, recorded(t, "subplan"))
	child := auditFiles(t, nil, recorded(t, "subplan")...).Executions[1].Run
	report, err := audit.Run(t.Context(), files, nil, child)
	if err != nil || report.Run != "subplan" || report.Verdict != audit.Passed || len(report.Writes) != 2 {
		t.Errorf("got %v, %v", report, err)
	}
	if _, err := audit.Run(t.Context(), files, nil, "another"); !errors.Is(err, history.ErrMissing) {
		t.Errorf("for a run that is not there, got %v", err)
	}
}

func TestAttempts(t *testing.T) {
	for run, want := range map[string][]string{
		"answer":     {"write ship 1 busy", "write ship 2 doubt", "write ship 3 doubt", "write deploy 1 doubt", "write deploy 2 ok"},
		"confirm":    {"write close 1 ok", "model draft 1 down", "model draft 2 ok", "write mail 1 ok"},
		"agent":      {"model find 1 ok", "read find 1 ok", "model find 1 ok", "write mail 1 ok"},
		"reset":      {"write deploy 1 ok", "write refund 1 ok", "write deploy 1 ok", "write refund 1 withheld", "read refund 1 ok"},
		"once":       {"write first 1 ok", "write second 1 withheld", "write second 2 ok"},
		"terminated": {"write ship 1 lost", "write ship 2 doubt", "model  1 ok"},
	} {
		log, err := audit.Attempts(t.Context(), source(t, recorded(t, run)), nil, run)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, a := range log.Attempts {
			got = append(got, fmt.Sprint(a.Kind, " ", a.Step, " ", a.Attempt, " ", a.Outcome))
			if !json.Valid(a.Input) || a.At.IsZero() || a.Outcome == "ok" && a.Output == nil {
				t.Errorf("%s: an attempt lacks its input, output or time: %+v", run, a)
			}
			if a.Kind == "model" && (a.Route.Model != "default" || a.Outcome == "ok" && (a.Charge.InputTokens == 0 || a.Charge.CostUSD == 0)) {
				t.Errorf("%s: route %+v, charge %+v", run, a.Route, a.Charge)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", run, diff)
		}
	}
}
