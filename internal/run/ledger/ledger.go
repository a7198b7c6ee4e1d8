// Package ledger records the writes of a run and its children, so that none is made twice. It is pure.
package ledger

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
)

// A Ledger lists every write that was sent or may have been, in order. Its JSON is that list.
type Ledger struct {
	entries []*wire.Entry
	// equal finds the entries that have the same tool and arguments, by their hash.
	equal map[string][]*wire.Entry
}

func New(entries []wire.Entry) Ledger {
	var l Ledger
	for _, entry := range entries {
		l.insert(entry)
	}
	return l
}

func (l *Ledger) insert(entry wire.Entry) {
	if l.equal == nil {
		l.equal = map[string][]*wire.Entry{}
	}
	l.entries, l.equal[entry.Hash] = append(l.entries, &entry), append(l.equal[entry.Hash], &entry)
}

// Add records a write as sent, and returns its idempotency key. It refuses a write that
// equals an earlier one, unless repeat is true.
//
// The key comes from the run's nonce and the call, and not from the step, so it stays the
// same if a Temporal reset makes the planner name the step differently. Equal calls take
// the lowest number that is free.
func (l *Ledger) Add(entry wire.Entry, nonce string, repeat bool) (key string, err error) {
	if equal := l.equal[entry.Hash]; len(equal) > 0 && !repeat {
		return "", fmt.Errorf("step %s has already made this write, with the same arguments; it is made again only with `repeat: true`", equal[0].Step)
	}
	for n := 0; key == "" || l.find(entry.Hash, key) != nil; n++ {
		key = wire.ShortHash(fmt.Sprint(nonce, "/", entry.Hash, "/", n), 32)
	}
	entry.Key, entry.State = key, wire.WriteSent
	l.insert(entry)
	return key, nil
}

// Mark sets the state and result of the entry with update's hash and key. The state WriteVoid removes it.
func (l *Ledger) Mark(update wire.Entry) {
	entry := l.find(update.Hash, update.Key)
	if entry == nil {
		return
	}
	entry.State, entry.Result = update.State, update.Result
	if update.State == wire.WriteVoid {
		same := func(e *wire.Entry) bool { return e == entry }
		l.entries, l.equal[entry.Hash] = slices.DeleteFunc(l.entries, same), slices.DeleteFunc(l.equal[entry.Hash], same)
	}
}

func (l *Ledger) find(hash, key string) *wire.Entry {
	if i := slices.IndexFunc(l.equal[hash], func(e *wire.Entry) bool { return e.Key == key }); i >= 0 {
		return l.equal[hash][i]
	}
	return nil
}

// Abandon marks as unknown the writes in flight of the child runs that have ended.
func (l *Ledger) Abandon(ended func(run string) bool) {
	for _, entry := range l.entries {
		if entry.State == wire.WriteSent && ended(entry.Run) {
			entry.State = wire.WriteUnknown
		}
	}
}

// Repeated reports whether more than one write has this hash.
func (l *Ledger) Repeated(hash string) bool { return len(l.equal[hash]) > 1 }

func (l *Ledger) Count(state wire.WriteState) (n int) {
	for _, entry := range l.entries {
		if entry.State == state {
			n++
		}
	}
	return n
}

// Steps maps the hash of each write to the step that made it.
func (l *Ledger) Steps() map[string]string {
	steps := make(map[string]string, len(l.entries))
	for _, entry := range l.entries {
		steps[entry.Hash] = entry.Step
	}
	return steps
}

// All returns the entries themselves. A caller may move their values to the blob store, and change nothing else.
func (l *Ledger) All() []*wire.Entry { return l.entries }

func (l *Ledger) Copy() []wire.Entry {
	entries := make([]wire.Entry, len(l.entries))
	for i, entry := range l.entries {
		entries[i] = *entry
	}
	return entries
}

func (l Ledger) IsZero() bool { return len(l.entries) == 0 }

func (l Ledger) MarshalJSON() ([]byte, error) { return json.Marshal(l.entries) }

func (l *Ledger) UnmarshalJSON(data []byte) error {
	var entries []wire.Entry
	err := json.Unmarshal(data, &entries)
	*l = New(entries)
	return err
}
