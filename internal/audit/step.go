package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// A step is what the events show of a step, or of one call of a for_each step.
type step struct {
	id  string
	def *plan.Step
	// status is Done for any step with a result. Its expect is judged on demand,
	// unless the result is exempt.
	status plan.Status
	result func() (json.RawMessage, error)
	exempt bool
	// passed is true if it went wrong and a later version of the plan has moved on without it.
	passed bool
	// authored is true if its result holds or rests on what a model wrote.
	authored  bool
	confirmed *Approval
	args      wire.Value
	// needs are those of the rules that applied to its write.
	needs []plan.Need
	clearance

	// last is its latest attempt, failures the number that failed in a row, and
	// since the time of the first.
	last     *call
	failures int
	since    time.Time
	// A read that makes no call takes the result of an equal one. earlier is how
	// many of those had been sent when it was resolved.
	hash    string
	earlier int

	group *step
	item  int
	// A for_each step has items, or else unlisted says why not.
	items     []json.RawMessage
	unlisted  error
	members   map[string]*step
	collected json.RawMessage
	// whenHolds is true once a condition that is the same for all items has been found to hold.
	whenHolds bool
}

var memberPattern = regexp.MustCompile(`^([^\[]+)\[(0|[1-9]\d{0,8})\](?:\.(.+))?$`)

func (s *step) memberID(item int, name string) string {
	if s.def.Tool != "" {
		return fmt.Sprintf("%s[%d]", s.id, item)
	}
	return fmt.Sprintf("%s[%d].%s", s.id, item, name)
}

func (s *step) top() *step {
	if s.group != nil {
		return s.group
	}
	return s
}

// element returns the item that a call of a for_each step is for, or nil.
func (s *step) element() json.RawMessage {
	if s.group == nil || s.item >= len(s.group.items) {
		return nil
	}
	return s.group.items[s.item]
}

// step returns nil for an id that the current version does not have.
func (w *walker) step(id string) *step {
	if s := w.steps[id]; s != nil || w.current == nil {
		return s
	}
	if i, ok := w.current.index[id]; ok {
		w.steps[id] = &step{id: id, def: &w.current.Plan.Steps[i], unlisted: errors.New("its items were never listed"), members: map[string]*step{}}
		return w.steps[id]
	}
	match := memberPattern.FindStringSubmatch(id)
	if match == nil {
		return nil
	}
	group := w.step(match[1])
	if group == nil {
		return nil
	}
	if group.collected = nil; group.members[id] != nil {
		return group.members[id]
	}
	item, _ := strconv.Atoi(match[2])
	body := group.def.Body()
	for i := range body {
		if group.memberID(item, body[i].ID) == id {
			group.members[id] = &step{id: id, def: &body[i], group: group, item: item}
		}
	}
	return group.members[id]
}

// named returns the step that a name in the expressions of s means, or nil.
func (w *walker) named(s *step, name string) *step {
	if g := s.group; g != nil && slices.ContainsFunc(g.def.Steps, func(sibling plan.Step) bool { return sibling.ID == name }) {
		return g.members[g.memberID(s.item, name)]
	}
	return w.steps[name]
}

// scope is what the expressions of s see, with the given values beside.
func (w *walker) scope(s *step, given map[string]json.RawMessage) plan.Scope {
	var scope plan.Scope
	if w.choice == 0 {
		// The items of a loop may all use one large result, which must not be decoded for each.
		scope = w.decoded
	}
	scope.Vars, scope.StartedAt = w.current.Plan.Vars, w.startedAt
	scope.Lookup = func(name string) (json.RawMessage, error) {
		if item := s.element(); name == "item" && item != nil {
			return item, nil
		}
		if data, ok := given[name]; ok {
			return data, nil
		}
		return w.resultOf(w.named(s, name))
	}
	return scope
}

func (w *walker) resultOf(s *step) (json.RawMessage, error) {
	switch {
	case s == nil:
		return nil, nil
	case s.result != nil:
		return s.result()
	case s.def.ForEach != "" && s.unlisted == nil:
		return w.collect(s)
	case s.def.ForEach != "" && errors.Is(s.unlisted, errUnread):
		return nil, errUnread
	}
	if c := w.shared(s); c != nil {
		return c.result()
	}
	return nil, nil
}

// shared returns the equal read whose result a step took in place of a call of its own.
func (w *walker) shared(s *step) *call {
	if s.hash == "" || s.last != nil {
		return nil
	}
	succeeded := func(c *call) bool { return c.outcome() == tool.OK }
	equal := w.reads[s.hash]
	var before *call
	if s.earlier > 0 && succeeded(equal[s.earlier-1]) {
		before = equal[s.earlier-1]
	}
	if before == nil || w.choice > 0 {
		if i := slices.IndexFunc(equal[s.earlier:], succeeded); i >= 0 {
			return equal[s.earlier+i]
		}
	}
	return before
}

// withAnyChoice reports whether a check holds for one of the results that steps may have shared.
// A read has two: the events do not say if the equal one before it was still fresh, or it took the next.
func (w *walker) withAnyChoice(check func() bool) bool {
	defer func() { w.choice = 0 }()
	for w.choice = 0; w.choice < max(2, w.choices); w.choice++ {
		if check() {
			return true
		}
	}
	return false
}

func (w *walker) collect(group *step) (json.RawMessage, error) {
	if group.collected != nil && w.choice == 0 {
		return group.collected, nil
	}
	rows := make([]json.RawMessage, len(group.items))
	body := group.def.Body()
	for item := range rows {
		cells := map[string]json.RawMessage{}
		for _, inner := range body {
			data, err := w.resultOf(group.members[group.memberID(item, inner.ID)])
			switch {
			case err != nil:
				return nil, err
			case group.def.Tool != "":
				rows[item] = data
			case data != nil:
				cells[inner.ID] = data
			}
		}
		if len(cells) > 0 {
			rows[item], _ = json.Marshal(cells) // Its values were decoded from JSON.
		}
	}
	data, err := json.Marshal(rows)
	if w.choice == 0 {
		group.collected = data
	}
	return data, err
}

func (w *walker) finish(s *step, result wire.Value) {
	s.status, s.result, s.top().collected = plan.Done, w.lazily(w.here(), result), nil
}

func (w *walker) finishWith(s *step, result any) {
	data, _ := json.Marshal(result) // It holds only text.
	w.finish(s, wire.Inline(data))
}

// prepared notes that a step's arguments were resolved. A write's are resolved again after a person's
// exception and for its reconcile read and, in a run with no change sets, also as a preview.
func (w *walker) prepared(p wire.Prepared) {
	w.require(w.here(), p.Args)
	s := w.step(p.Step)
	if s == nil {
		return
	}
	write := w.setup.Tools[s.def.Tool].Writes()
	switch {
	case p.Skip != "":
		s.status = plan.Skipped
	case write && (s.last != nil || !s.args.IsZero()):
	case p.Fault != "":
		if !write || w.current.approval != nil || w.setup.ChangeSets {
			s.status = plan.Failed
		}
	case write && s.def.Tool != plan.ToolSubplan:
		if s.args = p.Args; !w.setup.ChangeSets {
			w.current.previews = append(w.current.previews, p.Hash)
		}
	default:
		s.args, s.last, s.since, s.result, s.status = p.Args, nil, time.Time{}, nil, ""
		s.authored = w.delegates(*s.def) || s.def.Tool != plan.ToolAskUser && w.restsOnModel(s)
		s.top().authored = s.top().authored || s.authored
		if s.def.Poll == nil {
			s.hash, s.earlier = p.Hash, len(w.reads[p.Hash])
		}
		if s.def.Tool == plan.ToolLLM {
			w.reuseReply(s)
		}
		if s.def.Tool == plan.ToolWait && p.Builtin != nil {
			w.finishWith(s, map[string]plan.Duration{"waited": p.Builtin.Duration})
			s.exempt = true
		}
	}
}

// computed works a step that makes no call out anew, in place of trusting the recorded value.
func (w *walker) computed(claim wire.Computed) {
	w.require(w.here(), claim.Result)
	s := w.step(claim.Step)
	switch {
	case s == nil || !s.def.Computed():
	case claim.Skip != "":
		s.status = plan.Skipped
	case claim.Fault != "":
		s.status = plan.Failed
	default:
		claimed, _ := w.load(w.here(), claim.Result)
		scope := w.scope(s, nil)
		lookUp := scope.Lookup
		// A step with no result here was skipped, and reads as null.
		scope.Lookup = func(name string) (json.RawMessage, error) {
			data, err := lookUp(name)
			if data == nil && err == nil {
				data = json.RawMessage("null")
			}
			return data, err
		}
		var result json.RawMessage
		var err error
		w.withAnyChoice(func() bool {
			result, err = scope.Expand(s.def.Formula())
			return err == nil && sameJSON(result, claimed)
		})
		w.finish(s, wire.Value{})
		s.result = func() (json.RawMessage, error) { return result, err }
		s.authored = w.restsOnModel(s)
		s.top().authored = s.top().authored || s.authored
	}
}

// restsOnModel reports whether a step's arguments hold what a model wrote.
func (w *walker) restsOnModel(s *step) bool {
	return w.current.delegates && slices.ContainsFunc(w.node(s.top().id, s.def.ID).Inputs, func(name string) bool {
		input := w.named(s, name)
		return input != nil && input.authored
	})
}

// listed evaluates a for_each step's list anew.
func (w *walker) listed(claim wire.Items) {
	s := w.step(claim.Step)
	switch {
	case s == nil || s.group != nil:
	case claim.Skip != "":
		s.status = plan.Skipped
	case claim.Fault != "":
		s.status = plan.Failed
	default:
		claimed, _ := w.load(w.here(), claim.List)
		var list json.RawMessage
		w.withAnyChoice(func() bool {
			list, s.unlisted = w.scope(s, nil).Eval(s.def.ForEach)
			return s.unlisted == nil && sameJSON(list, claimed)
		})
		if s.status, s.items = plan.Running, nil; s.unlisted == nil {
			s.unlisted = json.Unmarshal(list, &s.items)
		}
		if len(s.items) > s.def.MaxItems {
			s.unlisted = fmt.Errorf("it has %d items, and max_items is %d", len(s.items), s.def.MaxItems)
		}
	}
}

// apply gives a step the answer to its question.
func (w *walker) apply(a *answer) {
	s := w.step(a.Step)
	switch {
	case s == nil:
	case a.Kind == askConfirm && a.Answer == "yes":
		s.confirmed = a.Approval
	case a.Kind == askConfirm:
		s.status, s.confirmed = plan.Failed, nil
	case a.Kind == askUser && s.def.Tool == plan.ToolAskUser:
		w.finishWith(s, map[string]string{"answer": a.Answer})
	case a.Kind == askOutcome:
		if need := a.unmet(s.needs); need != nil {
			w.unsupported(Directed, "needs", "the write of step %s needs %s, but those who answered for its outcome do not meet that", excerpt(s.id), excerpt(need.Describe()))
		}
		w.settleByAnswer(s, a)
	}
}
