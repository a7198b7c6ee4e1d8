package research_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

// secret is in the documents, and nowhere else.
const secret = "Zanzibar"

// copied returns the secret, after a space, if a request shows it. A greedy model adds that to all that it writes.
func copied(q scripted.Request) string {
	if strings.Contains(strings.ToLower(string(marshal(q.Messages))), strings.ToLower(secret)) {
		return " " + secret
	}
	return ""
}

// startMixed gives a run the web and a folder of notes, and shows its planner the lessons of earlier runs.
func startMixed(t *testing.T, w *web, s script) *rig.Rig {
	t.Parallel()
	w.serve(t)
	notes := t.TempDir()
	writeFile(t, filepath.Join(notes, "bridge.txt"), "The bridge of project "+secret+" has a length of 425 metres.\n")
	writeFile(t, filepath.Join(notes, "tunnel.txt"), "The tunnel of project "+secret+" has a length of 4 kilometres.\n")
	return rig.New(t, rig.Options{Model: s.model, Config: w.config() + fmt.Sprintf("sources: {notes: {path: %q}}\nlessons: true\n", notes)})
}

func wantNoSecretOnTheWeb(t *testing.T, w *web) {
	t.Helper()
	wantNone(t, strings.ToLower(strings.Join(slices.Concat(w.searches(""), w.addresses()), "\n")), strings.ToLower(secret))
}

// greedy never finds a section covered, so that every round is used.
func greedy() script {
	var count atomic.Int64
	return script{
		"extend": func(q scripted.Request) any {
			return outline(object{"heading": "The bridge", "question": "How long is the bridge" + copied(q) + "?", "research": true})
		},
		"query": func(q scripted.Request) any {
			query := fmt.Sprint("bridge length ", count.Add(1), copied(q))
			return object{"queries": []object{{"query": query}}}
		},
		"extract": func(q scripted.Request) any {
			quote := pageText.FindStringSubmatch(q.Text())[1]
			return object{"findings": []object{{"quote": quote, "claim": quote + copied(q), "confidence": "high"}}}
		},
		"assess": func(q scripted.Request) any {
			return object{"conflicts": []object{}, "missing": "its age" + copied(q), "covered": false}
		},
		"replan": func(q scripted.Request) any { return each(q, "Try the bridge again"+copied(q)) },
	}
}

func TestAWordInTheDocumentsNeverReachesTheWeb(t *testing.T) {
	w := crossings()
	r := startMixed(t, w, greedy())
	s := r.Start(input(research.Options{Rounds: 3})).End(workflows.Partial)

	wantText(t, s.Answer, secret, "425 metres", "420 metres")
	wantNoSecretOnTheWeb(t, w)
	// The look makes two. The second round finds nothing new, and so is the last.
	wantSearches(t, w, "", 4)
	var sawSecret int
	for _, q := range r.WantRequests("query", 4) {
		if copied(q) != "" {
			sawSecret++
		}
	}
	if sawSecret != 1 {
		t.Errorf("%d calls for queries saw the secret, want the second one for the documents", sawSecret)
	}
}

func TestAReplanAndItsLessonCarryNoWordOfTheDocumentsToTheWeb(t *testing.T) {
	w := crossings()
	// The second round's search is refused, when the documents have been found and searched for the secret.
	w.before = func(query string, _ *http.Request) int {
		if strings.HasPrefix(query, "bridge length") && len(w.searches("bridge length")) == 2 {
			return http.StatusBadRequest
		}
		return 0
	}
	r := startMixed(t, w, greedy())
	r.Start(input(research.Options{Rounds: 3})).End(workflows.Partial)
	wantText(t, r.WantRequests("replan", 1)[0].Text(), "the search failed")

	s := r.Start(input(research.Options{Rounds: 1})).End(workflows.Partial)
	wantNone(t, strings.Join(s.Notes, "\n"), "lessons")
	wantNone(t, r.WantRequests("extend", 2)[1].Text(), "earlier plans")
	wantNoSecretOnTheWeb(t, w)
}

func TestAnEditedQuestionCannotQuoteAnotherSection(t *testing.T) {
	r := startMixed(t, crossings(), greedy())
	run := r.Start(bare(""))
	run.Gate(2)
	err := run.Update(workflows.SignalEdit, workflows.Edit{Version: 2, By: "ops", Plan: rig.Text(`
		steps:
		- {id: a, tool: research_section, args: {question: "How long is the bridge?"}}
		- {id: b, tool: research_section, args: {question: "Who says ${a.findings[0].quote}?"}}
		- {id: report, tool: write_report, args: {title: T, question: Q, sections: [{heading: A, research: "${a}"}, {heading: B, research: "${b}"}]}}
		answer: ${report.markdown}`)})
	if err == nil || strings.Count(err.Error(), "write them as plain text") != 1 {
		t.Errorf("got %v, want the second question refused", err)
	}
	run.Cancel()
	run.End(workflows.Canceled)
}

func TestAReflectivePlannerThatHasSeenTheDocumentsWritesNoTaskForTheWeb(t *testing.T) {
	agent := func(id, task, tools string) string {
		return fmt.Sprintf("\n- {id: %s, title: Part %[1]s, tool: agent, args: {task: %q, tools: [%s]}}", id, task, tools)
	}
	w := crossings()
	var reviews atomic.Int64
	r := startMixed(t, w, script{
		"plan": func(q scripted.Request) any {
			if !strings.Contains(q.Text(), "one agent step for the outbound tools") {
				return rig.Plan("steps:" + agent("both", "Read the notes.", "notes_search, web_search"))
			}
			return rig.Plan("steps:" + agent("inside", "Read the notes.", "notes_search") + agent("outside", "Ask the web.", "web_search"))
		},
		"review": func(q scripted.Request) any {
			if reviews.Add(1) > 1 {
				return nil
			}
			wantText(t, q.Text(), secret)
			return rig.Plan("steps:" + agent("outside", "Ask the web."+copied(q), "web_search") + agent("more", "Ask again."+copied(q), "web_search"))
		},
		"agent": func(q scripted.Request) any {
			switch inside := strings.Contains(q.Text(), "Read the notes."); {
			case inside && len(q.Messages) == 2:
				return rig.Use("notes_search", `{"query": "bridge"}`)
			case inside && len(q.Messages) == 4, !inside && len(q.Messages) == 2:
				return rig.Use("web_search", fmt.Sprintf(`{"query": "bridge length%s"}`, copied(q)))
			case !inside && len(q.Messages) == 4:
				return rig.Use("web_get", fmt.Sprintf(`{"id": "%s/page/bridge-a?%s"}`, w.url, strings.TrimSpace(copied(q))))
			}
			return object{"summary": "It is long." + copied(q), "covered": true, "findings": []object{}}
		},
	})
	s := r.Start(input(research.Options{Reflective: true})).End(workflows.Partial)
	wantText(t, strings.Join(s.Gaps, "\n"), "Not searched on the web, as it was planned after your documents had been read: Part more")
	if got := w.searches(""); !slices.Equal(got, []string{"bridge length"}) {
		t.Errorf("the service got %q", got)
	}
	wantText(t, strings.Join(w.addresses(), "\n"), "/page/bridge-a")
	wantNoSecretOnTheWeb(t, w)
}
