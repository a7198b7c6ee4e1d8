package research

import (
	"slices"

	"github.com/planward/planward/internal/preset"
)

// notes are the result of an agent step in the reflective form.
type notes struct {
	Findings []claimed `json:"findings"`
	Covered  bool      `json:"covered"`
	// Calls come from the engine, not from the model.
	Calls []struct {
		Tool string `json:"tool"`
		Args struct {
			ID    string `json:"id"`
			Query string `json:"query"`
		} `json:"args"`
	} `json:"calls"`
}

// pageOf returns the page that a finding names, if the agent did read it.
func (r *researcher) pageOf(n *notes, c claimed) (pageID, bool) {
	for _, call := range n.Calls {
		for _, s := range r.Sources {
			if call.Tool == s.Get && call.Args.ID == c.ID {
				return pageID{s.Name, c.ID}, true
			}
		}
	}
	return pageID{}, false
}

func (r *researcher) citedPages(entries []entry[*sectionResult, *notes]) (ids []pageID) {
	for _, e := range entries {
		if e.Notes == nil {
			continue
		}
		for _, c := range e.Notes.Findings {
			if id, read := r.pageOf(e.Notes, c); read && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return first(ids, maxCalls)
}

// fetchCited reads the pages again, as an agent's result does not hold them.
func (r *researcher) fetchCited(entries []entry[*sectionResult, *notes]) (calls []preset.Call) {
	for _, id := range r.citedPages(entries) {
		calls = append(calls, r.get(id))
	}
	return calls
}

// checkNotes gives each section with notes a result with the findings whose
// quotes are in the pages that fetchCited read.
func (r *researcher) checkNotes(entries []entry[*sectionResult, *notes], progress preset.Progress) {
	pages, unread := map[pageID]page{}, map[pageID]string{}
	for i, id := range r.citedPages(entries) {
		p := page{ID: id, At: progress.Now}
		// The tool has cut the page already, so this leaves it whole.
		unread[id] = r.open(&p, progress.Replies[i], "", 2*reflectiveTokens)
		pages[id] = p
	}
	for i, e := range entries {
		if e.Notes == nil {
			continue
		}
		d := &sectionResult{Covered: e.Notes.Covered, Stopped: "its agent could not answer all of the task"}
		for _, call := range e.Notes.Calls {
			if r.isSearch(call.Tool) {
				d.Searches = append(d.Searches, searchRecord{Query: call.Args.Query})
			}
		}
		for _, c := range e.Notes.Findings {
			id, _ := r.pageOf(e.Notes, c)
			if d.addFinding(c, pages[id]); unread[id] != "" {
				d.couldNotRead(id.ID, unread[id])
			}
		}
		entries[i].Research = d
	}
}
