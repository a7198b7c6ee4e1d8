package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const maxRepeatedGoal = 300

// A request is one call's prompt while its parts compete for room.
type request struct {
	b       Briefing
	opening []wire.Message
	tools   toolList
	// wanted names the tools to show beside those of the opening.
	wanted []string
	lists  []section
	// mentioned holds the words of the steps that matter now, ids among them.
	mentioned map[string]bool
	view      view
}

// A section is a list in the prompt, with one JSON value a line.
type section struct {
	into   *string
	weight int
	lines  []json.RawMessage
}

// A view is what the templates see. A part that is empty is left out.
type view struct {
	Task, Script, Now, Goal            string
	Vars, Claims, Broken, Todo, Answer string
	Gaps, Results, Calls, Totals       string
	Failures, Edits, Feedback          string
	Tools, Queries                     string
	Hidden                             int
	Left                               *allowance
	Explore                            int
	Shortened                          bool
	Draft, Findings                    string
}

func newRequest(b Briefing, opening []wire.Message, tools toolList, shown int, wanted []string) (*request, error) {
	r := &request{b: b, opening: opening, tools: tools, wanted: wanted, mentioned: map[string]bool{}}
	r.view = view{Task: b.Task, Left: left(b), Explore: b.Explore, Hidden: len(tools.names) - shown}
	// A small model loses sight of the goal behind the results, so a short one is said again.
	if len(b.Goal) <= maxRepeatedGoal {
		r.view.Goal = b.Goal
	}
	if b.Now.Sub(b.StartedAt) > 10*time.Minute {
		r.view.Now = formatTime(b.Now)
	}
	r.addText(&r.view.Failures, 8, b.Failures)
	// What a person said last matters most, and a list that does not fit is cut from the end.
	r.addText(&r.view.Feedback, 8, newestFirst(b.Feedback))
	r.addText(&r.view.Edits, 8, newestFirst(b.Edits))
	r.addText(&r.view.Queries, 1, newestFirst(b.Queries))
	r.addTotals()
	if b.Plan == nil {
		return r, nil
	}
	return r, r.addPlan(b.Plan)
}

func newestFirst(list []string) []string {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func (r *request) addText(into *string, weight int, texts []string) {
	s := section{into: into, weight: weight}
	for _, t := range texts {
		s.lines = append(s.lines, escapeMarkup(rawjson.Quote(t)))
	}
	r.lists = append(r.lists, s)
}

// addTotals sums up the tools that have several calls. A model adds badly, and may not be shown every call.
func (r *request) addTotals() {
	type number struct {
		Sum json.Number `json:"sum"`
		Min json.Number `json:"min"`
		Max json.Number `json:"max"`
	}
	type total struct {
		Tool    string            `json:"tool"`
		Calls   int               `json:"calls"`
		Numbers map[string]number `json:"numbers,omitempty"`
		// Others are listed too, but are not up for approval, such as those whose values are not known yet.
		Others int `json:"other_calls_not_counted,omitempty"`
	}
	listed := map[string]int{}
	for _, call := range r.b.Calls {
		listed[call.Tool]++
	}
	s := section{into: &r.view.Totals, weight: 8}
	for _, t := range r.b.Totals {
		if t.Count < 2 {
			continue
		}
		line := total{Tool: cmp.Or(r.tools.functions[t.Tool], t.Tool), Calls: t.Count, Numbers: map[string]number{}, Others: max(0, listed[t.Tool]-t.Count)}
		for name, n := range t.Numbers {
			line.Numbers[name] = number{n.Sum, n.Min, n.Max}
		}
		s.lines = append(s.lines, safeJSON(rawjson.MustEncode(line)))
	}
	if len(s.lines) > 0 {
		r.lists = append(r.lists, s)
	}
}

// addPlan shows the plan's steps, unless the script that made them is there to show.
func (r *request) addPlan(p *plan.Plan) error {
	const maxScannedSteps = 100
	status := make(map[string]plan.Status, len(r.b.Outcomes))
	for _, o := range r.b.Outcomes {
		status[o.ID] = o.Status
	}
	var broken, todo, claims, vars []json.RawMessage
	for _, step := range p.Steps {
		s, started := status[step.ID]
		// A revision must list a loop again for it to go on, so it is shown as still to come.
		if started = started && (s != plan.Running || step.ForEach == ""); started && !s.Broken() {
			continue
		}
		line, err := rawjson.Encode(step)
		if err != nil {
			return fmt.Errorf("write step %s: %w", step.ID, err)
		}
		if started {
			broken = append(broken, safeJSON(line))
		} else {
			todo = append(todo, safeJSON(line))
		}
		if started || len(todo) <= maxScannedSteps {
			for _, word := range strings.FieldsFunc(string(line), func(r rune) bool { return !inWord(r) }) {
				r.mentioned[word] = true
			}
		}
	}
	for _, claim := range p.Claims {
		claims = append(claims, escapeMarkup(rawjson.Object(rawjson.Pair("id", rawjson.Quote(claim.ID)), rawjson.Pair("text", rawjson.Quote(claim.Text)))))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Vars)) {
		vars = append(vars, escapeMarkup(rawjson.Object(rawjson.Pair("vars."+name, safeJSON(p.Vars[name].Default)))))
	}
	r.lists = append(r.lists, section{&r.view.Claims, 2, claims}, section{&r.view.Vars, 1, vars})
	r.addText(&r.view.Gaps, 1, p.Gaps)
	if r.b.Script.Text != "" {
		return nil
	}
	r.lists = append(r.lists, section{&r.view.Broken, 4, broken}, section{&r.view.Todo, 6, todo})
	if p.Answer != "" {
		r.addText(&r.view.Answer, 1, []string{p.Answer})
	}
	return nil
}

// findings writes each with the line of the draft that it is about.
func (r *request) findings() string {
	source := strings.Split(scriptIn(r.b.Draft), "\n")
	var lines []string
	for _, f := range slices.Concat(r.b.Findings.Errors(), r.b.Findings.Warnings()) {
		if n := f.Line; n > 0 && n <= len(source) {
			f.Line = 0
			lines = append(lines, fmt.Sprintf("line %d, %s", n, clip.To(strings.TrimSpace(source[n-1]), 200)))
		}
		lines = append(lines, "- "+f.String())
	}
	return breakTokens(strings.Join(lines, "\n"))
}

// calls writes the writes to come in at most room bytes, and counts those that it leaves out.
func (r *request) calls(room int) string {
	const minCallBytes = 200
	var lines []string
	room -= len(notShown(len(r.b.Calls)))
	each := max(minCallBytes, room/max(1, len(r.b.Calls)))
	for _, call := range r.b.Calls {
		line := callText(r.tools.functions[call.Tool], safeJSON(call.Args), each)
		if call.Unsure || call.State == changeset.Later && call.Reason != "" {
			line += "  # depends on results to come"
		}
		if room -= len(line) + 1; room < 0 {
			return strings.Join(append(lines, notShown(len(r.b.Calls)-len(lines))), "\n")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// fit measures the prompt with every part at its least, and shares out the rest.
func (r *request) fit(maxBytes int) (wire.Prompt, error) {
	findings := r.findings()
	least := r.least(findings)
	if least > maxBytes {
		return wire.Prompt{}, fmt.Errorf("%w: the goal (%d bytes), the instructions and one tool take %d bytes, and there is room for %d; shorten the goal or use a model with a larger window",
			ErrTooLarge, len(r.b.Goal), least, maxBytes)
	}
	room := maxBytes - least

	const forResults, forTools, forDraft, forFindings, forScript, forCalls, forLists = 0, 1, 2, 3, 4, 5, 6
	demands := []demand{
		forResults: {room, 8}, forTools: {r.tools.size(r.wanted), 6}, forDraft: {len(r.b.Draft), 4},
		forFindings: {len(findings), 8}, forScript: {len(r.b.Script.Text), 6}, forCalls: {r.callsSize(), 6},
	}
	for _, s := range r.lists {
		demands = append(demands, demand{linesSize(s.lines), s.weight})
	}
	// The size of results is known only once they are loaded, so they are
	// chosen for the room that they are sure to get.
	results, err := chooseResults(r.b, r.tools.functions, r.mentioned, share(room, demands)[forResults])
	if err != nil {
		return wire.Prompt{}, err
	}
	demands[forResults].need = results.size()
	rooms := share(room, demands)

	if r.view.Results, err = results.fit(rooms[forResults]); err != nil {
		return wire.Prompt{}, err
	}
	more := r.tools.fit(r.wanted, rooms[forTools])
	r.view.Tools = toolLines(more)
	r.view.Hidden -= len(more)
	r.view.Draft, r.view.Findings = clip.Middle(r.b.Draft, rooms[forDraft]), clip.Middle(findings, rooms[forFindings])
	r.view.Script, r.view.Calls = clip.Middle(r.b.Script.Text, rooms[forScript]), r.calls(rooms[forCalls])
	r.view.Shortened = rooms[forResults] < results.size() || results.hidden() > 0 || rooms[forCalls] < demands[forCalls].need
	for i, s := range r.lists {
		*s.into = fitLines(s.lines, rooms[forLists+i])
		r.view.Shortened = r.view.Shortened || rooms[forLists+i] < demands[forLists+i].need
	}
	return r.write(), nil
}

func (r *request) callsSize() int {
	if len(r.b.Calls) == 0 {
		return 0
	}
	return len(r.calls(math.MaxInt)) + len(notShown(len(r.b.Calls))) + 1
}

// least returns the size of the prompt with an ellipsis for each of its parts.
func (r *request) least(findings string) int {
	for _, s := range r.lists {
		*s.into = fitLines(s.lines, 0)
	}
	if len(r.b.Outcomes) > 0 {
		r.view.Results = "…"
	}
	if len(r.wanted) > 0 {
		r.view.Tools = "…"
	}
	r.view.Draft, r.view.Findings, r.view.Script = clip.To(r.b.Draft, 0), clip.To(findings, 0), clip.To(r.b.Script.Text, 0)
	r.view.Calls, r.view.Shortened = r.calls(0), true
	return model.PromptSize(r.write())
}

func (r *request) write() wire.Prompt {
	messages := slices.Clone(r.opening)
	// Providers refuse an empty turn, and some refuse two user turns in a row.
	reply := func(assistant, template string) {
		switch text := strings.TrimSpace(render(template, r.view)); {
		case text == "":
		case strings.TrimSpace(assistant) == "":
			messages[len(messages)-1].Content += "\n\n" + text
		default:
			messages = append(messages, wire.Message{Role: "assistant", Content: assistant}, wire.Message{Role: "user", Content: text})
		}
	}
	reply(r.view.Script, "state.tmpl")
	if r.view.Findings != "" {
		reply(r.view.Draft, "repair.tmpl")
	}
	return wire.Prompt{Messages: messages}
}
