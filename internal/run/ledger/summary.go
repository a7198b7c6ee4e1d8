package ledger

import (
	"fmt"
	"strings"

	"github.com/planward/planward/internal/run/wire"
)

// Summary says what the writes changed, as in "Changed: issue_refund (2 calls), email_customer (1 call)."
// It is empty if there are none. Archived counts the earlier entries that are in the blob store.
func (l *Ledger) Summary(archived []wire.Tally) string {
	var done, unsure toolCounts
	add := func(tool string, isDone bool, count int) {
		if isDone {
			done.add(tool, count)
		} else {
			unsure.add(tool, count)
		}
	}
	for _, tally := range archived {
		add(tally.Tool, tally.Done, tally.Count)
	}
	for _, entry := range l.entries {
		add(entry.Tool, entry.State == wire.WriteDone, 1)
	}
	return strings.TrimSpace(done.sentence("Changed") + " " + unsure.sentence("May have changed"))
}

// toolCounts counts calls, in the order in which each tool was first called.
type toolCounts struct {
	tools []string
	calls map[string]int
}

func (c *toolCounts) add(tool string, count int) {
	if c.calls == nil {
		c.calls = map[string]int{}
	}
	if c.calls[tool] == 0 {
		c.tools = append(c.tools, tool)
	}
	c.calls[tool] += count
}

func (c *toolCounts) sentence(lead string) string {
	const mostTools = 20
	if len(c.tools) == 0 {
		return ""
	}
	var parts []string
	for _, tool := range c.tools[:min(len(c.tools), mostTools)] {
		if c.calls[tool] == 1 {
			parts = append(parts, tool+" (1 call)")
		} else {
			parts = append(parts, fmt.Sprintf("%s (%d calls)", tool, c.calls[tool]))
		}
	}
	if len(c.tools) > mostTools {
		parts = append(parts, fmt.Sprintf("and %d more tools", len(c.tools)-mostTools))
	}
	return lead + ": " + strings.Join(parts, ", ") + "."
}
