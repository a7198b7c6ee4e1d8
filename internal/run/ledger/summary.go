package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
)

// Summary says what the writes changed, as in "Changed: issue_refund (2 calls), email_customer (1 call)."
// It is empty if there are none. Archived counts the earlier entries that are in the blob store.
func (l *Ledger) Summary(archived []wire.Tally) string {
	tallies := slices.Clone(archived)
	for _, entry := range l.entries {
		tallies = Tally(tallies, *entry)
	}
	return strings.TrimSpace(sentence("Changed", tallies, true) + " " + sentence("May have changed", tallies, false))
}

// Tally counts one more write. The tallies stay in the order in which each tool was first called.
func Tally(tallies []wire.Tally, entry wire.Entry) []wire.Tally {
	done := entry.State == wire.WriteDone
	i := slices.IndexFunc(tallies, func(t wire.Tally) bool { return t.Tool == entry.Tool && t.Done == done })
	if i < 0 {
		return append(tallies, wire.Tally{Tool: entry.Tool, Done: done, Count: 1})
	}
	tallies[i].Count++
	return tallies
}

func sentence(lead string, tallies []wire.Tally, done bool) string {
	const mostTools = 20
	var parts []string
	for _, t := range tallies {
		switch {
		case t.Done != done:
		case t.Count == 1:
			parts = append(parts, t.Tool+" (1 call)")
		default:
			parts = append(parts, fmt.Sprintf("%s (%d calls)", t.Tool, t.Count))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	if len(parts) > mostTools {
		parts = append(parts[:mostTools], fmt.Sprintf("and %d more tools", len(parts)-mostTools))
	}
	return lead + ": " + strings.Join(parts, ", ") + "."
}
