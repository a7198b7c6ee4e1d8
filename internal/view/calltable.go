package view

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/run/changeset"
)

const (
	// pipedWidth is the room that a table takes where there is no window.
	pipedWidth = 120
	columnGap  = "  "
)

type cellKind int

// The kinds of cell, in the order of their columns.
const (
	summaryCell cellKind = iota
	argumentCell
	itemCell
)

// A label names a column.
type label struct {
	kind cellKind
	name string
}

// A cell is one value of a call, ready to print.
type cell struct {
	label
	text   string
	number bool
	// stated is true if an earlier cell of the same row already shows this value.
	stated bool
}

type column struct {
	label
	width int
	// numbers is true if every cell is a number. needed is true if any cell is not stated already.
	numbers, needed bool
	// inTable is false if the window has no room for it. Its cells then go below their rows.
	inTable bool
}

// callTable lists calls of one tool. No argument is cut.
func (p *page) callTable(calls []changeset.Call) {
	const firstHeading = "CALL"
	rows, idWidth := make([][]cell, len(calls)), len(firstHeading)
	for i, c := range calls {
		rows[i], idWidth = cellsOf(c), max(idWidth, ansi.StringWidth(Text(c.ID)))
	}
	room := p.Width
	if room == 0 {
		room = pipedWidth
	}
	columns, table := layOut(rows, room-len("  ")-idWidth)
	if len(table) > 0 {
		p.line("  " + p.paint(faint, pad(firstHeading, idWidth)+inColumns(table, func(c *column) string { return c.name })))
	}
	usual := usualSources(calls)
	for i, c := range calls {
		texts := map[label]string{}
		for _, one := range rows[i] {
			texts[one.label] = one.text
		}
		p.line("  " + pad(p.paint(bold, Text(c.ID)), idWidth) + inColumns(table, func(c *column) string { return texts[c.label] }))
		p.cellsBelow(rows[i], columns)
		if own := sources(c); own != usual {
			p.remark(faint, own)
		}
		for _, r := range remarks(c) {
			p.remark(r.color, r.text)
		}
	}
	if usual != "" {
		p.hang("  "+p.paint(faint, "Values: "), plain, usual)
	}
}

func cellsOf(c changeset.Call) (cells []cell) {
	add := func(kind cellKind, name string, raw json.RawMessage, stated bool) {
		cells = append(cells, cell{label{kind, name}, value(raw), isNumber(raw), stated})
	}
	if c.Summary != "" {
		cells = append(cells, cell{label: label{summaryCell, "SUMMARY"}, text: Text(c.Summary)})
	}
	sent := map[string]bool{}
	for _, argument := range sortedMembers(c.Args) {
		sent[value(argument.Value)] = true
		add(argumentCell, fieldName(argument.Key), argument.Value, states(c.Summary, argument.Value))
	}
	item := sortedMembers(c.Item)
	if item == nil && c.Item != nil {
		add(itemCell, "item", c.Item, sent[value(c.Item)])
	}
	for _, field := range item {
		add(itemCell, "item."+fieldName(field.Key), field.Value, sent[value(field.Value)] || states(c.Summary, field.Value))
	}
	return cells
}

// states reports whether a summary gives a value whole. A summary may leave arguments out, and those must still be shown.
func states(summary string, raw json.RawMessage) bool {
	text := plainText(raw)
	if strings.Contains(strings.TrimSpace(text), " ") {
		return strings.Contains(summary, text)
	}
	return text != "" && slices.ContainsFunc(strings.Fields(summary), func(word string) bool {
		return strings.Trim(word, `"'()$€£#,.:;!?`) == text
	})
}

// layOut measures the rows' columns, and gives a place in the table to each that is needed and still fits.
func layOut(rows [][]cell, room int) (columns map[label]*column, table []*column) {
	columns = map[label]*column{}
	var inOrder []*column
	for _, row := range rows {
		for _, one := range row {
			c := columns[one.label]
			if c == nil {
				c = &column{label: one.label, width: ansi.StringWidth(one.name), numbers: true}
				columns[one.label], inOrder = c, append(inOrder, c)
			}
			c.width, c.numbers, c.needed = max(c.width, ansi.StringWidth(one.text)), c.numbers && one.number, c.needed || !one.stated
		}
	}
	slices.SortStableFunc(inOrder, func(a, b *column) int { return int(a.kind - b.kind) })
	for _, c := range inOrder {
		if takes := len(columnGap) + c.width; c.needed && takes <= room {
			c.inTable, room, table = true, room-takes, append(table, c)
		}
	}
	return columns, table
}

func inColumns(table []*column, textOf func(*column) string) string {
	var line strings.Builder
	for _, c := range table {
		text := textOf(c)
		if c.numbers {
			text = pad("", c.width-ansi.StringWidth(text)) + text
		}
		line.WriteString(columnGap + pad(text, c.width))
	}
	return strings.TrimRight(line.String(), " ")
}

// cellsBelow writes the cells that the table had no room for. The item is context
// and no part of what is approved, so its fields share a line, which may be shortened.
func (p *page) cellsBelow(row []cell, columns map[label]*column) {
	var item []string
	for _, one := range row {
		switch c := columns[one.label]; {
		case c.inTable || !c.needed:
		case one.kind == itemCell:
			item = append(item, one.name+": "+one.text)
		default:
			p.remark(plain, one.name+": "+one.text)
		}
	}
	p.remark(faint, ansi.Truncate(strings.Join(item, ", "), briefWidth, "…"))
}

// remark writes a line below a call's row.
func (p *page) remark(color, text string) {
	if text != "" {
		p.hangBy(2, "      ", color, text)
	}
}

// usualSources returns the sources that more than half of the calls share, or "".
func usualSources(calls []changeset.Call) string {
	counts := map[string]int{}
	for _, c := range calls {
		text := sources(c)
		if counts[text]++; counts[text] > len(calls)/2 {
			return text
		}
	}
	return ""
}
