package research_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// The report must have a checked citation. However weak the model is, its quotes must be real.
func TestRealModelOnFilms(t *testing.T) {
	url, name := os.Getenv("PLANWARD_REAL_MODEL_URL"), os.Getenv("PLANWARD_REAL_MODEL")
	if url == "" || name == "" {
		t.Skip("set PLANWARD_REAL_MODEL_URL and PLANWARD_REAL_MODEL to measure with a real model")
	}
	plots := filepath.Join(testbed.Root(t), "..", "shared", "data", "films", "plots.jsonl")
	if _, err := os.Stat(plots); err != nil {
		t.Skip("the data set films is not in ../shared/data")
	}
	r := rig.New(t, rig.Options{Config: fmt.Sprintf(
		"{models: {default: {base_url: %q, name: %q, context_window: 4096, max_output_tokens: 400, temperature: 0, timeout: 20m}}, research: {roots: [%q]}}", url, name, plots)})
	in := input(research.Options{Docs: plots, Sections: 2, Rounds: 1, Queries: 1, Results: 2, SourceTokens: 300, Findings: 1, Sentences: 2, MaxChars: 300})
	in.Goal, in.Limits.MaxParallel = "Which films are about memory loss?", new(1)
	run := r.Start(in)
	var s workflows.Status
	if err := r.Client.GetWorkflow(t.Context(), run.ID, "").Get(t.Context(), &s); err != nil {
		t.Fatal(err)
	}
	t.Logf("%s, with %+v:\n%s", s.Status, s.Usage, s.Answer)
	texts := map[string]string{}
	for line := range strings.Lines(readFile(t, plots)) {
		var film struct{ ID, Text string }
		if err := json.Unmarshal([]byte(line), &film); err != nil {
			t.Fatal(err)
		}
		texts[film.ID] = film.Text
	}
	findings := result(t, r, s).Report.Findings
	if len(findings) == 0 || !strings.Contains(s.Answer, "[1]") {
		t.Error("the report cites nothing")
	}
	for _, f := range findings {
		// A quote of the other fields is written as "name: value; …".
		if text, known := texts[f.Source.ID]; !known || !strings.Contains(text, f.Quote) && !strings.Contains(f.Quote, "; ") {
			t.Errorf("the quote is not in the record: %+v", f)
		}
	}
}
