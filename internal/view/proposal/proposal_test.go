package proposal

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// childRun has one version, and a status with no change set, as a child's has none.
type childRun struct{}

func (childRun) Status(_ context.Context, id string) (workflows.Status, error) {
	return workflows.Status{ID: id}, nil
}

func (childRun) Version(_ context.Context, _ string, number int) (workflows.Version, error) {
	return workflows.Version{Number: number, Plan: &plan.Plan{}}, nil
}

func TestAGateComesWithItsWholeChangeSetOrNotAtAll(t *testing.T) {
	load := func(_ context.Context, ref *workflows.Ref, into any) error {
		if ref.Blob != "whole" {
			return fmt.Errorf("no blob %s", ref.Blob)
		}
		return json.Unmarshal([]byte(`{"count": 2, "calls": [{"id": "a"}, {"id": "b"}]}`), into)
	}
	gate, head := &workflows.Gate{Version: 2, Run: "child"}, &changeset.Set{Count: 2, More: 1, Calls: []changeset.Call{{ID: "a"}}}
	gather := func(head *changeset.Set, ref *workflows.Ref) (*changeset.Set, error) {
		p, err := Gather(t.Context(), childRun{}, load, workflows.Status{ID: "root", Gate: gate, Changes: head, ChangesRef: ref}, 2, gate)
		return p.Changes, err
	}
	if set, err := gather(head, &workflows.Ref{Blob: "whole"}); err != nil || len(set.Calls) != 2 {
		t.Errorf("got %+v, %v", set, err)
	}
	for _, c := range []struct {
		head *changeset.Set
		ref  *workflows.Ref
		want string
	}{
		{head, &workflows.Ref{Blob: "lost"}, "no blob lost"},
		{head, nil, "the change set is incomplete: it has 1 of the 2 calls that are waiting"},
		{nil, nil, "the run's status has no change set, because its worker runs an earlier release of planward"},
	} {
		if _, err := gather(c.head, c.ref); err == nil || err.Error() != "read the change set of version 2: "+c.want {
			t.Errorf("got the error %v, want %q", err, c.want)
		}
	}
}
