package quorum

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func proven(name string) wire.Person { return wire.Person{Name: name, Proven: true} }

func TestWhoMakesAQuorum(t *testing.T) {
	people := wire.Directory{Groups: map[string][]string{"finance": {"a", "b", "c", "keyless"}, "legal": {"c", "d"}}, Keyed: []string{"a", "b", "c", "d", "e"}}
	need := func(group string, count int) plan.Requirement {
		return plan.Requirement{Need: plan.Need{Group: group, Count: count}, Why: "why"}
	}
	finance, byE := []plan.Requirement{need("finance", 1)}, Parties{Requester: proven("e")}
	for _, c := range []struct {
		name    string
		needs   []plan.Requirement
		parties Parties
		voters  string
		met     bool
		says    string
	}{
		{"a member", finance, byE, "a", true, "Approved so far by a. That is enough."},
		{"nobody yet", finance, byE, "", false, "It needs 1 approver from finance: why. It waits for a or b or c."},
		{"an outsider", finance, byE, "d", false, ""},
		{"the requester", finance, Parties{Requester: proven("A")}, "a", false, "waits for b or c."},
		{"an editor", finance, byE.WithEditor(proven("a")), "a", false, "waits for b or c."},
		{"an unproven requester", finance, Parties{Requester: wire.Person{Name: "a"}}, "a", false, "the name of the requester is not proven"},
		{"and one more", finance, Parties{}, "a b", true, "2 approvers"},
		{"an unproven editor", finance, byE.WithEditor(wire.Person{}), "a", false, "the name of an editor is not proven"},
		{"one person twice", []plan.Requirement{need("finance", 2)}, byE, "a A", false, ""},
		{"too small a group", []plan.Requirement{need("finance", 3)}, Parties{Requester: proven("a")}, "b", false, "not enough eligible approvers: only c could"},
		{"one group of two", []plan.Requirement{need("finance", 1), need("legal", 1)}, byE, "a", false, ""},
		{"both groups", []plan.Requirement{need("finance", 1), need("legal", 1)}, byE, "a d", true, ""},
		{"anybody else", []plan.Requirement{need("", 2)}, byE, "d e", false, "2 approvers with a proven name"},
	} {
		var votes []Vote
		for _, name := range strings.Fields(c.voters) {
			votes = append(votes, Vote{Person: proven(name)})
		}
		q := Quorum{c.needs, c.parties, people}
		if says := q.Standing(votes)[0].Describe(); q.Met(votes) != c.met || !strings.Contains(says, c.says) {
			t.Errorf("%s: met is %t, and it says %q", c.name, q.Met(votes), says)
		}
	}
}

func TestACallIsSentOnlyIfAllApprovedIt(t *testing.T) {
	except, include := Choice([]Vote{
		{Statement: proof.Statement{Except: []string{"a"}, Include: []string{"x", "y"}}},
		{Statement: proof.Statement{Except: []string{"b", "a"}, Include: []string{"y", "z"}}},
	})
	if got := fmt.Sprint(except, include); got != "[a b] [y]" {
		t.Errorf("got %s", got)
	}
}
