package view

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// unverified begins what a run records of a code_verify step that failed. The
// start of its result follows, as JSON for the planner.
const unverified = "expect `result.gap == \"\"` is false: result is "

// A verification is the result of code_verify.
type verification struct {
	Gap      string `json:"gap"`
	Commands []struct {
		Command string `json:"command"`
		Output  string `json:"output"`
	} `json:"commands"`
}

// FailedVerification reports whether a step is a check of code whose result has
// output to show.
func FailedVerification(step workflows.StepStatus) bool {
	return step.Tool == "code_verify" && step.Status == plan.Unexpected && strings.Contains(step.Error, unverified)
}

// explanation is Text for a reason or a gap. It replaces the raw result of a failed code_verify step with that
// result's gap.
func explanation(text string) string {
	before, result, found := strings.Cut(text, unverified)
	if !found || !strings.Contains(before, "(code_verify)") {
		return Text(text)
	}
	var v verification
	decoder := json.NewDecoder(strings.NewReader(result))
	if decoder.Decode(&v) == nil && v.Gap != "" {
		return Text(before+v.Gap) + explanation(result[decoder.InputOffset():])
	}
	// The result was cut short, and the cut is marked.
	gap := "failed verification"
	if match := gapField.FindStringSubmatch(result); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &gap)
	}
	_, after, _ := strings.Cut(result, "…")
	return Text(before+gap) + explanation(after)
}

var gapField = regexp.MustCompile(`"gap":("(?:\\.|[^"\\])+")`)

func gapOf(step workflows.StepStatus) string {
	var v verification
	if json.Unmarshal(step.Result, &v) != nil || v.Gap == "" {
		return "failed verification; show --result " + step.ID + " has the output"
	}
	return v.Gap
}

// verification shows what the command that failed printed.
func (p *page) verification(step workflows.StepStatus) {
	var v verification
	if json.Unmarshal(step.Result, &v) != nil || len(v.Commands) == 0 {
		return
	}
	for line := range strings.Lines(strings.ReplaceAll(v.Commands[len(v.Commands)-1].Output, "\r\n", "\n")) {
		p.source("      ", plain, line)
	}
}
