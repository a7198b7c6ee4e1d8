package research

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/view/report"
	"github.com/sashabaranov/go-openai"
	"go.uber.org/zap"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dataFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "..", "..", "shared", "data", name))
	must(t, err)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the data set %s is not in ../shared/data", name)
	}
	return path
}

func rows[T any](t *testing.T, name string) (all []T) {
	data, err := os.ReadFile(dataFile(t, name))
	must(t, err)
	for line := range bytes.Lines(data) {
		var row T
		must(t, json.Unmarshal(line, &row))
		all = append(all, row)
	}
	return all
}

// sample spreads PLANWARD_REAL_CASES cases evenly over a data set.
func sample[T any](all []T) (some []T) {
	n, err := strconv.Atoi(os.Getenv("PLANWARD_REAL_CASES"))
	if err != nil || n < 1 || n > len(all) {
		return all
	}
	for i := range n {
		some = append(some, all[i*len(all)/n])
	}
	return some
}

// realModel returns a way to put a routine's call to a real model, once.
func realModel(t *testing.T) func(preset.Call) preset.Reply {
	settings := openai.DefaultConfig(os.Getenv("OPENAI_API_KEY"))
	name := os.Getenv("PLANWARD_REAL_MODEL")
	if settings.BaseURL = os.Getenv("PLANWARD_REAL_MODEL_URL"); settings.BaseURL == "" || name == "" {
		t.Skip("set PLANWARD_REAL_MODEL_URL and PLANWARD_REAL_MODEL to measure with a real model")
	}
	client := openai.NewClientWithConfig(settings)
	return func(call preset.Call) preset.Reply {
		prompt, err := planner.LLM(call.Prompt, call.Schema, 1<<20)
		must(t, err)
		request := openai.ChatCompletionRequest{Model: name, MaxCompletionTokens: 256, Seed: new(1), ResponseFormat: &openai.ChatCompletionResponseFormat{
			Type: openai.ChatCompletionResponseFormatTypeJSONSchema, JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: call.Schema},
		}}
		for _, m := range prompt.Messages {
			request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: m.Role, Content: m.Content})
		}
		response, err := client.CreateChatCompletion(t.Context(), request)
		must(t, err)
		result, err := planner.Result(response.Choices[0].Message.Content, call.Schema)
		if err != nil {
			return preset.Reply{Error: err.Error()}
		}
		return preset.Reply{Result: result}
	}
}

type wiceClaim struct {
	Label, Claim string
	Evidence     []string
	// Supporting holds sets of indexes into Evidence. Any one set supports the claim.
	Supporting [][]int `json:"supporting_sentences"`
}

// A tally scores a check whose job is to flag the claims that are not wholly supported.
type tally struct{ cases, faulty, flagged, right int }

func (c *tally) add(claim wiceClaim, flagged bool) {
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	c.cases++
	count(&c.faulty, claim.Label != "supported")
	count(&c.flagged, flagged)
	count(&c.right, flagged && claim.Label != "supported")
}

func (c tally) precision() float64 { return float64(c.right) / float64(c.flagged) }

func (c tally) String() string {
	return fmt.Sprintf("%d claims: precision %.2f (%d of %d), recall %.2f (%d of %d)",
		c.cases, c.precision(), c.right, c.flagged, float64(c.right)/float64(c.faulty), c.right, c.faulty)
}

// cited makes a claim a sentence that cites the passages of its page that match it best.
func cited(t *testing.T, claim wiceClaim, tokens int) (writer, *part) {
	w, p, s := writer{reportState: &reportState{}, r: &researcher{}}, &part{}, written{Text: claim.Claim}
	passages, err := evidence.Excerpt(strings.Join(claim.Evidence, "\n\n"), claim.Claim, tokens)
	must(t, err)
	for i, passage := range passages {
		w.Findings = append(w.Findings, report.Finding{Quote: evidence.Line(passage, len(passage)), Source: report.Source{Title: "The page"}})
		p.Shown, s.Cites = append(p.Shown, i), append(s.Cites, i+1)
	}
	p.Sentences = []sentence{w.check(p, s)}
	return w, p
}

const wiceTokens = 200

func TestCodeChecksOnWice(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	claims := rows[wiceClaim](t, "wice/claims.jsonl")
	for _, tokens := range []int{wiceTokens, 1 << 20} {
		var c tally
		for _, claim := range claims {
			_, p := cited(t, claim, tokens)
			c.add(claim, faulty(p.Sentences[0]))
		}
		t.Logf("quoting at most %d tokens, %v", tokens, c)
		if chance := float64(c.faulty) / float64(c.cases); !(c.precision() > chance) {
			t.Errorf("the precision is no better than flagging every claim, which gets %.2f", chance)
		}
	}
}

// supportHeld returns the mean share of a claim's supporting sentences that are in the part of its page that pick gives.
func supportHeld(claims []wiceClaim, pick func(page, claim string) string) float64 {
	var sum, count float64
	for _, claim := range claims {
		if claim.Label == "not_supported" {
			continue
		}
		shown, best := pick(strings.Join(claim.Evidence, "\n\n"), claim.Claim), 0.0
		for _, set := range claim.Supporting {
			held := 0.0
			for _, i := range set {
				if strings.Contains(shown, strings.TrimSpace(claim.Evidence[i])) {
					held += 1 / float64(len(set))
				}
			}
			best = max(best, held)
		}
		sum, count = sum+best, count+1
	}
	return sum / count
}

func TestExcerptsOnWice(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	claims := rows[wiceClaim](t, "wice/claims.jsonl")
	for _, tokens := range []int{wiceTokens, 800, 2000} {
		ranked := supportHeld(claims, func(page, claim string) string {
			passages, err := evidence.Excerpt(page, claim, tokens)
			must(t, err)
			return strings.Join(passages, "\n")
		})
		start := supportHeld(claims, func(page, _ string) string { return evidence.Start(page, tokens) })
		t.Logf("%d tokens hold %.3f of the supporting sentences, and the start of the page %.3f", tokens, ranked, start)
		if !(ranked > start) {
			t.Errorf("at %d tokens, an excerpt is no better than the start of the page", tokens)
		}
	}
}

func TestRealModelOnWice(t *testing.T) {
	ask, claims := realModel(t), rows[wiceClaim](t, "wice/claims.jsonl")
	slices.SortStableFunc(claims, func(a, b wiceClaim) int { return strings.Compare(a.Label, b.Label) })
	var code, both tally
	for _, claim := range sample(claims) {
		w, p := cited(t, claim, wiceTokens)
		code.add(claim, faulty(p.Sentences[0]))
		if call, needed := w.askGrades(p); needed {
			if w.takeGrades(p, ask(call)); p.Ungraded != "" {
				t.Errorf("no grade: %s", p.Ungraded)
			}
		}
		both.add(claim, p.Sentences[0].Verdict != supported)
		t.Logf("labelled %s, judged %s", claim.Label, p.Sentences[0].Verdict)
	}
	t.Logf("code alone, %v\ncode and model, %v", code, both)
}

// TestRealModelOnMusique runs the first round of a section up to the reading of
// its pages, with the default caps, and looks for the gold passages among them.
func TestRealModelOnMusique(t *testing.T) {
	ask := realModel(t)
	questions := sample(rows[struct {
		Question string
		Gold     []string `json:"gold_passage_ids"`
	}](t, "musique/questions.jsonl"))
	cfg, err := config.Parse([]byte("{}"), t.TempDir())
	must(t, err)
	env := preset.Env{Config: cfg, DataDir: t.TempDir(), Log: zap.NewNop()}
	p, err := Open(t.Context(), env, rawjson.MustEncode(Options{Docs: dataFile(t, "musique/corpus.jsonl"), MaxChars: 120}))
	must(t, err)
	defer func() { _ = p.Close() }()
	finder := p.Tools[slices.IndexFunc(p.Tools, func(t tool.Tool) bool { return t.Spec().Name == "docs_search" })]
	routine := p.Routines[slices.IndexFunc(p.Routines, func(r preset.Routine) bool { return r.Spec.Name == SectionTool })]
	whole := map[string]int{}
	for _, q := range questions {
		progress := preset.Progress{Args: rawjson.MustEncode(sectionArgs[string]{Question: q.Question})}
		var state sectionState
		for state.Phase != phaseRead {
			move, err := routine.Next(t.Context(), progress)
			if must(t, err); len(move.Calls) == 0 {
				break
			}
			must(t, json.Unmarshal(move.State, &state))
			progress.State, progress.Replies = move.State, nil
			for _, call := range move.Calls {
				switch call.Tool {
				case "":
					progress.Replies = append(progress.Replies, ask(call))
				case finder.Spec().Name:
					result, err := finder.Call(t.Context(), call.Args)
					must(t, err)
					progress.Replies = append(progress.Replies, preset.Reply{Result: result})
				}
			}
		}
		var plain search.Results
		result, err := finder.Call(t.Context(), rawjson.MustEncode(search.Query{Query: q.Question, Limit: 6}))
		must(t, err)
		must(t, json.Unmarshal(result, &plain))
		found := map[string][]string{}
		for _, id := range state.Research.Seen {
			found["model"] = append(found["model"], id.ID)
		}
		for _, hit := range plain.Results {
			found["plain"] = append(found["plain"], hit.ID)
		}
		for how, ids := range found {
			if !slices.ContainsFunc(q.Gold, func(id string) bool { return !slices.Contains(ids, id) }) {
				whole[how]++
			}
		}
		t.Logf("%s: %+v", q.Question, state.Research.Searches)
	}
	t.Logf("all gold passages found, of %d questions: %d with the model's queries, %d with the question as one query", len(questions), whole["model"], whole["plain"])
	if whole["model"]+whole["plain"] == 0 {
		t.Error("no question had its passages found either way, so the measurement says nothing")
	}
}
