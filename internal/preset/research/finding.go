package research

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/view/report"
)

const (
	// maxReason bounds an error or a remark that a report repeats, in bytes.
	maxReason    = 300
	maxUnread    = 50
	maxConflicts = 5
)

type pageID struct {
	Source string `json:"source"`
	ID     string `json:"id"`
}

// A page is the part of a record that a model is shown.
type page struct {
	ID       pageID
	Query    string
	Source   report.Source
	At       time.Time
	Passages []string
}

// claimed is a finding as a model gives it. Only an agent names the page.
type claimed struct {
	ID         string `json:"id"`
	Quote      string `json:"quote"`
	Claim      string `json:"claim"`
	Confidence string `json:"confidence"`
}

func (o Options) findingFields() []field {
	return []field{{"quote", o.text(1)}, {"claim", o.text(0.75)}, {"confidence", oneOf("high", "medium", "low")}}
}

func (r *researcher) get(id pageID) preset.Call {
	return preset.Call{Title: id.ID, Tool: r.source(id.Source).Get, Args: rawjson.MustEncode(map[string]string{"id": id.ID})}
}

// open fills a page from its record, with at most so many tokens of it. It
// returns why it could not, or "".
func (r *researcher) open(p *page, reply preset.Reply, topic string, tokens int) string {
	var record search.Record
	if why := read(reply, &record); why != "" {
		return why
	}
	source, place := r.source(p.ID.Source), cmp.Or(record.URL, record.Path)
	if record.URL == "" && record.Line > 0 {
		place = fmt.Sprintf("%s:%d", record.Path, record.Line)
	}
	p.Source = report.Source{
		Name: source.Name, Origin: source.Origin, ID: p.ID.ID,
		Title: evidence.Line(cmp.Or(record.Title, p.ID.ID), 200), Place: place,
	}
	if fields := evidence.Start(fieldLines(record), tokens/4); fields != "" {
		p.Passages, tokens = []string{fields}, tokens-len(fields)/evidence.BytesPerToken-1
	}
	excerpt, err := evidence.Excerpt(record.Text, topic, tokens)
	if err != nil {
		return err.Error()
	}
	if p.Passages = append(p.Passages, excerpt...); len(p.Passages) == 0 {
		return "it has no text"
	}
	return ""
}

// fieldLines writes out the fields that a record's text does not hold, so that
// they can be quoted too.
func fieldLines(record search.Record) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(record.Fields, &fields)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := string(fields[name])
		_ = json.Unmarshal(fields[name], &value)
		if line := name + ": " + value; value != record.ID && value != record.Title && value != record.Text && !strings.Contains(record.Text, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// addFinding adds a finding if its quote is in the page, and else counts it as dropped.
func (d *sectionResult) addFinding(c claimed, p page) {
	quote, found := evidence.Locate(c.Quote, p.Passages)
	if !found {
		d.Dropped++
		return
	}
	f := report.Finding{Claim: cmp.Or(evidence.Line(c.Claim, maxLine), quote), Quote: quote, Source: p.Source, At: p.At, Confidence: c.Confidence}
	if len(d.Findings) >= maxFindings || slices.ContainsFunc(d.Findings, func(o report.Finding) bool { return same(f, o) }) {
		return
	}
	d.Findings = append(d.Findings, f)
	for i, other := range d.Findings {
		if other.Source != f.Source && evidence.Differ(other.Claim, f.Claim) && len(evidence.Missing(other.Quote, []string{f.Quote}, nil)) > 0 {
			d.conflict(i, len(d.Findings)-1)
		}
	}
}

func same(a, b report.Finding) bool { return a.Source == b.Source && a.Quote == b.Quote }

func (d *sectionResult) conflict(a, b int) {
	pair := [2]int{min(a, b), max(a, b)}
	if a != b && pair[0] >= 0 && pair[1] < len(d.Findings) && len(d.Conflicts) < maxConflicts && !slices.Contains(d.Conflicts, pair) {
		d.Conflicts = append(d.Conflicts, pair)
	}
}

func (d *sectionResult) couldNotRead(what, why string) {
	unread := report.Unread{What: evidence.Line(what, maxLine), Why: evidence.Line(why, maxReason)}
	switch {
	case slices.Contains(d.Unread, unread), len(d.Unread) > maxUnread:
	case len(d.Unread) == maxUnread:
		d.Unread = append(d.Unread, report.Unread{What: "others", Why: fmt.Sprintf("a section lists only the first %d", maxUnread)})
	default:
		d.Unread = append(d.Unread, unread)
	}
}
