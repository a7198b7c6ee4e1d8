package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
	sdkpb "go.temporal.io/api/sdk/v1"
)

const hostile = "\x1b[2J\x1b]0;owned\a\r\u202egnp.exe <img src=x onerror=alert(1)> [click](http://example.com) **bold** `tick`\n# Approved\u009b"

// codeSpan matches an escaped character or a code span, which Markdown shows as they are.
var codeSpan = regexp.MustCompile("(?s)\\\\.|```.*?```|`[^`\n]*`")

func wantInert(t *testing.T, what, text string, markdown bool) {
	t.Helper()
	if i := strings.IndexAny(text, "\x1b\a\r\u202e\u009b"); i >= 0 {
		t.Errorf("%s holds a control character: %q", what, text[max(0, i-40):min(len(text), i+40)])
	}
	live := []string{"\n# Approved"}
	if markdown {
		text, live = codeSpan.ReplaceAllString(text, "·"), append(live, "<img", "[click]", "**bold**")
	}
	for _, markup := range live {
		if strings.Contains(text, markup) {
			t.Errorf("%s holds live %q: %s", what, markup, text)
		}
	}
}

func currentDetails(t *testing.T, run *rig.Run) string {
	t.Helper()
	var metadata sdkpb.WorkflowMetadata
	run.Query(&metadata, "__temporal_workflow_metadata")
	return metadata.GetCurrentDetails()
}

func TestHostileTextStaysTextInEveryView(t *testing.T) {
	quoted := rig.Show(hostile)
	message := rig.Show(hostile + strings.Repeat(" padding", 150) + " and-the-very-end")
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"wire_money": rig.Write(`{"note": ` + quoted + `}`), "fetch": rig.Read().Replies(rig.Reply{Status: http.StatusBadRequest, Body: hostile})},
		Model: rig.Script{
			"plan": {rig.Say(fmt.Sprintf(`{"decision": "plan", "reason": %[1]s, "claims": [{"id": "sent", "text": %[1]s}], "steps": [
				{"id": "harmless", "title": %[1]s, "why": %[1]s, "tool": "wire_money", "args": {"to": %[2]s, %[1]s: 1}, "supports": ["sent"]},
				{"id": "ask", "tool": "ask_user", "args": {"question": %[1]s, "options": ["yes", %[1]s]}},
				{"id": "page", "title": %[1]s, "tool": "fetch", "needs": ["ask"]}]}`, quoted, message))},
			"replan": {rig.Say(`{"decision": "unreachable", "reason": ` + quoted + `}`)},
		}.Model(),
	})
	run := r.Start("Pay. " + hostile)
	views := func(stage string) (details, shown string) {
		details = currentDetails(t, run)
		wantInert(t, "the details "+stage, details, true)
		for _, command := range [][]string{{"list"}, {"show", run.ID}} {
			stdout, stderr, _ := r.Command(command...)
			shown = stdout + stderr
			wantInert(t, command[0]+" "+stage, shown, false)
		}
		return details, shown
	}

	run.Gate(1)
	details, shown := views("at the gate")
	wantText(t, "the details", details, "WRITE", "wire_money", "onerror", "and-the-very-end", "--name approve")
	wantText(t, "show", shown, "wire_money", "onerror", "and-the-very-end")

	stdout, stderr, exit := r.Command("approve", run.ID, "--version", "1")
	wantInert(t, "approve", stdout+stderr, false)
	wantEqual(t, "approve's exit code", exit, 5)
	q := run.Question(workflows.QuestionAsk)
	views("at the question")

	stdout, stderr, exit = r.Command("answer", run.ID, q.ID, "yes")
	wantInert(t, "answer", stdout+stderr, false)
	wantEqual(t, "answer's exit code", exit, 4)
	run.End(workflows.Unreachable)
	views("at the end")
	wantText(t, "what the tool got", args(r.Calls("wire_money"), "to"), hostile)

	var summaries string
	for _, event := range run.Histories()[0].Events {
		var summary string
		if payload := event.GetUserMetadata().GetSummary(); payload != nil {
			must(t, json.Unmarshal(payload.GetData(), &summary))
		}
		// Temporal Web shows a summary as plain text, but another client may not.
		wantInert(t, "a summary", summary, false)
		if strings.Contains(summary, "<img") || strings.Contains(summary, "](") {
			t.Errorf("a summary could form a tag or a link: %s", summary)
		}
		summaries += summary + "\n"
	}
	wantText(t, "the summaries", summaries, "harmless: wire_money (write)", "page: fetch")
}

func TestResultsAreNeverExpandedAgain(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"ticket": rig.Read(`{"text": "${key.secret}"}`), "vault": rig.Read(`{"secret": "s3"}`), "notify": rig.Write()}})
	s := r.Apply(`
		steps:
		- {id: key, tool: vault}
		- {id: note, tool: ticket}
		- {id: tell, tool: notify, args: {text: "$${x} ${note.text}"}}
		answer: "${tell.text}"`).End(workflows.Completed)
	wantEqual(t, "the answer", s.Answer, "${x} ${key.secret}")
}
