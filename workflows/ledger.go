package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
)

// entering is a write that asks for its place in the ledger.
type entering struct {
	Entry  wire.Entry `json:"entry"`
	Repeat bool       `json:"repeat,omitempty"`
}

// enterWrite gives a write its key, or refuses it as a repeat.
//
// The key comes from the call itself, not from the step, so it is the same after
// a reset that makes the planner name the step otherwise. Equal calls, where they
// are allowed, take the lowest number that is free.
func (r *run) enterWrite(e entering) receipt {
	equal := r.writes[e.Entry.Hash]
	if len(equal) > 0 && !e.Repeat {
		return receipt{Refusal: fmt.Sprintf(
			"step %s has already made this write, with the same arguments; it is made again only with `repeat: true`", equal[0].Step)}
	}
	entry := e.Entry
	entry.State = wire.WriteSent
	for n := 0; entry.Key == "" || findEntry(equal, entry.Key) != nil; n++ {
		entry.Key = shortHash(fmt.Sprint(r.Nonce, "/", entry.Hash, "/", n), 32)
	}
	if r.writes == nil {
		r.writes = map[string][]*wire.Entry{}
	}
	r.writes[entry.Hash] = append(equal, &entry)
	r.Desk.Ledger = append(r.Desk.Ledger, &entry)
	return receipt{Key: entry.Key, Repeat: len(equal) > 0}
}

func (r *run) markWrite(m wire.Entry) {
	entry := findEntry(r.writes[m.Hash], m.Key)
	if entry == nil {
		return
	}
	entry.State, entry.Result = m.State, m.Result
	if m.State == wire.WriteVoid {
		isIt := func(e *wire.Entry) bool { return e == entry }
		r.writes[m.Hash] = slices.DeleteFunc(r.writes[m.Hash], isIt)
		r.Desk.Ledger = slices.DeleteFunc(r.Desk.Ledger, isIt)
	}
}

func findEntry(entries []*wire.Entry, key string) *wire.Entry {
	if i := slices.IndexFunc(entries, func(e *wire.Entry) bool { return e.Key == key }); i >= 0 {
		return entries[i]
	}
	return nil
}

// written maps each call in the ledger to the step that made it.
func (r *run) written() map[string]string {
	written := make(map[string]string, len(r.Desk.Ledger))
	for _, entry := range r.Desk.Ledger {
		written[entry.Hash] = entry.Step
	}
	return written
}

func (r *run) ledger() []wire.Entry {
	entries := make([]wire.Entry, len(r.Desk.Ledger))
	for i, entry := range r.Desk.Ledger {
		entries[i] = *entry
	}
	return entries
}

// latestWrites shows an approver what the run has done already.
func (r *run) latestWrites() []WriteStatus {
	const most, maxArgsBytes = 20, 2 << 10
	var writes []WriteStatus
	undone := map[string]bool{}
	for _, entry := range slices.Backward(r.Desk.Ledger) {
		if len(writes) == most {
			break
		}
		w := WriteStatus{Step: entry.Step, Tool: entry.Tool, State: string(entry.State)}
		undone[entry.Undoes] = entry.State == wire.WriteDone
		if undone[entry.Key] {
			w.State = "undone"
		}
		if len(entry.Args.JSON) <= maxArgsBytes {
			w.Args = entry.Args.JSON
		}
		writes = append(writes, w)
	}
	slices.Reverse(writes)
	return writes
}
