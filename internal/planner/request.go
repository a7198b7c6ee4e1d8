package planner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
)

// A request is one call's prompt while its parts compete for room.
type request struct {
	b      Briefing
	system string
	tools  []listing
	// wanted names the tools to show beside those of the system message.
	wanted []string
	lists  []section
	// mentioned holds the words of the steps that matter now, ids among them.
	mentioned map[string]bool
	view      view
	// schemaTask is the task whose decisions the reply's schema allows.
	schemaTask string
}

// A section is a list in the prompt, with one JSON value a line.
type section struct {
	into   *string
	weight int
	lines  []json.RawMessage
}

// A view is what the templates see. A part that is empty is left out.
type view struct {
	Task, Goal                         string
	Vars, Claims, Broken, Todo, Answer string
	Files, Gaps                        string
	Open                               bool
	Results                            string
	Failures, Edits, Feedback          string
	Tools, Queries                     string
	Hidden                             int
	Left                               *allowance
	Explore                            int
	Shortened                          bool
	Draft, Findings                    string
}

func newRequest(b Briefing, system string, tools []listing, wanted []string) (*request, error) {
	r := &request{b: b, system: system, tools: tools, wanted: wanted, mentioned: map[string]bool{}}
	r.view = view{Task: b.Task, Goal: b.Goal, Left: left(b), Explore: b.Explore}
	var findings []string
	for _, finding := range slices.Concat(b.Findings.Errors(), b.Findings.Warnings()) {
		findings = append(findings, finding.String())
	}
	r.addText(&r.view.Findings, 8, findings)
	r.addText(&r.view.Failures, 8, b.Failures)
	// What a person said last matters most, and a list loses its end first.
	r.addText(&r.view.Feedback, 8, newestFirst(b.Feedback))
	r.addText(&r.view.Edits, 8, newestFirst(b.Edits))
	r.addText(&r.view.Queries, 1, newestFirst(b.Queries))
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
		s.lines = append(s.lines, defuse(quote(t)))
	}
	r.lists = append(r.lists, s)
}

func (r *request) addPlan(p *plan.Plan) error {
	status := make(map[string]plan.Status, len(r.b.Outcomes))
	for _, o := range r.b.Outcomes {
		status[o.ID] = o.Status
	}
	var broken, todo, claims, vars []json.RawMessage
	for _, step := range p.Steps {
		s, started := status[step.ID]
		if started && !s.Broken() {
			continue
		}
		line, err := encode(step)
		if err != nil {
			return fmt.Errorf("write step %s: %w", step.ID, err)
		}
		if started {
			broken = append(broken, datum(line))
		} else {
			todo = append(todo, datum(line))
		}
		if started || len(todo) <= maxSchemaSteps {
			for _, word := range strings.FieldsFunc(string(line), func(r rune) bool { return !inWord(r) && r != '_' }) {
				r.mentioned[word] = true
			}
		}
	}
	for _, claim := range p.Claims {
		claims = append(claims, defuse(object(member{"id", quote(claim.ID)}, member{"text", quote(claim.Text)})))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Vars)) {
		vars = append(vars, defuse(object(member{"vars." + name, datum(p.Vars[name].Default)})))
	}
	r.lists = append(r.lists,
		section{&r.view.Broken, 4, broken}, section{&r.view.Todo, 6, todo},
		section{&r.view.Claims, 2, claims}, section{&r.view.Vars, 1, vars})
	var files []json.RawMessage
	for _, file := range p.Files {
		files = append(files, defuse(object(member{"path", quote(file.Path)}, member{"change", quote(string(file.Change))}, member{"why", quote(file.Why)})))
	}
	r.lists = append(r.lists, section{&r.view.Files, 2, files})
	r.addText(&r.view.Gaps, 1, p.Gaps)
	if p.Answer != "" {
		r.addText(&r.view.Answer, 1, []string{p.Answer})
	}
	r.view.Open = p.Open
	return nil
}

// fit measures the prompt with every part at its least, and shares out the rest.
func (r *request) fit(maxBytes int) (wire.Prompt, error) {
	// Providers put the schema before the messages, so their caches need one schema for
	// the whole run. A small window means a small model, which needs the task's own.
	const roomy = 64 << 10
	if r.schemaTask = r.b.Task; maxBytes >= roomy {
		r.schemaTask = TaskReview
	}
	least, err := r.least()
	if err != nil {
		return wire.Prompt{}, err
	}
	if least > maxBytes {
		return wire.Prompt{}, fmt.Errorf("%w: the goal (%d bytes), the instructions and one tool take %d bytes, and there is room for %d; shorten the goal or use a model with a larger window",
			ErrTooLarge, len(r.b.Goal), least, maxBytes)
	}
	room := maxBytes - least

	const forResults, forTools, forDraft, forLists = 0, 1, 2, 3
	_, toolsSize := listAll(r.b.Tools, r.wanted, full)
	demands := []demand{forResults: {room, 8}, forTools: {toolsSize, 6}, forDraft: {len(r.b.Draft), 4}}
	for _, s := range r.lists {
		demands = append(demands, demand{linesSize(s.lines), s.weight})
	}
	// The size of results is known only once they are loaded, so they are
	// chosen for the room that they are sure to get.
	results, err := chooseResults(r.b, r.mentioned, share(room, demands)[forResults])
	if err != nil {
		return wire.Prompt{}, err
	}
	demands[forResults].need = results.size()
	rooms := share(room, demands)

	if r.view.Results, err = results.fit(rooms[forResults]); err != nil {
		return wire.Prompt{}, err
	}
	more := fitTools(r.b.Tools, r.wanted, rooms[forTools])
	r.view.Tools = toolLines(more)
	r.view.Hidden -= len(more)
	r.view.Draft = clipMiddle(r.b.Draft, rooms[forDraft])
	r.view.Shortened = rooms[forResults] < results.size() || len(results.shown) < len(r.b.Outcomes)
	for i, s := range r.lists {
		*s.into = fitLines(s.lines, rooms[forLists+i])
		r.view.Shortened = r.view.Shortened || rooms[forLists+i] < demands[forLists+i].need
	}
	return r.write(more)
}

// least returns the size of the prompt with an ellipsis for each of its parts.
func (r *request) least() (int, error) {
	for _, s := range r.lists {
		*s.into = fitLines(s.lines, 0)
	}
	if len(r.b.Outcomes) > 0 {
		r.view.Results = "…"
	}
	var more []listing
	if len(r.wanted) > 0 {
		r.view.Tools, more = "…", []listing{{name: "…"}}
	}
	r.view.Draft = clip(r.b.Draft, 0)
	r.view.Hidden, r.view.Shortened = len(r.b.Tools)-len(r.tools), true
	prompt, err := r.write(more)
	return Size(prompt), err
}

func (r *request) write(more []listing) (wire.Prompt, error) {
	schema, err := replySchema(decisions(r.schemaTask, r.view.Hidden > 0), slices.Concat(r.tools, more), r.b.Limits.MaxSteps, r.b.FileMap)
	if err != nil {
		return wire.Prompt{}, err
	}
	if r.b.LastRepair {
		// The room was shared out for the general schema, so no larger one will do.
		if mended := mendSchema(r.b); mended != nil && len(mended) <= len(schema) {
			schema = mended
		}
	}
	user, err := render("user.tmpl", r.view)
	if err != nil {
		return wire.Prompt{}, err
	}
	messages := []wire.Message{{Role: "system", Content: r.system}, {Role: "user", Content: user}}
	if r.view.Findings != "" {
		repair, err := render("repair.tmpl", r.view)
		if err != nil {
			return wire.Prompt{}, err
		}
		if strings.TrimSpace(r.b.Draft) == "" {
			// Providers refuse an empty turn, and some two user turns in a row.
			messages[1].Content += "\n\n" + repair
		} else {
			messages = append(messages, wire.Message{Role: "assistant", Content: r.view.Draft}, wire.Message{Role: "user", Content: repair})
		}
	}
	return wire.Prompt{Messages: messages, Schema: schema}, nil
}
