package ledger

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/seeded"
	"pgregory.net/rapid"
)

func init() { seeded.Defaults(1000) }

var (
	anyHash  = rapid.SampledFrom([]string{"a", "b", "c", "a/1"})
	anyRun   = rapid.SampledFrom([]string{"", "child-1", "child-2"})
	allState = []wire.WriteState{wire.WriteSent, wire.WriteDone, wire.WriteFailed, wire.WriteUnknown, wire.WriteVoid}
)

// A slot is all that a key may depend on: the run, the call, and which of the equal calls it is.
type slot struct {
	nonce, hash string
	number      int
}

// A model keeps a plain list beside the real ledger. It learns keys from the ledger, and does not compute them.
type model struct {
	ledger  Ledger
	nonce   string
	entries []wire.Entry
	// keys and slots are shared by all generated cases, so they also compare one ledger with another.
	keys  map[slot]string
	slots map[string]slot
}

func (m *model) equalTo(hash string) (keys []string) {
	for _, e := range m.entries {
		if e.Hash == hash {
			keys = append(keys, e.Key)
		}
	}
	return keys
}

func (m *model) add(t *rapid.T) {
	entry := wire.Entry{Hash: anyHash.Draw(t, "hash"), Run: anyRun.Draw(t, "run"), Step: fmt.Sprint("s", rapid.IntRange(0, 9).Draw(t, "step")), Tool: "send"}
	repeat, equal := rapid.Bool().Draw(t, "repeat"), m.equalTo(entry.Hash)
	key, err := m.ledger.Add(entry, m.nonce, repeat)
	if refused := len(equal) > 0 && !repeat; refused != (err != nil) || refused != (key == "") {
		t.Fatalf("after %d equal writes, with repeat %t: got the key %q and %v", len(equal), repeat, key, err)
	} else if refused {
		return
	}
	free := slot{nonce: m.nonce, hash: entry.Hash}
	for slices.Contains(equal, m.keys[free]) {
		free.number++
	}
	if earlier, seen := m.keys[free]; seen && earlier != key {
		t.Fatalf("%+v had the key %s, and now has %s", free, earlier, key)
	}
	if owner, seen := m.slots[key]; seen && owner != free {
		t.Fatalf("%+v and %+v share the key %s", owner, free, key)
	}
	m.keys[free], m.slots[key] = key, free
	entry.Key, entry.State = key, wire.WriteSent
	m.entries = append(m.entries, entry)
}

// mark also names writes that were never made or are void, which must change nothing.
func (m *model) mark(t *rapid.T) {
	update := wire.Entry{Hash: anyHash.Draw(t, "hash"), Step: "ignored", State: rapid.SampledFrom(allState).Draw(t, "state")}
	update.Key = rapid.SampledFrom(append(m.equalTo(update.Hash), "no such key")).Draw(t, "key")
	update.Result = wire.Inline(fmt.Append(nil, rapid.IntRange(0, 9).Draw(t, "result")))
	if rapid.IntRange(0, 9).Draw(t, "mismatch") == 9 {
		update.Hash = anyHash.Draw(t, "other hash")
	}
	m.ledger.Mark(update)
	var kept []wire.Entry
	for _, e := range m.entries {
		if e.Hash == update.Hash && e.Key == update.Key {
			e.State, e.Result = update.State, update.Result
		}
		if e.State != wire.WriteVoid {
			kept = append(kept, e)
		}
	}
	m.entries = kept
}

func (m *model) abandon(t *rapid.T) {
	ended := anyRun.Draw(t, "ended")
	m.ledger.Abandon(func(run string) bool { return run == ended })
	for i, e := range m.entries {
		if e.Run == ended && e.State == wire.WriteSent {
			m.entries[i].State = wire.WriteUnknown
		}
	}
}

func (m *model) store(t *rapid.T) {
	data, err := json.Marshal(m.ledger)
	if m.ledger = (Ledger{}); err != nil || json.Unmarshal(data, &m.ledger) != nil {
		t.Fatalf("%s does not read back: %v", data, err)
	}
}

func (m *model) check(t *rapid.T) {
	got := m.ledger.Copy()
	if m.ledger.IsZero() != (len(m.entries) == 0) || !slices.EqualFunc(got, m.entries, func(a, b wire.Entry) bool { return reflect.DeepEqual(a, b) }) {
		t.Fatalf("got  %+v\nwant %+v", got, m.entries)
	}
	counts, steps := map[wire.WriteState]int{}, map[string]string{}
	for _, e := range m.entries {
		counts[e.State]++
		steps[e.Hash] = e.Step
		if equal := len(m.equalTo(e.Hash)); m.ledger.Repeated(e.Hash) != (equal > 1) {
			t.Fatalf("Repeated is wrong for %d equal writes", equal)
		}
	}
	for _, state := range allState {
		if got := m.ledger.Count(state); got != counts[state] {
			t.Fatalf("%d writes are %s, want %d", got, state, counts[state])
		}
	}
	if got := m.ledger.Steps(); !reflect.DeepEqual(got, steps) {
		t.Fatalf("the steps are %v, want %v", got, steps)
	}
}

func TestALedgerFollowsItsModel(t *testing.T) {
	keys, slots := map[slot]string{}, map[string]slot{}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{nonce: rapid.SampledFrom([]string{"run-1", "run-2"}).Draw(t, "nonce"), keys: keys, slots: slots}
		t.Repeat(map[string]func(*rapid.T){
			"add": m.add, "mark": m.mark, "abandon": m.abandon, "store": m.store, "": m.check,
			"copy": func(*rapid.T) { m.ledger = New(m.ledger.Copy()) },
		})
	})
}
