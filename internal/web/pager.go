package web

import "fmt"

// pageRows is how many steps or calls one page lists.
const pageRows = 100

// A listing is a list that is shown a page at a time.
type listing struct {
	// Path is where its pages are, or "" for this page. Param names their first row in the query.
	Path, Param string
	// Anchor is the top of the list.
	Anchor string
	// InForm is true where the reader may have ticked calls. The approval's form then
	// turns the pages, so that the ticks go along.
	InForm bool
}

// A jump leads to a row of a listing.
type jump struct {
	listing
	Text, Rel string
	From      int
	// Here is true if the row is on the page that is shown.
	Here bool
}

// Link is the jump's address.
func (j jump) Link() string {
	if j.Here {
		return "#" + j.Anchor
	}
	return fmt.Sprintf("%s?%s=%d#%s", j.Path, j.Param, j.From, j.Anchor)
}

// A pager is one page of a listing. First and Last count from 1.
type pager struct {
	listing
	First, Last, Total int
	Previous, Next     *jump
}

// page returns the page that holds a row, with its bounds.
func (l listing) page(total, row int) (start, end int, p pager) {
	start = max(0, min(row, total-1)) / pageRows * pageRows
	end = min(total, start+pageRows)
	p = pager{listing: l, First: start + 1, Last: end, Total: total}
	if start > 0 {
		p.Previous = &jump{listing: l, Text: "Previous", Rel: "prev", From: start - pageRows}
	}
	if end < total {
		p.Next = &jump{listing: l, Text: "Next", Rel: "next", From: end}
	}
	return start, end, p
}

// Several reports whether the list has more than one page.
func (p pager) Several() bool { return p.Previous != nil || p.Next != nil }

func (p pager) to(row int, anchor, text string) jump {
	j := jump{listing: p.listing, Text: text, From: row / pageRows * pageRows, Here: row >= p.First-1 && row < p.Last}
	j.Anchor = anchor
	return j
}
