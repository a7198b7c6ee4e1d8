package web

import (
	"cmp"
	"html/template"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/view"
)

// arrange returns the calls that hold all the words of a filter, tool by tool. Sort names an argument, with a minus for the largest first.
func arrange(calls []changeset.Call, filter, sort string) []changeset.Call {
	words, tools := strings.Fields(strings.ToLower(filter)), map[string]int{}
	for _, c := range calls {
		if _, seen := tools[c.Tool]; !seen {
			tools[c.Tool] = len(tools)
		}
	}
	calls = slices.DeleteFunc(slices.Clone(calls), func(c changeset.Call) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(strings.ToLower(strings.Join([]string{c.ID, c.Tool, c.Summary, string(c.Args), string(c.Item)}, " ")), word)
		})
	})
	keys := map[string]sortKey{}
	if sort != "" {
		name, _ := url.PathUnescape(sort[1:]) // Anything else names no argument.
		for _, c := range calls {
			keys[c.ID] = sortKeyOf(rawjson.Lookup(rawjson.Members(c.Args), name))
		}
	}
	slices.SortStableFunc(calls, func(a, b changeset.Call) int {
		order := keys[a.ID].compare(keys[b.ID])
		if strings.HasPrefix(sort, "-") {
			order = -order
		}
		return cmp.Or(tools[a.Tool]-tools[b.Tool], order)
	})
	return calls
}

type sortKey struct {
	number *big.Float
	text   string
}

// sortKeyOf takes an amount that is written as text, such as "12.50", for a number.
func sortKeyOf(value []byte) sortKey {
	text, isText := asString(value)
	if !isText {
		text = string(value)
	}
	number, _ := new(big.Float).SetPrec(128).SetString(text)
	return sortKey{number, strings.ToLower(text)}
}

// compare puts texts before numbers.
func (k sortKey) compare(other sortKey) int {
	switch {
	case k.number != nil && other.number != nil:
		return k.number.Cmp(other.number)
	case k.number != nil:
		return 1
	case other.number != nil:
		return -1
	}
	return strings.Compare(k.text, other.text)
}

// A callTable holds the calls of one tool that are on a page, with a column for each argument.
type callTable struct {
	Tool, Undo string
	Undoable   bool
	Columns    []column
	Rows       []callView
	// Items is true if there is a column for the loop's items, and Ticks if there is one for checkboxes.
	Items, Ticks bool
	Edits        []editLink
}

type column struct {
	Name string
	// From is the source of the column's values, if they all have the same source.
	From   template.HTML
	Number bool
	// Sort is the order that its heading asks for, and Sorted the one that it has.
	Sort, Sorted string
}

type cell struct {
	argument
	Number bool
}

type editLink struct{ Step, Link string }

// Width is the number of columns.
func (t callTable) Width() int {
	if t.Ticks {
		return len(t.Columns) + 1
	}
	return len(t.Columns)
}

// layOut gives the table its columns, and each row a cell for each.
func (t *callTable) layOut(sort string, sortable bool) {
	byName := map[string][]argument{}
	for _, row := range t.Rows {
		t.Items, t.Ticks = t.Items || row.For != nil, t.Ticks || row.Tick != nil
		for _, a := range row.Arguments {
			byName[a.Name] = append(byName[a.Name], a)
		}
	}
	t.Columns = []column{{Name: "Call"}}
	for _, name := range sortedKeys(byName) {
		c := column{Name: name, From: byName[name][0].From, Number: true}
		for _, a := range byName[name] {
			if c.Number = c.Number && a.number; a.From != c.From {
				c.From = ""
			}
		}
		// A form would alter some of the characters that a name may hold.
		switch name := url.PathEscape(name); {
		case !sortable:
		case sort == "-"+name:
			c.Sort, c.Sorted = "+"+name, "descending"
		case sort == "+"+name:
			c.Sort, c.Sorted = "-"+name, "ascending"
		case c.Number:
			c.Sort = "-" + name
		default:
			c.Sort = "+" + name
		}
		t.addColumn(c)
	}
	if t.Items {
		t.Columns = append(t.Columns, column{Name: "For"})
	}
}

func (t *callTable) addColumn(c column) {
	t.Columns = append(t.Columns, c)
	for i, row := range t.Rows {
		shown := cell{argument{Name: c.Name}, c.Number}
		if at := slices.IndexFunc(row.Arguments, func(a argument) bool { return a.Name == c.Name }); at >= 0 {
			shown.argument = row.Arguments[at]
		}
		if c.From != "" {
			shown.From = ""
		}
		t.Rows[i].Cells = append(row.Cells, shown)
	}
}

// download gives every call of the change set that waits, or else of the run's last.
func (s *server) download(w http.ResponseWriter, r *http.Request) error {
	run, err := s.read(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if run.Changes == nil {
		return &problem{status: http.StatusNotFound, Title: "There is no change set", Text: "The run has not asked for approval of any calls.", Run: run.ID}
	}
	set, err := s.Load.Changes(r.Context(), run.Changes, run.ChangesRef)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="changes.csv"`)
	// Excel takes a file with no byte order mark for another encoding.
	_, _ = w.Write([]byte("\ufeff" + view.ChangesCSV(set)))
	return nil
}
