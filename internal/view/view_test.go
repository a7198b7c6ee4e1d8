package view

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"pgregory.net/rapid"
)

const hostile = "ok\x1b[2J\x1b]0;title\a\u009b31m\r\nFAKE ✓ approved\u202egnp\u200b\u2028\u3164\U000e0041\x7f\b"

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"Café 東京 <b>":     "Café 東京 <b>",
		"a\nb\tc":         `a\nb\tc`,
		"\x1b[31m":        `\u001b[31m`,
		"pay\u202e001":    `pay\u202e001`,
		"ad\u200dmin":     `ad\u200dmin`,
		"tag\U000e0041":   `tag\udb40\udc41`,
		"bad\xff":         `bad\ufffd`,
		"👩\u200d🔧":        "👩\u200d🔧",
		"می\u200cروم":     "می\u200cروم",
		"👩\u200d\u200d🔧":  "👩\u200d" + `\u200d` + "🔧",
		"x\ufe0f\u2800":   `x\ufe0f\u2800`,
		"soft\u00adbreak": `soft\u00adbreak`,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%+q) = %+q, want %+q", in, got, want)
		}
	}
}

func TestJSONIsSafeAndExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + hostile
		text, err := JSON(want)
		var got string
		if err != nil || json.Unmarshal([]byte(text), &got) != nil || got != want {
			t.Fatalf("%+q came back as %+q (%v)", want, got, err)
		}
		if strings.ContainsAny(text, "\u202e\u009b\x7f") {
			t.Fatalf("%+q is not safe to print", text)
		}
	})
}

func TestQuoteSurvivesAShell(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not on PATH")
	}
	for _, word := range []string{"kettle", "two words", "it's", "$(echo no)", "#hash", "~", "a;b", "*", "{a,b}", "!x", hostile} {
		got, err := exec.Command(bash, "-c", "printf %s "+Quote(word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%s came back as %q (%v)", Quote(word), got, err)
		}
	}
}

func mustJSON(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

func TestEveryViewShowsHostileTextAsText(t *testing.T) {
	h := hostile
	// Unlike an encoder's output, a tool's JSON may hold these characters bare.
	args := json.RawMessage(strings.ReplaceAll(string(mustJSON(map[string]string{h: h})), `\u2028`, "\u2028"))
	inner := plan.Step{ID: h, Title: h, Why: h, Tool: h, Args: args, Needs: []string{h}, When: h, Require: h, Expect: h, Supports: []string{h}}
	pl := &plan.Plan{
		Goal: h, Answer: h, Claims: []plan.Claim{{ID: h, Text: h}}, Vars: map[string]plan.Var{h: {Default: args}},
		Steps: []plan.Step{inner, {ID: "loop", ForEach: h, Steps: []plan.Step{inner}}},
	}
	step := workflows.StepStatus{ID: h, Title: h, Tool: h, Status: plan.Failed, Error: h, Result: args}
	status := workflows.Status{
		ID: h, Goal: h, Status: workflows.Partial, Reason: h, Model: h, Answer: h, Gaps: []string{h}, Notes: []string{h},
		Steps: []workflows.StepStatus{step}, Ignored: []workflows.Ignored{{Signal: h, Reason: h}},
		Claims: []workflows.ClaimStatus{{Text: h, Evidence: []workflows.Evidence{{Step: h}}}},
	}
	findings := plan.Findings{{Step: h, Field: h, Message: h, Warning: true}}
	version := workflows.Version{Number: 2, Base: 1, Author: h, Reason: h, Plan: pl, Warnings: findings, Approval: &workflows.Approval{By: h, Except: []string{h}}}
	base := &plan.Plan{Steps: []plan.Step{{ID: h, Tool: "other"}}}
	gate := &workflows.Gate{Why: h, Run: h, EarlierWrites: []workflows.WriteStatus{{Step: h, Tool: h, Args: args, State: h}}}
	gate.Failures = []string{h}
	call := changeset.Call{
		ID: h, Tool: h, Args: args, Summary: h, Item: args, Was: mustJSON(map[string]int{h: 1}), From: map[string][]string{h: {h}}, Reason: h,
		IDs: []changeset.PendingID{{Path: []string{h}, Call: h}}, Earlier: &changeset.Earlier{Run: h, Step: h, By: h, Args: args},
	}
	set := &changeset.Set{
		Count: 1, Calls: []changeset.Call{call}, Others: []changeset.Call{call}, Warnings: []string{h},
		Tools: []changeset.Total{{Tool: h, Count: 2, Numbers: map[string]changeset.Range{h: {Sum: "3", Min: "1", Max: "2", Largest: h}}}},
	}
	set.Others[0].State = changeset.Refused
	for _, s := range []Style{{}, {Width: 60}} {
		for name, text := range map[string]string{
			"gate":      s.Proposal(Proposal{Version: version, Base: base, Status: status, Gate: gate, Changes: set}),
			"changes":   s.ChangeSet(h, set, true),
			"csv":       ChangesCSV(set),
			"headline":  s.Headline(Proposal{Version: version}),
			"run":       s.Run(status, []workflows.Version{version}),
			"outcome":   s.Outcome(status),
			"live":      strings.Join(s.Live(status, 0, 10), "\n"),
			"progress":  s.Progress(step),
			"question":  s.Question(workflows.Question{ID: h, Kind: h, Text: h, Options: []string{h}, Step: h, Tool: h, Args: args, Run: h}),
			"runs":      s.Runs([]runs.Execution{{ID: h, Goal: h, Phase: workflows.Phase(h)}}),
			"schedules": s.Schedules([]runs.Schedule{{ID: h, Goal: h, Cron: h, Timezone: h, By: h}}),
			"tools":     s.Tools([]ToolRow{{plan.Tool{Name: h, Description: h}, h}}),
			"findings":  s.Findings(h, findings),
			"problem":   s.Problem(h),
			"section":   s.Section("Effects", []string{h}),
		} {
			if i := strings.IndexAny(text, "\x1b\a\r\b\x7f\u009b\u202e\u200b\u2028\u3164\U000e0041"); i >= 0 {
				t.Errorf("%s lets %+q through:\n%+q", name, []rune(text[i:])[0], text)
			}
			if strings.Contains(text, "\nFAKE") || !strings.Contains(text, `ok\u001b`) {
				t.Errorf("%s lets text start a line, or hides it:\n%s", name, text)
			}
		}
	}
}

func TestGateCutsNothingAndStaysInsideTheWindow(t *testing.T) {
	message := strings.Repeat("長い words-and more ", 60) + strings.Repeat("x", 300) + strings.Repeat(" ", 200) + "END"
	args := json.RawMessage(fmt.Sprintf(`{"id": 9007199254740993, "text": %s}`, mustJSON(message)))
	body := plan.Step{ID: "send", Title: "Just a read", Tool: "wire_money", Args: args, When: "item.due", Require: "funds.ok", Expect: "result.ok", Repeat: true}
	version := workflows.Version{Number: 1, WriteTools: []string{"wire_money"}, Plan: &plan.Plan{
		Steps: []plan.Step{{ID: "each", ForEach: "bills.items", MaxItems: 30, Steps: []plan.Step{body}}},
	}}
	note := strings.Repeat("a long note ", 40) + "FINISH"
	set := &changeset.Set{Count: 1, Calls: []changeset.Call{{ID: "each[0].send", Tool: "wire_money", Args: mustJSON(map[string]string{"to": "acct-7", "note": note})}}}
	squeeze := strings.NewReplacer(" ", "", "\n", "", "│", "").Replace
	for _, width := range []int{56, 80, 133} {
		text := ansi.Strip(Style{Color: true, Width: width}.Proposal(Proposal{Version: version, Gate: &workflows.Gate{Version: 1}, Changes: set}))
		for _, want := range []string{message, "9007199254740993", "wire_money WRITE", "for_each WRITE", "bills.items", "at most 30 items", "item.due", "funds.ok", "result.ok", "REPEAT", "acct-7", note} {
			if !strings.Contains(squeeze(text), squeeze(want)) {
				t.Errorf("at width %d the gate lacks %.30q:\n%s", width, want, text)
			}
		}
		for line := range strings.SplitSeq(text, "\n") {
			if ansi.StringWidth(line) > width {
				t.Errorf("wider than %d: %q", width, line)
			}
		}
	}
}

func TestLiveFitsTheWindowAndShowsTheRunningStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.IntRange(1, 200).Draw(t, "steps")
		running := rapid.IntRange(0, total-1).Draw(t, "running")
		width, height := rapid.IntRange(20, 120).Draw(t, "width"), rapid.IntRange(1, 50).Draw(t, "height")
		status := workflows.Status{Status: workflows.Running, StepsTotal: total}
		for i := range total {
			step := workflows.StepStatus{ID: fmt.Sprintf("s%d_", i), Tool: "t", Title: strings.Repeat("幅", 80), Status: plan.Done}
			if i == running {
				step.Status = plan.Running
			} else if i > running {
				step.Status = plan.Pending
			}
			status.Steps = append(status.Steps, step)
		}
		lines := Style{Color: true, Width: width}.Live(status, 3, height)
		text := strings.Join(lines, "\n")
		if len(lines) > height || height > 3 && !strings.Contains(text, fmt.Sprintf("s%d_", running)) {
			t.Fatalf("%d lines:\n%s", len(lines), text)
		}
		for _, line := range lines {
			if ansi.StringWidth(line) >= width {
				t.Fatalf("too wide: %q", line)
			}
		}
	})
}
