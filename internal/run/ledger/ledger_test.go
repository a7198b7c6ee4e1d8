package ledger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
)

func add(t *testing.T, l *Ledger, entry wire.Entry, nonce string) string {
	t.Helper()
	key, err := l.Add(entry, nonce, true)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestAnEqualWriteIsRefusedUnlessTheFirstIsVoid(t *testing.T) {
	for state, refused := range map[wire.WriteState]bool{
		wire.WriteSent: true, wire.WriteDone: true, wire.WriteUnknown: true, wire.WriteFailed: true, wire.WriteVoid: false,
	} {
		var l Ledger
		key := add(t, &l, wire.Entry{Hash: "a", Step: "refund"}, "run")
		l.Mark(wire.Entry{Hash: "a", Key: key, State: state})
		again, err := l.Add(wire.Entry{Hash: "a", Step: "refund_2"}, "run", false)
		switch {
		case refused && (err == nil || !strings.Contains(err.Error(), "step refund has already")):
			t.Errorf("after a write that is %s, got %v", state, err)
		case !refused && (err != nil || again != key):
			t.Errorf("after a void write, got the key %q and %v, want %q", again, err, key)
		}
		if len(l.All()) != 1 {
			t.Errorf("after a write that is %s, there are %d entries", state, len(l.All()))
		}
	}
}

func TestKeysDependOnTheRunAndTheCall(t *testing.T) {
	first := wire.Entry{Hash: "a", Step: "refund"}
	want := add(t, new(Ledger), first, "run")
	for name, c := range map[string]struct {
		earlier []wire.Entry
		entry   wire.Entry
		nonce   string
		same    bool
	}{
		"another step's name":  {nil, wire.Entry{Hash: "a", Step: "pay"}, "run", true},
		"after another write":  {[]wire.Entry{{Hash: "b"}}, first, "run", true},
		"other arguments":      {nil, wire.Entry{Hash: "b", Step: "refund"}, "run", false},
		"another run":          {nil, first, "other", false},
		"after an equal write": {[]wire.Entry{first}, first, "run", false},
	} {
		var l Ledger
		for _, entry := range c.earlier {
			add(t, &l, entry, c.nonce)
		}
		if got := add(t, &l, c.entry, c.nonce); (got == want) != c.same {
			t.Errorf("%s: the key is %s, and the first was %s", name, got, want)
		}
	}
}

func TestMarkChangesOneOfTwoEqualWrites(t *testing.T) {
	var l Ledger
	add(t, &l, wire.Entry{Hash: "a"}, "run")
	second := add(t, &l, wire.Entry{Hash: "a"}, "run")
	l.Mark(wire.Entry{Hash: "a", Key: second, State: wire.WriteDone})
	l.Mark(wire.Entry{Hash: "a", Key: "no such key", State: wire.WriteVoid})
	if got := l.Copy(); len(got) != 2 || got[0].State != wire.WriteSent || got[1].State != wire.WriteDone || !l.Repeated("a") {
		t.Errorf("got %+v", got)
	}
}

func TestAbandonDoubtsOnlyTheWritesInFlightOfEndedRuns(t *testing.T) {
	l := New([]wire.Entry{
		{Run: "ended", State: wire.WriteSent}, {Run: "ended", State: wire.WriteDone}, {Run: "running", State: wire.WriteSent},
	})
	l.Abandon(func(run string) bool { return run == "ended" })
	for i, want := range []wire.WriteState{wire.WriteUnknown, wire.WriteDone, wire.WriteSent} {
		if got := l.All()[i].State; got != want {
			t.Errorf("entry %d is %s, want %s", i, got, want)
		}
	}
}

func TestAStoredLedgerStillRefuses(t *testing.T) {
	var before, after Ledger
	add(t, &before, wire.Entry{Hash: "a"}, "run")
	stored, err := json.Marshal(before)
	if err != nil || stored[0] != '[' {
		t.Fatalf("stored as %s: %v", stored, err)
	}
	if err := json.Unmarshal(stored, &after); err != nil {
		t.Fatal(err)
	}
	if _, err := after.Add(wire.Entry{Hash: "a"}, "run", false); err == nil {
		t.Error("the write was allowed again")
	}
}

func TestSummary(t *testing.T) {
	done := func(tool string) wire.Entry { return wire.Entry{Tool: tool, State: wire.WriteDone} }
	for _, c := range []struct {
		entries  []wire.Entry
		archived []wire.Tally
		want     string
	}{
		{nil, nil, ""},
		{[]wire.Entry{done("refund"), done("mail"), done("refund")}, nil, "Changed: refund (2 calls), mail (1 call)."},
		{[]wire.Entry{{Tool: "refund", State: wire.WriteUnknown}}, nil, "May have changed: refund (1 call)."},
		{[]wire.Entry{done("mail")}, []wire.Tally{{Tool: "mail", Done: true, Count: 40}}, "Changed: mail (41 calls)."},
	} {
		l := New(c.entries)
		if got := l.Summary(c.archived); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	var many Ledger
	for i := range 23 {
		add(t, &many, wire.Entry{Hash: fmt.Sprint(i), Tool: fmt.Sprint("tool_", i)}, "run")
	}
	if got := many.Summary(nil); !strings.HasSuffix(got, "tool_19 (1 call), and 3 more tools.") {
		t.Errorf("a long list ends %q", got)
	}
}
