// Package playbook helps a demo's script stand in for a planner: it finds what
// has happened in the text of a prompt, and replies with a plan written in
// advance. A script keeps no state, so a restart changes none of its replies.
package playbook

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/plan"
)

// label begins every reason, so that nobody takes it for a model's.
const label = "Scripted reply: "

//go:embed model.yaml
var modelConfig string

// Config returns a demo's config for tools that are served at base. With
// scriptedModel, its model is served under base too.
func Config(text, base string, scriptedModel bool) []byte {
	if scriptedModel {
		text = modelConfig + text
	}
	return []byte(strings.ReplaceAll(text, "BASE", base))
}

// A Prompt is the text that the planner was sent.
type Prompt string

// Mentions reports whether the step is in the current plan.
func (p Prompt) Mentions(step string) bool {
	return p.find(`"id":"`+regexp.QuoteMeta(step)+`"`) != nil || p.Status(step) != plan.Pending
}

// Status returns what became of a step, or Pending if it has not started.
func (p Prompt) Status(step string) plan.Status {
	if m := p.find(`(?m)^` + regexp.QuoteMeta(step) + `(?: = .*?)?  # (?:\w+\(.*?\) )?is (\w+)`); m != nil {
		return plan.Status(m[1])
	}
	return plan.Pending
}

// Shows reports whether a result has a field with this JSON value.
func (p Prompt) Shows(field, value string) bool {
	return p.find(`"`+regexp.QuoteMeta(field)+`"\s*:\s*`+regexp.QuoteMeta(value)+`\s*[,}]`) != nil
}

func (p Prompt) find(pattern string) []string {
	return regexp.MustCompile(pattern).FindStringSubmatch(string(p))
}

type Book map[string]plan.Plan

// Must reads a script's replies, such as a Book, from YAML that is part of the program.
func Must[T any](text []byte) T {
	var book T
	root, err := yamldoc.Parse(text)
	if err == nil {
		err = json.Unmarshal(root.JSON(), &book)
	}
	if err != nil {
		panic(fmt.Sprintf("read scripted replies: %v", err))
	}
	return book
}

type decision struct {
	Decision string       `json:"decision"`
	Reason   string       `json:"reason,omitempty"`
	Claims   []plan.Claim `json:"claims,omitempty"`
	Steps    []plan.Step  `json:"steps,omitempty"`
	Answer   string       `json:"answer,omitempty"`
}

func JSON(value any) scripted.Reply {
	data, err := json.Marshal(value)
	if err != nil {
		return scripted.Reply{Status: http.StatusInternalServerError, Content: err.Error()}
	}
	return scripted.Reply{Content: string(data)}
}

// Propose replies with the steps of the named plan that are still to come.
// One that failed is listed again, for another try.
func (b Book) Propose(name string, p Prompt, reason string) scripted.Reply {
	whole := b[name]
	steps := slices.DeleteFunc(slices.Clone(whole.Steps), func(step plan.Step) bool {
		status := p.Status(step.ID)
		return status != plan.Pending && status != plan.Failed
	})
	return JSON(decision{"plan", label + reason, whole.Claims, steps, whole.Answer})
}

// Whole replies with all of a plan.
func Whole(p plan.Plan, reason string) scripted.Reply {
	return JSON(struct {
		Decision string `json:"decision"`
		Reason   string `json:"reason"`
		plan.Plan
	}{"plan", label + reason, p})
}

// Keep replies that the plan stands.
func Keep() scripted.Reply { return JSON(decision{Decision: "keep"}) }

// Unreachable replies that the goal cannot be met.
func Unreachable(reason string) scripted.Reply {
	return JSON(decision{Decision: "unreachable", Reason: label + reason})
}

// Unknown replies to a goal that the script was not written for.
func Unknown(example string) scripted.Reply {
	return Unreachable(fmt.Sprintf("no model is at work here, and the replies are scripted for a few goals only, such as %q Configure a real model for any other.", example))
}
