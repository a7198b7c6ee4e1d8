package extract

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"
)

// maxColumns is Word's own limit.
const maxColumns = 63

// wordText gathers the text of WordprocessingML, with a line for each list item and table row.
type wordText struct {
	lists *wordLists
	links map[string]string

	out            []byte
	title, heading string
	unread         unreadObjects
	// open and tables list the elements and the tables that are open.
	open   []string
	tables []*wordTable
	// start is where the present paragraph begins in out.
	start     int
	style     string
	numbering listPlace
	link      string
}

// A wordTable repeats a merged cell in each place that it covers, so that a row can be read alone.
type wordTable struct {
	above [maxColumns]string
	// These describe the present cell.
	column, start, span int
	continues           bool
}

func (w *wordText) visit(token xml.Token, open []string) error {
	if w.open = open; w.unseen() {
		return nil
	}
	w.unread.visit(token, open)
	switch token := token.(type) {
	case xml.StartElement:
		w.enter(token)
	case xml.EndElement:
		w.leave(token.Name.Local)
	case xml.CharData:
		if w.inside("t") {
			w.out = append(w.out, token...)
		}
	}
	if len(w.out) > maxTextBytes {
		return errTooLong
	}
	return nil
}

func (w *wordText) inside(name string) bool { return innermost(w.open) == name }

// unseen reports what tracked changes have replaced, and second copies for old readers.
func (w *wordText) unseen() bool {
	return slices.ContainsFunc(w.open, func(name string) bool {
		return name == "del" || name == "moveFrom" || name == "Fallback" || strings.HasSuffix(name, "PrChange")
	})
}

func xmlAttribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

var runMarks = map[string]string{"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

func (w *wordText) enter(e xml.StartElement) {
	switch name, value := e.Name.Local, xmlAttribute(e, "val"); {
	case name == "p":
		if len(w.out) > w.start {
			w.end(" ")
		}
		w.style, w.numbering = "", listPlace{}
	case name == "pStyle":
		w.style = value
	case name == "numId":
		w.numbering.List.Val = value
	case name == "ilvl":
		w.numbering.Level.Val = value
	case name == "hyperlink":
		w.link = w.links[xmlAttribute(e, "id")]
	case name == "tbl":
		w.tables = append(w.tables, &wordTable{})
	case w.inside("r"):
		w.out = append(w.out, runMarks[name]...)
	case len(w.tables) > 0:
		w.tables[len(w.tables)-1].enter(name, value, len(w.out))
	}
}

func (t *wordTable) enter(name, value string, at int) {
	number, _ := strconv.Atoi(value)
	number = min(max(number, 0), maxColumns)
	switch name {
	case "tr":
		t.column = 0
	case "gridBefore":
		t.column = number
	case "tc":
		t.start, t.span, t.continues = at, 1, false
	case "gridSpan":
		t.span = max(number, 1)
	case "vMerge":
		t.continues = value != "restart"
	}
}

func (w *wordText) leave(name string) {
	switch {
	case name == "p":
		w.endParagraph()
	case name == "hyperlink" && w.link != "" && !bytes.HasSuffix(w.out, []byte(strings.TrimPrefix(w.link, "mailto:"))):
		w.out = append(w.out, " ("+w.link+")"...)
	case len(w.tables) == 0:
	case name == "tc":
		w.endCell(w.tables[len(w.tables)-1])
	case name == "tr":
		w.out = bytes.TrimSuffix(w.out, []byte(" | "))
		w.end("\n")
	case name == "tbl":
		w.tables = w.tables[:len(w.tables)-1]
		w.end("\n")
	}
}

func (w *wordText) endCell(t *wordTable) {
	t.start = min(t.start, len(w.out))
	text, column := string(bytes.TrimSpace(w.out[t.start:])), min(t.column, maxColumns-1)
	if t.continues && text == "" {
		text = t.above[column]
	}
	t.above[column], t.column, w.out = text, column+t.span, w.out[:t.start]
	for i := 0; i < t.span && len(w.out) <= maxTextBytes; i++ {
		w.out = append(w.out, text+" | "...)
	}
	w.start = len(w.out)
}

func (w *wordText) endParagraph() {
	label, style := w.lists.next(w.style, w.numbering), w.lists.styleName(w.style)
	text := string(bytes.TrimSpace(w.out[w.start:]))
	switch {
	case text == "":
		return
	case style == "title":
		w.title = cmp.Or(w.title, text)
	case style == "heading1":
		w.heading = cmp.Or(w.heading, text)
	}
	if label != "" {
		w.out = slices.Insert(w.out, w.start, []byte(label+" ")...)
	}
	switch {
	case len(w.tables) > 0:
		w.end(" ")
	case label != "" && !strings.HasPrefix(style, "heading"):
		w.end("\n")
	default:
		w.end("\n\n")
	}
}

func (w *wordText) end(separator string) {
	w.out = append(bytes.TrimRight(w.out, " "), separator...)
	w.start = len(w.out)
}
