package changeset

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// A Run is all that a change set is made from.
type Run struct {
	Goal      string
	Plan      *plan.Plan
	Nodes     []plan.Node
	Tools     plan.Catalog
	Rules     []plan.Rule
	StartedAt time.Time
	// Author is where the plan's own words come from: FromModel or FromFile.
	Author string
	// Steps holds the steps, and the calls of loops, that have started.
	Steps map[string]Step
	// Ahead returns the result of a read that was made ahead of its place, by the read's hash.
	// One that was tried and failed has none. If Ahead is nil, nothing is read ahead.
	Ahead func(hash string) (result json.RawMessage, tried bool)
	// Stored returns the arguments that a step keeps in the blob store.
	Stored func(*plan.Stored) json.RawMessage
	// Found holds the addresses that a web search of this run has returned.
	Found Addresses

	// Covered reports whether an earlier approval covers a key.
	Covered    func(key string) bool
	Exceptions []Exception
	// Met returns the needs that the approvers of a covered key met.
	Met func(key string) []plan.Requirement
	// MayAllow reports whether an allow rule may stand in for a person. If it is nil, none may.
	MayAllow func(key string) bool
	// Made holds, by tool, the arguments of the writes in the ledger that rules look at. MadeUnknown is true if they could not be had.
	Made        map[string][]json.RawMessage
	MadeUnknown bool
	// Previous is the whole set of the last gate. Edited is true if a person has changed the plan since.
	Previous Set
	Edited   bool

	// unboundVars is true if a var may have no value yet. An expression that fails is then only not known.
	unboundVars bool
}

// A Step is what became of a step that started.
type Step struct {
	Status   plan.Status
	Excepted bool
	// Key is set for a write.
	Key string
	// Result and Items must give the very same bytes each time.
	Result, Items func() json.RawMessage
}

// A Read is one that the change set needs made ahead of its place.
type Read struct {
	ID, Tool string
	Args     json.RawMessage
}

var errUnknown = errors.New("it is not known yet")

// A projection runs a plan on paper, as far as the results so far allow.
type projection struct {
	Run
	scope      plan.Scope
	exceptions Exceptions
	// needed holds the steps, by the names that expressions use, that a call's values rest on.
	needed map[string]bool
	units  map[string]*unit
	// mayEnd is true below a step that may end the run, and ended below one that will.
	mayEnd, ended bool

	// writes maps the keys of the writes that are sure to come to their ids.
	writes map[string]string

	calls  []Call
	unseen int
	reads  []Read
}

// A unit is what the projection knows of a step, or of one call of a loop.
type unit struct {
	// result is nil while it is not known.
	result                    func() json.RawMessage
	skipped, excepted, unsure bool
	key                       string
}

func known(result json.RawMessage) func() json.RawMessage {
	return func() json.RawMessage { return result }
}

// A site is a step at the top of the plan, or in one item of a loop.
type site struct {
	plan.Step
	node plan.Node
	id   string
	// fields and from are the same for every item.
	fields []plan.Field
	from   map[string][]string
	loop   *iteration
}

// An iteration is one item of a loop. Its item is nil while the list is not known.
type iteration struct {
	step   plan.Step
	item   json.RawMessage
	ids    map[string]string
	unsure bool
}

func (s site) resolve(name string) string {
	if s.loop != nil && s.loop.step.Tool == "" && s.loop.ids[name] != "" {
		return s.loop.ids[name]
	}
	return name
}

func project(r Run) *projection {
	p := &projection{Run: r, exceptions: Index(r.Exceptions), needed: needed(r.Plan, r.Nodes), units: map[string]*unit{}, writes: map[string]string{}}
	p.scope = plan.Scope{Vars: r.Plan.Vars, StartedAt: r.StartedAt}.Cached()
	for id, step := range r.Steps {
		u := &unit{skipped: step.Status == plan.Skipped, excepted: step.Excepted, key: step.Key}
		if step.Status != plan.Running && step.Status != plan.Unknown {
			u.result = step.Result
		}
		p.units[id] = u
	}
	sources := newSources(r)
	for i, step := range r.Plan.Steps {
		status := r.Steps[step.ID].Status
		switch {
		case p.ended:
		case step.ForEach != "" && (status == "" || status == plan.Running || status == plan.Done && r.Steps[step.ID].Excepted):
			p.loop(step, r.Nodes[i], sources)
		case p.toList(step.ID):
			p.step(sources.site(step, r.Nodes[i], nil))
		}
	}
	return p
}

// toList picks the steps to come, and those that were skipped for an exception, which every later gate shows too.
func (p *projection) toList(id string) bool {
	step := p.Steps[id]
	return step.Status == "" || step.Status == plan.Skipped && step.Excepted
}

func (p *projection) unit(id string) *unit {
	if p.units[id] == nil {
		return &unit{}
	}
	return p.units[id]
}

func (p *projection) scopeOf(s site, result json.RawMessage) plan.Scope {
	scope := p.scope
	scope.Lookup = func(name string) (json.RawMessage, error) {
		switch u := p.unit(s.resolve(name)); {
		case name == "result":
			return result, nil
		case name == "item" && s.loop != nil && s.loop.item != nil:
			return s.loop.item, nil
		case u.skipped:
			return json.RawMessage("null"), nil
		case u.result != nil:
			return u.result(), nil
		}
		return nil, errUnknown
	}
	return scope
}

// turn says what happens when a step's turn comes, by its conditions and the steps that it cannot do without.
func (p *projection) turn(s site, conditions ...string) *unit {
	u := &unit{unsure: p.mayEnd || s.loop != nil && s.loop.unsure}
	for _, name := range s.node.SkippedWith() {
		before := p.unit(s.resolve(name))
		u.skipped, u.excepted, u.unsure = u.skipped || before.skipped, u.excepted || before.skipped && before.excepted, u.unsure || before.unsure
	}
	for _, when := range conditions {
		if when == "" || u.skipped {
			continue
		}
		holds, err := p.scopeOf(s, nil).Test(when)
		u.skipped, u.unsure = err == nil && !holds, u.unsure || err != nil
	}
	return u
}

func (p *projection) step(s site, conditions ...string) {
	u := p.turn(s, append(conditions, s.When)...)
	if p.units[s.id] = u; p.Steps[s.id].Excepted {
		u.skipped, u.excepted = true, true
	}
	switch {
	case u.skipped && (!u.excepted || !s.node.Gated()):
	case s.node.Gated():
		p.call(s, u)
	case s.End != "":
		p.mayEnd, p.ended = true, !u.unsure
	case s.Computed():
		if result, err := p.scopeOf(s, nil).Expand(s.Formula()); err == nil && !u.unsure {
			p.conclude(s, u, result)
		}
	default:
		p.readAhead(s, u)
	}
}

// conclude gives a step its result, unless that would fail its expect and so lead to a new plan.
func (p *projection) conclude(s site, u *unit, result json.RawMessage) {
	if s.Expect != "" {
		if holds, _ := p.scopeOf(s, result).Test(s.Expect); !holds {
			return
		}
	}
	u.result = known(result)
}

// readAhead takes the result of a read that was made ahead, or asks for that if a call needs it.
func (p *projection) readAhead(s site, u *unit) {
	tool := p.Tools[s.Tool]
	waits := slices.ContainsFunc(s.node.Uses, func(name string) bool {
		before := p.unit(s.resolve(name))
		return before.result == nil && !before.skipped
	})
	if p.Ahead == nil || u.unsure || waits || s.Require != "" || !Repeatable(s.Step, tool) || !p.needed[s.ID] {
		return
	}
	args, err := p.scopeOf(s, nil).Expand(s.Template())
	if err != nil || plan.CheckCall(tool, args, p.Rules) != nil {
		return
	}
	switch result, tried := p.Ahead(plan.CallHash(s.Tool, args)); {
	case !tried:
		p.reads = append(p.reads, Read{s.id, s.Tool, args})
	case result != nil:
		p.conclude(s, u, result)
	}
}

// Repeatable reports whether a step is a read or an llm step that may be made out of its
// turn, or again, with nobody asked and no wait.
func Repeatable(step plan.Step, tool plan.Tool) bool {
	waits := slices.Contains([]string{plan.ToolAgent, plan.ToolAskUser, plan.ToolWait}, step.Tool)
	return !tool.Writes() && !tool.Confirm && tool.Routine == nil && step.Poll == nil && !waits
}

func (p *projection) call(s site, u *unit) {
	c := Call{Place: len(p.calls), ID: s.id, Tool: s.Tool, From: s.from, Unsure: u.unsure, Repeat: s.Repeat}
	var holes []plan.Hole
	if s.StoredArgs != nil {
		c.Args = p.Stored(s.StoredArgs)
	} else {
		c.Args, holes = p.scopeOf(s, nil).Fill(s.Template())
	}
	if s.loop != nil {
		c.Item, c.Repeat = Brief(s.loop.item), c.Repeat || s.loop.step.Repeat
	}
	if s.node.Outbound && len(holes) == 0 && p.Found.Allow(c) {
		return
	}
	resolved := Resolved{ID: c.ID, Tool: p.Tools[c.Tool], Rules: p.Rules, Fields: s.fields, Args: c.Args, Repeat: c.Repeat, Writes: map[string]string{}}
	for _, name := range s.node.Inputs {
		resolved.Writes[name] = p.unit(s.resolve(name)).key
	}
	for _, field := range resolved.idFields() {
		if i := slices.IndexFunc(holes, func(h plan.Hole) bool { return slices.Equal(h.Path, field.Path) && errors.Is(h.Err, errUnknown) }); i >= 0 {
			holes, c.IDs = slices.Delete(holes, i, i+1), append(c.IDs, PendingID{field.Path, s.resolve(field.Reference[0])})
		}
	}
	for _, hole := range holes {
		c.unknown = append(c.unknown, hole.Path[:min(1, len(hole.Path))]...)
	}
	var fault error
	if i := slices.IndexFunc(holes, func(h plan.Hole) bool { return !errors.Is(h.Err, errUnknown) }); i >= 0 && !p.unboundVars {
		fault = holes[i].Err
	} else if len(holes)+len(c.IDs) == 0 {
		fault = plan.CheckCall(resolved.Tool, c.Args, p.Rules)
	}
	switch unlisted := s.loop != nil && s.loop.item == nil; {
	case p.Steps[s.id].Excepted:
		c.State, c.Reason, c.Skipped = Excepted, "the run has skipped it", true
	case u.excepted:
		c.State, c.Reason = Excepted, "it depends on a call that a person left out"
	case p.exceptions.Hold(c):
		c.State, u.skipped, u.excepted = Excepted, true, true
	case fault != nil:
		c.State, c.Reason = Refused, clip.To(fault.Error(), 500)
	case unlisted:
		c.State, c.Reason = Later, fmt.Sprintf("for each of `%s`, %d at most", clip.To(s.loop.step.ForEach, 200), s.loop.step.MaxItems)
		p.unseen += max(1, len(holes))
	case len(holes) > 0:
		c.State = Later
		p.unseen += len(holes)
	default:
		c.Key, c.Summary = resolved.Key(), clip.To(resolved.Tool.Summarize(c.Args), 300)
		if p.Covered != nil && p.Covered(c.Key) {
			c.State = Approved
		}
		if twin := p.writes[c.Key]; twin != "" && !c.Unsure {
			c.State, c.Key, c.Reason = Refused, "", "it is the same write as "+twin+", and its step does not set repeat: true"
		} else if s.node.Write && s.Tool != plan.ToolSubplan {
			if u.key = c.Key; !c.Unsure {
				p.writes[c.Key] = c.ID
			}
		}
	}
	p.calls = append(p.calls, c)
}

func (p *projection) loop(step plan.Step, node plan.Node, sources sources) {
	head, perItem := site{Step: step, node: node, id: step.ID}, ""
	if node.PerItem {
		head.When, perItem = "", step.When
	}
	u, list := &unit{}, json.RawMessage(nil)
	if started := p.Steps[step.ID]; started.Items != nil {
		list = started.Items()
	} else if u = p.turn(head, head.When); !u.skipped {
		list, _ = p.scopeOf(head, nil).Eval(step.ForEach) // One that is not known stays nil.
	}
	if p.units[step.ID] = u; u.skipped {
		return
	}
	var items []json.RawMessage
	listed := json.Unmarshal(list, &items) == nil && items != nil && len(items) <= step.MaxItems
	if !listed {
		items = []json.RawMessage{nil}
	}
	var body []site
	for j, inner := range step.Body() {
		body = append(body, sources.site(inner, node.Body[j], &step))
	}
	rows := make([]*iteration, len(items))
	for i, item := range items {
		rows[i] = &iteration{step: step, item: item, ids: map[string]string{}, unsure: u.unsure || !listed}
		for _, s := range body {
			rows[i].ids[s.ID] = memberID(step, i, s.ID, listed)
		}
		for _, s := range body {
			if s.loop, s.id = rows[i], rows[i].ids[s.ID]; p.toList(s.id) {
				p.step(s, perItem)
			}
		}
	}
	if done := p.Steps[step.ID]; done.Status == plan.Done {
		u.result = done.Result
	} else if listed && !u.unsure {
		u.result = p.collect(rows)
	}
}

func memberID(loop plan.Step, item int, name string, listed bool) string {
	id := loop.ID + "[?]"
	if listed {
		id = fmt.Sprintf("%s[%d]", loop.ID, item)
	}
	if loop.Tool == "" {
		id += "." + name
	}
	return id
}

// collect returns a loop's result as the run will gather it, or nil if that of any call is not known.
func (p *projection) collect(rows []*iteration) func() json.RawMessage {
	list := make([]any, len(rows))
	for i, row := range rows {
		cells := map[string]json.RawMessage{}
		for name, id := range row.ids {
			switch u := p.unit(id); {
			case u.skipped:
			case u.result == nil:
				return nil
			case row.step.Tool != "":
				list[i] = u.result()
			case u.result() != nil:
				cells[name], list[i] = u.result(), cells
			}
		}
	}
	result, _ := json.Marshal(list) // Its values are JSON already.
	return known(result)
}

// Addresses are those that web searches have returned.
type Addresses map[string]bool

// Add takes the addresses of a search's result.
func (a Addresses) Add(result json.RawMessage) {
	var found struct{ Results []struct{ URL string } }
	_ = json.Unmarshal(result, &found) // Any other result has none.
	for _, hit := range found.Results {
		a[hit.URL] = true
	}
}

// Allow reports whether a call only fetches one of the addresses, and so needs no approval.
func (a Addresses) Allow(c Call) bool {
	var args map[string]any
	_ = json.Unmarshal(c.Args, &args)
	address, _ := args["url"].(string)
	return c.Tool == plan.ToolWebGet && address != "" && a[address]
}
