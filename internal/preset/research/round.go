package research

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/text/rawjson"
)

// The longest query that every search service takes.
const (
	maxQueryBytes = 400
	maxQueryWords = 50
)

// fitQuery shortens a long query to its keywords, and then cuts it.
func fitQuery(query string) string {
	words := strings.Fields(query)
	if len(query) > maxQueryBytes || len(words) > maxQueryWords {
		if keywords := evidence.Keywords(query); len(keywords) > 0 {
			words = keywords
		}
	}
	return evidence.Line(strings.Join(first(words, maxQueryWords), " "), maxQueryBytes)
}

// roundPrompt is what the prompts of a round are told.
type roundPrompt struct {
	sectionResult
	Approach string
	Page     page
}

// side returns the researcher with the sources of one origin, and their share of this round's queries.
// An odd query goes to each origin in turn.
func (q *sectionState) side(origin string) *researcher {
	side := q.r.only(origin)
	if q.r.Mixed() {
		documents := (q.r.Queries + q.Research.Rounds%2) / 2
		side.Queries = map[string]int{search.Documents: documents, search.Web: q.r.Queries - documents}[origin]
	}
	return side
}

// askQueries makes one call for the documents, and another for the web.
func (q *sectionState) askQueries() (calls []preset.Call) {
	q.Phase, q.Asked, q.Resending, q.Before = taskQuery, nil, false, len(q.Research.Findings)
	q.Research.Rounds++
	for _, origin := range q.r.origins() {
		side, shown := q.side(origin), q.Research
		if side.Queries == 0 {
			continue
		}
		if origin == search.Web {
			shown = q.r.fromWeb(shown)
		}
		prompt := roundPrompt{sectionResult: shown, Approach: q.args.Approach}
		calls, q.Asked = append(calls, side.ask(taskQuery, "query", "write queries", prompt, side.queriesSchema())), append(q.Asked, origin)
	}
	return calls
}

func (r *researcher) queriesSchema() schema {
	fields := []field{{"query", r.text(0.5)}}
	if len(r.Sources) > 1 {
		var names []string
		for _, s := range r.Sources {
			names = append(names, s.Name)
		}
		fields = slices.Insert(fields, 0, field{"source", oneOf(names...)})
	}
	return object(field{"queries", r.list(object(fields...), 1, r.Queries)})
}

// takeQueries returns the places of the new searches.
func (q *sectionState) takeQueries(replies []preset.Reply) (places []int) {
	if q.Asked == nil {
		// An earlier release made one call, which may have seen the documents.
		q.Asked = q.r.origins()[:1]
	}
	for i, origin := range q.Asked {
		places = append(places, q.addSearches(q.side(origin), replies[i])...)
	}
	return places
}

// addSearches takes a reply's queries for the side that it was asked about, whichever
// source it names. If it gives none, the question itself is searched for.
func (q *sectionState) addSearches(side *researcher, reply preset.Reply) (places []int) {
	if len(side.Sources) == 0 {
		return nil
	}
	var got struct{ Queries []searchRecord }
	read(reply, &got)
	add := func(source, query string) {
		s := searchRecord{Source: cmp.Or(side.source(source).Name, side.Sources[0].Name), Query: fitQuery(query)}
		if side.source(s.Source).SQL {
			s.Query = strings.TrimSpace(query)
		}
		tried := slices.ContainsFunc(q.Research.Searches, func(o searchRecord) bool { return o.Source == s.Source && strings.EqualFold(o.Query, s.Query) })
		if s.Query != "" && !tried && len(places) < side.Queries {
			places, q.Research.Searches = append(places, len(q.Research.Searches)), append(q.Research.Searches, s)
		}
	}
	for _, s := range got.Queries {
		add(s.Source, s.Query)
	}
	if len(places) == 0 && !q.Spent {
		for _, s := range side.Sources {
			add(s.Name, cmp.Or(q.args.Approach, q.args.Question))
		}
	}
	return places
}

func (q *sectionState) send(places []int) (calls []preset.Call) {
	q.Phase, q.Sent = phaseSearch, places
	for _, i := range places {
		s := q.Research.Searches[i]
		calls = append(calls, preset.Call{Title: s.Query, Tool: q.r.source(s.Source).Search, Args: rawjson.MustEncode(search.Query{Query: s.Query, Limit: q.r.Results})})
	}
	return calls
}

// takeResults asks for the whole record of each result that is new.
func (q *sectionState) takeResults(replies []preset.Reply) (calls []preset.Call) {
	d := &q.Research
	q.Phase, q.Pages = phaseRead, nil
	for i, reply := range replies {
		var got search.Results
		s := &d.Searches[q.Sent[i]]
		s.Error = evidence.Line(read(reply, &got), maxReason)
		s.Tries, s.Results = s.Tries+1, min(len(got.Results), q.r.Results)
		for _, file := range got.Unreadable {
			d.couldNotRead(file.Path, file.Why)
		}
		for _, hit := range first(got.Results, q.r.Results) {
			if id := (pageID{s.Source, hit.ID}); !slices.Contains(d.Seen, id) {
				d.Seen, q.Pages = append(d.Seen, id), append(q.Pages, page{ID: id, Query: s.Query})
				calls = append(calls, q.r.get(id))
			}
		}
	}
	return calls
}

// takePages asks for the findings of each page, one call a page.
func (q *sectionState) takePages(replies []preset.Reply) (calls []preset.Call) {
	asked := q.Pages
	q.Phase, q.Pages = taskExtract, nil
	for i, p := range asked {
		if why := q.r.open(&p, replies[i], q.args.Question+" "+p.Query, q.r.SourceTokens); why != "" {
			q.Research.couldNotRead(p.ID.ID, why)
			continue
		}
		p.At = q.now
		q.Pages = append(q.Pages, p)
		reply := object(field{"findings", q.r.list(object(q.r.findingFields()...), 0, q.r.Findings)})
		// A web page's findings are shown to the call that writes web queries, so this one sees no other page.
		prompt := roundPrompt{sectionResult: sectionResult{Question: q.Research.Question}, Page: p}
		calls = append(calls, q.r.ask(taskExtract, "extract", p.Source.Title, prompt, reply))
	}
	return calls
}

// takeFindings keeps those whose quote is in their page and, if there are new
// ones, asks whether the question is now covered.
func (q *sectionState) takeFindings(replies []preset.Reply) []preset.Call {
	d := &q.Research
	for i, p := range q.Pages {
		var got struct{ Findings []claimed }
		if why := read(replies[i], &got); why != "" {
			d.couldNotRead(cmp.Or(p.Source.Place, p.ID.ID), why)
		}
		for _, c := range first(got.Findings, q.r.Findings) {
			d.addFinding(c, p)
		}
	}
	if q.Phase, q.Pages = taskAssess, nil; len(d.Findings) == q.Before {
		return nil
	}
	pair := object(field{"a", integer}, field{"b", integer})
	reply := object(field{"conflicts", q.r.list(pair, 0, 2)}, field{"missing", q.r.text(0.5)}, field{"covered", boolean})
	return []preset.Call{q.r.ask(taskAssess, "assess", "assess the findings", roundPrompt{sectionResult: *d}, reply)}
}

func (q *sectionState) takeAssessment(reply preset.Reply) {
	d := &q.Research
	var got struct {
		Conflicts []struct{ A, B int }
		Missing   string
		Covered   bool
	}
	if read(reply, &got) != "" {
		return
	}
	d.Covered, d.Missing = got.Covered, evidence.Line(got.Missing, maxReason)
	for _, c := range got.Conflicts {
		d.conflict(c.A-1, c.B-1)
	}
}
