package review

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestThePageShowsTheValuesThatAnUndoKeepsInTheBlobStore(t *testing.T) {
	text := strings.Repeat("x", 300_000) + "the-very-end"
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"edit": rig.Write(fmt.Sprintf(`{"was": %q}`, text)).With(`undo: {tool: put_back, args: {text: "${result.was}"}}`), "put_back": rig.Write(),
	}})
	run := s.Apply(`steps: [{id: fix, tool: edit}]`)
	run.End(workflows.Completed)
	run = s.StartAs(run.ID, workflows.Input{Undo: run.RunID()})
	run.Gate(2)
	if run.Version(2).Plan.Steps[0].StoredArgs == nil {
		t.Fatal("the arguments are in the plan, so nothing is tested")
	}
	s.want(http.StatusOK, pathOf(run.ID)+"/versions/2", nil, text)
	s.want(http.StatusOK, pathOf(run.ID)+"/versions/2/edit?step=undo_fix", nil, text)
	s.want(http.StatusOK, pathOf(run.ID)+"/versions/2/edit", nil, "stored_args")
}
