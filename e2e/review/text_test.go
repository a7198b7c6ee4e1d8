package review

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestHostileTextIsShownAsText(t *testing.T) {
	var fetched atomic.Int64
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	t.Cleanup(trap.Close)
	markup := `</textarea></title>"><img src=` + trap.URL + `/a><script>document.title=1</script> &lt; **bold** [approve](` + trap.URL + `/b) `
	hostile, shown := markup+"\x1b[31m\u202egnp.exe\u200b\U000e0041", markup+`\u001b[31m\u202egnp.exe\u200b\udb40\udc41`
	long := strings.Repeat("long ", 2000) + "and the end"

	s := newSite(t, rig.Options{Tools: rig.Tools{
		"look": rig.Read(quote(map[string]string{"note": "result " + hostile, "key " + hostile: "x"})),
		"pay":  rig.Write().With("description: Pay someone.").With(`summary: "Pay the ${args.to}"`),
	}})
	b := newTab(t)
	args := func(v any) json.RawMessage { return json.RawMessage(quote(v)) }
	run := s.Start(workflows.Input{Plan: args(plan.Plan{
		Goal: "goal " + hostile, Claims: []plan.Claim{{ID: "paid", Text: "claim " + hostile}}, Gaps: []string{"gap " + hostile}, Answer: "answer " + hostile,
		Steps: []plan.Step{
			{ID: "look", Tool: "look"},
			{ID: "pay", Tool: "pay", Title: "Only a read " + hostile, Why: "why " + hostile, Supports: []string{"paid"}, Args: args(map[string]any{
				"to": "argument " + hostile, "name " + hostile: []string{"nested\u202e"}, "note": "${look.note}", "memo": long,
			})},
			{ID: "ask", Tool: "ask_user", Args: args(map[string]any{"question": "question " + hostile, "options": []string{"option\n" + hostile, "other"}})},
		},
	})})
	inert := func(where string) {
		t.Helper()
		if elements := eval[[]string](b, `[...document.querySelectorAll("body :is(img, script, strong, [href^='`+trap.URL+`'])")].map(e => e.outerHTML)`); len(elements) > 0 {
			t.Errorf("on %s, text became %q", where, elements)
		}
		if page := eval[string](b, `document.documentElement.outerHTML`); strings.ContainsAny(page, "\x1b\u202e\u200b\U000e0041") {
			t.Errorf("%s holds characters that hide or reorder text:\n%+.6000q", where, page)
		}
	}
	run.Gate(1)
	b.open(s.url + "/?token=" + token)
	b.see("goal " + markup)
	inert("the inbox")
	b.open(s.url + pathOf(run.ID))
	b.see("needs your approval")
	b.unfold()
	for _, place := range []string{"goal", "claim", "gap", "answer", "Only a read", "why", "argument", "name", "result", "question"} {
		wantText(t, b.text(), fmt.Sprint(place, " ", shown))
	}
	wantText(t, b.textOf("#plan-1 .step.write"), "Write pay Pay someone.", long, `"nested\u202e"`)
	wantText(t, b.textOf("#changes"), "Pay the argument "+shown, "name "+shown, "result "+shown, long, `"nested\u202e"`)
	inert("the gate")
	b.look("hostile")
	for _, page := range []string{"/versions/1/edit?step=pay", "/versions/1/edit", "/steps/look", "/versions/1", "/steps/%E2%80%AE", "%E2%80%AE"} {
		b.open(s.url + pathOf(run.ID) + page)
		inert(page)
	}

	// An edit of one argument leaves the others byte for byte.
	b.open(s.url + pathOf(run.ID) + "/versions/1/edit?step=pay")
	b.fill("memo", "short")
	b.press("Save as a new version")
	b.press("Approve version 2")
	b.see("A question for you")
	inert("the question")
	b.press("option")
	b.see("answer " + shown)
	b.until(`document.getElementById("outcome")`)
	inert("the outcome")
	if calls := s.Calls("pay"); len(calls) != 1 || calls[0].Arg("to") != "argument "+hostile || calls[0].Arg("memo") != "short" {
		t.Errorf("the tool got %s", rig.Show(calls))
	}
	if n := fetched.Load(); n > 0 {
		t.Errorf("the browser made %d requests to an address in the text", n)
	}
}
