package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/testing/testbed"
)

// wantIncomplete also makes sure that what is missing is not mistaken for a violation.
func wantIncomplete(t *testing.T, report *audit.Report, check string) {
	t.Helper()
	if report.Verdict != audit.Incomplete || !slices.ContainsFunc(report.Missing, func(f audit.Finding) bool { return f.Check == check }) {
		t.Errorf("want incomplete (%s), got:\n%s", check, report)
	}
}

func TestAnyMissingHistory(t *testing.T) {
	for _, run := range []string{"continue", "subplan", "agent", "resume", "undo", "terminated", "reset"} {
		paths := recorded(t, run)
		for i, path := range paths {
			// Nothing in an execution that has ended says that it was resumed or reset later.
			if i > 0 && regexp.MustCompile(`-(resume|undo|reset)\.`).MatchString(path) {
				continue
			}
			t.Run(run+"/"+filepath.Base(path), func(t *testing.T) {
				wantIncomplete(t, auditFiles(t, nil, slices.Delete(slices.Clone(paths), i, i+1)...), "history")
			})
		}
	}
}

func TestAnyGapOrCut(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	for _, run := range []string{"answer", "subplan", "undo"} {
		d := doctored(t, run)
		for _, h := range d.histories {
			whole := h.Events
			for i, e := range whole {
				if label, _ := payloadOf(e); label == "" && i != len(whole)-1 {
					continue
				}
				h.Events = slices.Delete(slices.Clone(whole), i, i+1)
				if report := auditFiles(t, nil, d.files()...); report.Verdict != audit.Incomplete {
					t.Errorf("without event %d:\n%s", e.EventId, report)
				}
				if h.Events = whole[:i]; i > 0 {
					wantIncomplete(t, auditFiles(t, nil, d.files()...), "events")
				}
			}
			h.Events = whole
		}
	}
}

func TestAViolationOutweighsACut(t *testing.T) {
	d := doctored(t, "kettle")
	d.replace(d.call("refund"), `"amount":40`, `"amount":400`)
	d.histories[0].Events = d.histories[0].Events[:d.call("mail").EventId]
	if report := auditFiles(t, nil, d.files()...); report.Verdict != audit.Violated || len(report.Missing) == 0 {
		t.Errorf("got:\n%s", report)
	}
}

func TestUnreadablePayloads(t *testing.T) {
	for name, spoil := range map[string]func(*doctor){
		"not JSON":    func(d *doctor) { d.write(d.call("refund"), "{") },
		"null":        func(d *doctor) { d.write(d.call("refund"), "null") },
		"wrong shape": func(d *doctor) { d.write(d.last(wire.Check), `{"plain": []}`) },
		"encrypted": func(d *doctor) {
			_, payload := payloadOf(d.outcomeOf(d.call("refund")))
			payload.Metadata["encoding"] = []byte("binary/encrypted")
		},
		"unknown activity": func(d *doctor) {
			d.call("refund").GetActivityTaskScheduledEventAttributes().ActivityType.Name = "other"
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := doctored(t, "edit")
			spoil(d)
			wantIncomplete(t, auditFiles(t, nil, d.files()...), "payload")
		})
	}
}

func TestMissingBlob(t *testing.T) {
	paths, folder := recorded(t, "foreach"), t.TempDir()
	wantIncomplete(t, auditFiles(t, nil, paths...), "blob")
	wantIncomplete(t, auditFiles(t, openBlobs(t, folder), paths...), "blob")

	if err := os.CopyFS(folder, os.DirFS(blobFolder)); err != nil {
		t.Fatal(err)
	}
	// Blobs are filed under the first two digits of their hash.
	stored, _ := filepath.Glob(filepath.Join(folder, "[0-9a-f][0-9a-f]", "*"))
	if len(stored) == 0 {
		t.Fatalf("%s holds no blob to spoil", blobFolder)
	}
	for _, path := range stored {
		if err := os.WriteFile(path, []byte(`{"title": "Kettle"}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantIncomplete(t, auditFiles(t, openBlobs(t, folder), paths...), "blob")
}

func TestMissingChangeSet(t *testing.T) {
	d := doctored(t, "ahead")
	change(d, d.gate(1), func(r *wire.Record) { r.Changes = wire.Value{Blob: "sha256:00"} })
	wantIncomplete(t, auditFiles(t, nil, d.files()...), "blob")
}

func TestTextStaysText(t *testing.T) {
	d := doctored(t, "edit")
	d.replace(d.call("refund"), `"step":"refund"`, `"step":"a\u001b[2J\naudit: passed"`)
	if text := auditFiles(t, nil, d.files()...).String(); strings.Contains(text, "\x1b") || strings.Contains(text, "\naudit: passed") || !strings.Contains(text, `\x1b[2J\n`) {
		t.Errorf("got %q", text)
	}
}

// A memory is a Source of executions that a test has made or changed.
type memory []*history.Execution

func (m memory) Execution(_ context.Context, workflowID, runID string) (*history.Execution, error) {
	for _, e := range slices.Backward(m) {
		if e.WorkflowID == workflowID && (runID == "" || e.RunID == runID) {
			return e, nil
		}
	}
	return nil, history.ErrMissing
}

func (m memory) RunIDs(_ context.Context, workflowID string, _ time.Time) (ids []string, _ error) {
	for _, e := range m {
		if e.WorkflowID == workflowID {
			ids = append(ids, e.RunID)
		}
	}
	return ids, nil
}

// TestMalformedHistories spoils recorded runs at random. Any verdict will do, but
// there must be one, and it must be fit to print.
func TestMalformedHistories(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	random, blobs := rand.New(rand.NewPCG(1, 2)), openBlobs(t, blobFolder)
	values := regexp.MustCompile(`:("[^"\\]*"|-?\d+|true|false|\[[^\[\]]*\]|\{[^{}]*\})`)
	odd := []string{"null", `""`, "-1", "0", "99999999999", "[]", "{}", "[null]", `"roll[0]"`, `"tell[7].x"`, `"roll"`, `"${"`, `{"blob":"x","item":-1}`}
	verdicts := map[audit.Verdict]int{}
	for _, s := range scenarios {
		files := source(t, recorded(t, s.name))
		executions := auditFiles(t, blobs, recorded(t, s.name)...).Executions
		for range 50 {
			var spoiled memory
			for _, ref := range executions {
				whole, _ := files.Execution(t.Context(), ref.Run, ref.Execution)
				e := *whole
				e.Events, spoiled = slices.Clone(e.Events), append(spoiled, &e)
			}
			for range 1 + random.IntN(4) {
				e := spoiled[random.IntN(len(spoiled))]
				i, j := random.IntN(len(e.Events)), random.IntN(len(e.Events))
				other := spoiled[random.IntN(len(spoiled))]
				switch found := values.FindAllSubmatchIndex(e.Events[i].Data, -1); {
				case len(found) > 0 && random.IntN(4) > 0:
					at, data := found[random.IntN(len(found))], e.Events[i].Data
					e.Events[i].Data = slices.Concat(data[:at[2]], []byte(odd[random.IntN(len(odd))]), data[at[3]:])
				case random.IntN(8) == 0:
					*[]*string{&e.Previous, &e.Next, &e.Base, &e.First}[random.IntN(4)], e.Fork = other.RunID, int64(i)
				case random.IntN(8) == 0:
					e.Parent, e.Events[i].Child = other.Ref, other.Ref
				case random.IntN(2) == 0:
					e.Events[i] = e.Events[j]
				default:
					e.Events[i], e.Events[j] = e.Events[j], e.Events[i]
				}
			}
			report, err := audit.Run(t.Context(), spoiled, blobs, s.name)
			if err != nil {
				t.Fatal(err)
			}
			log, err := audit.Attempts(t.Context(), spoiled, blobs, s.name)
			if err == nil {
				err = json.NewEncoder(new(bytes.Buffer)).Encode([]any{report, log})
			}
			if err != nil {
				t.Fatal(fmt.Errorf("%s: %w", s.name, err))
			}
			verdicts[report.Verdict]++
		}
	}
	if len(verdicts) != 3 {
		t.Errorf("the changes should lead to every verdict, got %v", verdicts)
	}
}
