package research

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/view/report"
)

// The verdicts on a sentence. One that has passed code's checks and has no
// grade has none.
const (
	supported   = "supported"
	partly      = "partly"
	unsupported = "unsupported"
)

// A sentence is one that a model wrote.
type sentence struct {
	Text string
	// Cites holds places in the reportState's Findings.
	Cites   []int
	Verdict string
	// Fault says what is wrong, for the repair.
	Fault    string
	Repaired bool
}

// kept returns the sentences that stay in the report. A repair of a sentence that
// failed stays only if it was graded.
func (p part) kept() []sentence {
	return slices.DeleteFunc(slices.Clone(p.Sentences), func(s sentence) bool { return s.Verdict == unsupported || s.Repaired && s.Verdict == "" })
}

// written is a sentence as a model gives it.
type written struct {
	Text  string `json:"text"`
	Cites []int  `json:"cites"`
}

type writer struct {
	*reportState
	r    *researcher
	goal string
}

// stages are what each part goes through. A stage makes at most one call for it.
var stages = []struct {
	ask  func(writer, *part) (preset.Call, bool)
	take func(writer, *part, preset.Reply)
}{
	{writer.askDraft, writer.takeDraft},
	{writer.askGrades, writer.takeGrades},
	{writer.askRepair, writer.takeRepair},
	{writer.askGrades, writer.takeGrades},
}

// A brief is what the prompts about a part are told.
type brief struct {
	part
	Goal     string
	Findings []report.Finding
	Most     int
	// Body is the checked text of the sections.
	Body []part
	// Items are the sentences to grade or to repair.
	Items []item
}

type item struct {
	Key string
	sentence
	Quotes []report.Finding
}

func (w writer) findings(places []int) (all []report.Finding) {
	for _, place := range places {
		all = append(all, w.Findings[place])
	}
	return all
}

// brief lists the sentences that pick chooses, under keys that the reply repeats.
func (w writer) brief(p *part, pick func(sentence) bool, reply schema) (brief, schema) {
	b := brief{part: *p, Goal: w.goal, Findings: w.findings(p.Shown)}
	var fields []field
	for i, s := range p.Sentences {
		if pick(s) {
			b.Items, fields = append(b.Items, item{key(i), s, w.findings(s.Cites)}), append(fields, field{key(i), reply})
		}
	}
	return b, object(fields...)
}

func key(i int) string { return fmt.Sprint("s", i+1) }

func (w writer) sentenceSchema() schema {
	return object(field{"cites", w.r.list(integer, 1, 3)}, field{"text", w.r.text(1)})
}

func (w writer) most(p *part) int {
	if p.Role != "" {
		return min(w.r.Sentences, 3)
	}
	return w.r.Sentences
}

func (w writer) askDraft(p *part) (preset.Call, bool) {
	b := brief{part: *p, Goal: w.goal, Findings: w.findings(p.Shown), Most: w.most(p)}
	for _, done := range w.Parts[:w.From] {
		b.Body = append(b.Body, part{Heading: done.Heading, Sentences: done.kept()})
	}
	reply := object(field{"sentences", w.r.list(w.sentenceSchema(), 1, b.Most)})
	return w.r.ask(taskWrite, "write", p.Heading, b, reply), len(p.Shown) > 0
}

func (w writer) takeDraft(p *part, reply preset.Reply) {
	var got struct{ Sentences []written }
	p.Unwritten = evidence.Line(read(reply, &got), maxReason)
	for _, s := range first(got.Sentences, w.most(p)) {
		if checked := w.check(p, s); checked.Text != "" {
			p.Sentences = append(p.Sentences, checked)
		}
	}
}

var marker = regexp.MustCompile(`\s*\[\d+(?:\s*,\s*\d+)*\]`)

// check resolves a sentence's citations, and looks for its figures in their quotes.
func (w writer) check(p *part, given written) sentence {
	// A number in brackets would pass for a citation, so it is checked as one.
	text := marker.ReplaceAllStringFunc(given.Text, func(numbers string) string {
		for number := range strings.SplitSeq(strings.Trim(strings.TrimSpace(numbers), "[]"), ",") {
			n, _ := strconv.Atoi(strings.TrimSpace(number))
			given.Cites = append(given.Cites, n)
		}
		return ""
	})
	s := sentence{Text: evidence.Line(text, maxLine)}
	var quotes, titles []string
	for _, n := range given.Cites {
		if n < 1 || n > len(p.Shown) {
			s.Fault = fmt.Sprintf("it cites %d, and there is no such finding", n)
		} else if place := p.Shown[n-1]; !slices.Contains(s.Cites, place) {
			f := w.Findings[place]
			s.Cites, quotes, titles = append(s.Cites, place), append(quotes, f.Quote), append(titles, f.Source.Title)
		}
	}
	switch missing := evidence.Missing(s.Text, quotes, titles); {
	case s.Fault != "":
	case len(s.Cites) == 0:
		s.Fault = "it cites no finding"
	case len(missing) > 0:
		s.Fault = "the quotes that it cites do not hold " + strings.Join(missing, " or ")
	default:
		return s
	}
	s.Verdict = unsupported
	return s
}

func ungraded(s sentence) bool { return s.Verdict == "" }

func (w writer) askGrades(p *part) (preset.Call, bool) {
	b, reply := w.brief(p, ungraded, oneOf(supported, partly, unsupported))
	return w.r.ask(taskGrade, "grade", p.Heading, b, reply), len(b.Items) > 0
}

func (w writer) takeGrades(p *part, reply preset.Reply) {
	var got map[string]string
	p.Ungraded = evidence.Line(read(reply, &got), maxReason)
	for i := range p.Sentences {
		if s := &p.Sentences[i]; ungraded(*s) {
			s.Verdict = got[key(i)]
			s.Fault = map[string]string{partly: "its quotes support only part of it", unsupported: "its quotes do not support it"}[s.Verdict]
		}
	}
}

func faulty(s sentence) bool { return s.Fault != "" }

func (w writer) askRepair(p *part) (preset.Call, bool) {
	b, reply := w.brief(p, faulty, w.sentenceSchema())
	return w.r.ask(taskWrite, "repair", "repair "+p.Heading, b, reply), len(b.Items) > 0
}

// takeRepair leaves a sentence with its verdict unless it was changed, so that
// one that failed cannot pass by being graded twice.
func (w writer) takeRepair(p *part, reply preset.Reply) {
	var got map[string]written
	read(reply, &got)
	for i, old := range p.Sentences {
		given, answered := got[key(i)]
		if !answered || !faulty(old) {
			continue
		}
		s := w.check(p, given)
		if s.Text == "" {
			s.Verdict = unsupported
		}
		if s.Repaired = true; s.Text != old.Text || !slices.Equal(s.Cites, old.Cites) || strings.HasPrefix(old.Fault, "it cites") {
			p.Sentences[i] = s
		}
	}
}
