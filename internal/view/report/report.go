// Package report defines a cited report, and writes it as Markdown or HTML.
// All of its text comes from models and sources, and is escaped in both.
package report

import (
	"fmt"
	"net/url"
	"time"
)

// Tool is the tool whose result is a report.
const Tool = "write_report"

// Result is the result of that tool.
type Result struct {
	Markdown string `json:"markdown"`
	Report   Report `json:"report"`
}

// A Report is the result of a research run.
type Report struct {
	Title    string `json:"title"`
	Question string `json:"question"`
	// Sections are in the order of the outline, between the introduction and the conclusion.
	Sections []Section `json:"sections"`
	// Findings are those that are cited. A citation is a place in this list, from 1.
	Findings []Finding `json:"findings"`
	// Gathered counts the distinct findings that the research kept, cited or not.
	Gathered int        `json:"gathered_findings"`
	Gaps     []string   `json:"gaps"`
	Coverage []Coverage `json:"coverage"`
	Unread   []Unread   `json:"unread,omitempty"`
	Checks   Checks     `json:"checks"`
}

// A Finding is a claim and the words of a source that bear it out.
type Finding struct {
	Claim  string `json:"claim"`
	Quote  string `json:"quote"`
	Source Source `json:"source"`
	// At is when the source was read.
	At time.Time `json:"at"`
	// Confidence is high, medium or low, in the extracting model's opinion.
	Confidence string `json:"confidence"`
}

// A Source is a page or a record.
type Source struct {
	// Name is that of the connected source, and Origin is web or documents.
	Name   string `json:"name"`
	Origin string `json:"origin"`
	ID     string `json:"id"`
	Title  string `json:"title"`
	// Place is an address or a path.
	Place string `json:"place,omitempty"`
}

type Section struct {
	Heading   string     `json:"heading"`
	Sentences []Sentence `json:"sentences"`
	// Conflicts are pairs of citations that disagree.
	Conflicts [][2]int `json:"conflicts,omitempty"`
	// Note is written by code, for a section that is thin or empty.
	Note string `json:"note,omitempty"`
}

// A Sentence is a statement and the findings behind it.
type Sentence struct {
	Text  string `json:"text"`
	Cites []int  `json:"cites"`
	// Mark is empty if the sentence passed every check.
	Mark string `json:"mark,omitempty"`
}

// Coverage says how well a section of the outline is sourced.
type Coverage struct {
	Heading string `json:"heading"`
	// Status is Covered, Thin or Empty.
	Status   string `json:"status"`
	Searches int    `json:"searches"`
	Findings int    `json:"findings"`
}

const (
	Covered = "covered"
	Thin    = "thin"
	Empty   = "empty"
)

// Unread names a page or a file that could not be read.
type Unread struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Checks counts what became of the sentences that a model wrote.
type Checks struct {
	// Passed counts those that passed as first written.
	Passed   int `json:"passed"`
	Repaired int `json:"repaired"`
	Marked   int `json:"marked"`
	Removed  int `json:"removed"`
	// Dropped counts the findings whose quote was not in the source.
	Dropped int `json:"dropped_findings"`
}

func (c Checks) Sentences() int { return c.Passed + c.Repaired + c.Marked + c.Removed }

func (c Checks) String() string {
	rate := "No sentence was written, so there is no pass rate."
	if all := c.Sentences(); all > 0 {
		rate = fmt.Sprintf("Pass rate: %d of %d sentences (%d%%) passed the citation checks as first written; %d repaired, %d marked, %d removed.",
			c.Passed, all, 100*c.Passed/all, c.Repaired, c.Marked, c.Removed)
	}
	return fmt.Sprintf("%s Findings dropped because their quote is not in the source: %d.", rate, c.Dropped)
}

func (r Report) Covered() string {
	covered := 0
	for _, c := range r.Coverage {
		if c.Status == Covered {
			covered++
		}
	}
	return fmt.Sprintf("Sections covered: %d of %d.", covered, len(r.Coverage))
}

// Link returns the source's address if that is http or https, and else "".
func (s Source) Link() string {
	u, err := url.Parse(s.Place)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.String()
}

// Paragraphs divides the sentences evenly, at most five to a paragraph.
func (s Section) Paragraphs() [][]Sentence {
	n := len(s.Sentences)
	paragraphs := make([][]Sentence, (n+4)/5)
	for i := range paragraphs {
		paragraphs[i] = s.Sentences[i*n/len(paragraphs) : (i+1)*n/len(paragraphs)]
	}
	return paragraphs
}

type Citation struct {
	Number int
	Finding
}

// Cite returns the finding with a number, which is zero if there is none.
func (r Report) Cite(number int) Citation {
	if number < 1 || number > len(r.Findings) {
		return Citation{Number: number}
	}
	return Citation{number, r.Findings[number-1]}
}

// Sources returns the citations, grouped by their source.
func (r Report) Sources() [][]Citation {
	var groups [][]Citation
	places := map[Source]int{}
	for i, f := range r.Findings {
		if _, seen := places[f.Source]; !seen {
			places[f.Source], groups = len(groups), append(groups, nil)
		}
		groups[places[f.Source]] = append(groups[places[f.Source]], r.Cite(i+1))
	}
	return groups
}

func (f Finding) Provenance() string {
	origin := "web"
	if f.Source.Origin != origin {
		origin = "your documents: " + f.Source.Name
	}
	return origin + ", read " + f.At.UTC().Format("2006-01-02 15:04 UTC")
}
