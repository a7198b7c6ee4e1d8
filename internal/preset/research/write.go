package research

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/view/report"
)

// maxShown bounds the findings in a writer's prompt.
const maxShown = maxFindings

// A reportState is the state of write_report.
type reportState struct {
	// Findings holds those of all the sections, each once.
	Findings []report.Finding
	// Parts are the outline's sections and then, once those are checked, the
	// introduction and the conclusion.
	Parts []part
	// Stage is the index in stages of the calls in progress, and Asked holds the
	// part that each is for.
	Stage int
	Asked []int
	// From is the first part that is being written.
	From int
	// Fetching is true while the pages that agents cite are read again.
	Fetching bool
}

// A part is a section of the report while it is written.
// Histories store it, so its JSON keys must not change.
type part struct {
	Heading, Question string
	// Role is "introduction", "conclusion", or "" for a section of the outline.
	Role string
	// Research is nil unless the part was researched. Its findings are in Shown.
	Research *sectionResult `json:"Dossier"`
	// Shown holds the places in Findings of those that its writer sees, and cites
	// by their number in this list.
	Shown     []int
	Conflicts [][2]int
	Sentences []sentence
	// Unwritten and Ungraded say why a model could not do its work.
	Unwritten, Ungraded string
}

func (r *researcher) writeReport(_ context.Context, p preset.Progress) (preset.Move, error) {
	var args reportArgs[*sectionResult, *notes]
	if err := json.Unmarshal(p.Args, &args); err != nil {
		return preset.Move{Fault: "the arguments have the wrong shape: " + err.Error()}, nil
	}
	m := &reportState{}
	if len(p.State) > 0 {
		if err := json.Unmarshal(p.State, m); err != nil {
			return preset.Move{}, err
		}
	} else if calls := r.fetchCited(args.Sections); len(calls) > 0 {
		return preset.Move{State: rawjson.MustEncode(reportState{Fetching: true}), Calls: calls}, nil
	}
	w := writer{r: r, reportState: m, goal: args.Question}
	if len(p.State) == 0 || m.Fetching {
		r.checkNotes(args.Sections, p)
		m.addSections(args.Sections)
	} else {
		for i, reply := range p.Replies {
			stages[m.Stage].take(w, &m.Parts[m.Asked[i]], reply)
		}
		m.Stage++
	}
	if calls := w.next(); len(calls) > 0 {
		return preset.Move{State: rawjson.MustEncode(m), Calls: calls}, nil
	}
	out := m.compile(args.Title, args.Question)
	// The run has the outline's own gaps from lint.
	gaps := out.Gaps
	out.Gaps = append(append([]string{}, args.Gaps...), gaps...)
	markdown, err := out.Markdown()
	return preset.Move{Result: rawjson.MustEncode(report.Result{Markdown: markdown, Report: out}), Gaps: gaps}, err
}

// next returns the calls of the first stage that has any, or none at the end.
func (w writer) next() (calls []preset.Call) {
	for ; ; w.Stage++ {
		if w.Stage == len(stages) && !w.addIntroAndConclusion() {
			return nil
		}
		w.Asked = nil
		for i := w.From; i < len(w.Parts); i++ {
			if call, needed := stages[w.Stage].ask(w, &w.Parts[i]); needed {
				calls, w.Asked = append(calls, call), append(w.Asked, i)
			}
		}
		if len(calls) > 0 {
			return calls
		}
	}
}

// addSections makes the parts of the outline, and gives each its findings.
func (m *reportState) addSections(entries []entry[*sectionResult, *notes]) {
	*m = reportState{}
	for _, e := range entries {
		p := part{Heading: e.Heading, Question: cmp.Or(e.Question, e.Heading)}
		if e.Research != nil {
			d := *e.Research
			for _, f := range d.Findings {
				place := slices.IndexFunc(m.Findings, func(o report.Finding) bool { return same(f, o) })
				if place < 0 {
					place, m.Findings = len(m.Findings), append(m.Findings, f)
				}
				p.Shown = append(p.Shown, place)
			}
			for _, pair := range d.Conflicts {
				p.Conflicts = append(p.Conflicts, [2]int{p.Shown[pair[0]], p.Shown[pair[1]]})
			}
			d.Status, d.Findings, d.Seen = d.sourcing(), nil, nil
			p.Question, p.Research = cmp.Or(e.Question, d.Question, e.Heading), &d
		}
		m.Parts = append(m.Parts, p)
	}
	all := m.interleave(func(p part) []int { return p.Shown })
	for i := range m.Parts {
		if m.Parts[i].Research == nil {
			m.Parts[i].Shown = all
		}
	}
}

// addIntroAndConclusion starts on the introduction and the conclusion, which may cite only what
// the checked sections do. It reports whether there is anything to write.
func (m *reportState) addIntroAndConclusion() bool {
	if m.From > 0 {
		return false
	}
	cited := m.interleave(func(p part) (places []int) {
		for _, pair := range p.Conflicts {
			places = append(places, pair[:]...)
		}
		for _, s := range p.kept() {
			places = append(places, s.Cites...)
		}
		return places
	})
	if len(cited) == 0 {
		return false
	}
	m.From, m.Stage = len(m.Parts), 0
	m.Parts = append(m.Parts, part{Heading: "Introduction", Role: "introduction", Shown: cited}, part{Heading: "Conclusion", Role: "conclusion", Shown: cited})
	return true
}

// interleave takes findings from each part in turn, so that the cap leaves out no part.
func (m *reportState) interleave(of func(part) []int) []int {
	var lists [][]int
	longest := 0
	for _, p := range m.Parts {
		lists = append(lists, of(p))
		longest = max(longest, len(lists[len(lists)-1]))
	}
	var places []int
	for i := range longest {
		for _, list := range lists {
			if i < len(list) && len(places) < maxShown && !slices.Contains(places, list[i]) {
				places = append(places, list[i])
			}
		}
	}
	slices.Sort(places)
	return places
}
