package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/plan"
)

// An author writes plans: for a file, for the scripted planner, or for a person's edit.
type author struct {
	dice
	w     *world
	depth int
	vars  bool
	// above are the steps that a new one may use.
	above []plan.Step
}

func (w *world) author(d dice, r *run) *author {
	a := &author{dice: d, w: w}
	for ; r.parent != nil; r = r.parent {
		a.depth++
	}
	return a
}

func (a *author) first() *plan.Plan {
	p := &plan.Plan{}
	switch {
	case a.chance(2):
		p.Answer, p.Steps = "Nothing needs doing.", []plan.Step{}
		return p
	case a.w.sc.model && (a.chance(8) || a.w.sc.theme == "open"):
		p.Open = true
		for range a.between(1, 3) {
			p.Steps = append(p.Steps, a.add(a.read(false)))
		}
		return p
	}
	p.Steps = a.steps(a.between(3-min(1, a.depth), max(3, min(8-3*a.depth, a.w.sc.limits.MaxSteps-2))))
	p.Open = a.w.sc.model && a.chance(8)
	a.claim(p)
	if source := a.source(); source != "" && a.chance(15) {
		p.Answer = "It is ${" + source + ".tag}."
	}
	return p
}

// claim adds claims for some of the steps that can be evidence.
func (a *author) claim(p *plan.Plan) {
	for i, s := range p.Steps {
		if (writes(s) || s.Expect != "") && a.chance(30) {
			id := a.w.name("c")
			p.Claims, p.Steps[i].Supports = append(p.Claims, plan.Claim{ID: id, Text: "It holds that " + id}), []string{id}
		}
	}
}

func (a *author) steps(n int) []plan.Step {
	var steps []plan.Step
	for range n {
		steps = append(steps, a.add(a.step()))
	}
	return steps
}

func (a *author) add(s plan.Step) plan.Step {
	a.above = append(a.above, s)
	return s
}

func (a *author) step() plan.Step {
	kind := pick(a.dice, "read", "read", "read", "read", "write", "write", "write", "write", "write", "independent",
		"for_each", "for_each", "poll", "llm", "agent", "subplan", plan.ToolAskUser, plan.ToolWait)
	isLoop := func(kind string) bool { return kind == "for_each" || kind == "look and send" }
	switch {
	case a.w.sc.theme == "chain" && a.chance(60):
		kind = "chain"
	case a.w.sc.theme == "look and send" && a.source() != "" && a.chance(50):
		kind = "look and send"
	case len(a.above) == 0 && a.chance(60), isLoop(a.w.sc.theme) && a.source() == "":
		kind = "read"
	case a.w.sc.theme == "crowd" && a.chance(85):
		kind = pick(a.dice, "independent", "independent", "independent", "llm", pick(a.dice, "subplan", "subplan", "agent"))
		if a.depth > 0 {
			kind = "write"
		}
	case a.w.sc.theme != "" && a.w.sc.theme != "crowd" && a.w.sc.theme != "open" && a.chance(45-15*a.depth):
		kind = a.w.sc.theme
	}
	if !a.w.sc.model && (kind == "llm" || kind == "agent" || kind == "subplan") || isLoop(kind) && a.source() == "" {
		kind = "read"
	}
	s := a.of(kind, false)
	if source := a.source(); source != "" && s.When == "" && a.chance(15) {
		s.When = source + pick(a.dice, ".n > 0", ".n > 2", ".n > 3")
	}
	if len(a.above) > 0 && a.chance(15) {
		s.Needs = []string{pick(a.dice, a.above...).ID}
	}
	return s
}

func (a *author) of(kind string, inLoop bool) plan.Step {
	builtin := func(args object) plan.Step { return plan.Step{ID: a.w.name("s"), Tool: kind, Args: encode(args)} }
	switch kind {
	case "write", "independent":
		s := a.write(inLoop)
		s.Independent = kind == "independent" || a.w.sc.theme == "independent"
		return s
	case "twin":
		s := a.write(inLoop)
		s.Tool, s.Args, s.Repeat, s.Independent = "pay", encode(object{"ref": "twin", "amount": 1}), true, a.chance(70)
		return s
	case "chain":
		return a.follower(inLoop)
	case "for_each":
		return a.loop()
	case "look and send":
		return a.lookAndSend()
	case "poll":
		s := a.read(inLoop)
		s.Expect, s.Poll = "result.n > 2", &plan.Poll{Every: plan.Duration(10 * time.Minute), For: plan.Duration(pick(a.dice, 10*time.Minute, time.Hour))}
		return s
	case plan.ToolLLM:
		if a.chance(50) {
			return builtin(object{"prompt": "Sum up " + a.text(inLoop)})
		}
		s := builtin(object{"prompt": "Count " + a.text(inLoop), "schema": object{"type": "object", "required": []string{"n", "tag", "big", "items"}, "properties": object{
			"n": object{"type": "integer"}, "big": object{"type": "integer"}, "tag": object{"type": "string"},
			"items": object{"type": "array", "items": object{"type": "string"}},
		}}})
		if a.chance(30) {
			s.Expect = a.condition("result")
		}
		return s
	case plan.ToolAgent:
		return builtin(object{"task": "Look into " + a.text(inLoop), "tools": []string{"look", "peek"}, "max_turns": a.between(1, 4)})
	case plan.ToolSubplan:
		s := builtin(object{"goal": "See to " + a.w.name("part") + a.text(inLoop)})
		s.Independent = a.chance(50) || a.w.sc.theme == "crowd"
		return s
	case plan.ToolAskUser:
		if a.chance(50) {
			return builtin(object{"question": "Which one?", "options": []string{"left", "right"}})
		}
		return builtin(object{"question": "What about " + a.text(inLoop) + "?"})
	case plan.ToolWait:
		return builtin(object{"duration": pick(a.dice, "5s", "10m", "72h")})
	}
	return a.read(inLoop)
}

func (a *author) read(inLoop bool) plan.Step {
	s := plan.Step{ID: a.w.name("s"), Tool: pick(a.dice, "look", "look", "look", "look", "look", "look", "peek", "peek", "audit")}
	s.Args = encode(object{"key": fmt.Sprint("k", a.IntN(3)) + a.text(inLoop)})
	if a.chance(30) {
		s.Expect = a.condition("result")
	}
	return s
}

func (a *author) write(inLoop bool) plan.Step {
	s := plan.Step{ID: a.w.name("s"), Tool: pick(a.dice, append(writeTools[:5:5], "put", "pay", "pay", "mail", "wipe")...)}
	ref, amount := "r"+s.ID[1:]+a.text(inLoop), any(a.between(1, 400))
	source := a.source()
	switch {
	case source != "" && a.chance(10):
		// Two of these may turn out to be the same call.
		s.Tool, ref, amount = "pay", "${"+source+".tag}", 1
	case source != "" && (a.chance(20) || s.Tool == a.w.sc.ruled && a.chance(40)):
		amount = "${" + source + pick(a.dice, ".n}", ".big}", ".big}")
	case a.vars && a.chance(20):
		amount = "${vars.amount}"
	}
	s.Args, s.Repeat = encode(object{"ref": ref, "amount": amount}), a.chance(3)
	if a.chance(40) {
		s.Expect = a.condition("result")
	}
	if source := a.source(); source != "" && a.chance(30) {
		s.Require = source + pick(a.dice, ".n > 0", ".n > 1", ".n > 2")
	}
	// A file may ask for a write twice.
	if i := slices.IndexFunc(a.above, func(s plan.Step) bool { return isWrite(s.Tool) && s.ForEach == "" }); i >= 0 && !inLoop && a.chance(6) {
		s.Tool, s.Args, s.Repeat = a.above[i].Tool, a.above[i].Args, true
	}
	return s
}

// follower is a write that takes the id which the last write above it returns, and perhaps another value of that.
func (a *author) follower(inLoop bool) plan.Step {
	s := a.write(inLoop)
	for _, earlier := range slices.Backward(a.above) {
		if isWrite(earlier.Tool) && hasFacts(earlier) {
			amount := pick[any](a.dice, a.between(1, 400), a.between(1, 400), "${"+earlier.ID+".n}")
			s.Args = encode(object{"ref": "${" + earlier.ID + ".id}", "amount": amount})
			break
		}
	}
	return s
}

// lookAndSend is a loop in which each item's write has values from that item's read.
func (a *author) lookAndSend() plan.Step {
	s := plan.Step{ID: a.w.name("s"), ForEach: a.source() + ".items", MaxItems: 4}
	look := plan.Step{ID: a.w.name("s"), Tool: pick(a.dice, "look", "peek"), Args: encode(object{"key": "k-${item}"})}
	send := plan.Step{ID: a.w.name("s"), Tool: pick(a.dice, "put", "pay", "mail")}
	send.Args = encode(object{"ref": "r" + send.ID[1:] + "-${item}", "amount": "${" + look.ID + ".n}"})
	s.Steps = []plan.Step{look, send}
	if a.chance(30) {
		body := &author{dice: a.dice, w: a.w, above: s.Steps}
		s.Steps = append(s.Steps, body.follower(true))
	}
	return s
}

func (a *author) loop() plan.Step {
	over := a.source() + ".items"
	kind := func() string {
		kind := pick(a.dice, "read", "read", "read", "write", "write", "write", "write", "independent", "independent", "poll", "llm", "agent", "subplan", plan.ToolAskUser, plan.ToolWait)
		if !a.w.sc.model && (kind == "llm" || kind == "agent" || kind == "subplan") {
			return "write"
		}
		return kind
	}
	var s plan.Step
	if a.chance(55) {
		s = a.of(kind(), true)
	} else {
		outer := a.above
		a.above = slices.Clone(outer)
		s.ID = a.w.name("s")
		for range a.between(1, 3) {
			s.Steps = append(s.Steps, a.add(a.of(kind(), true)))
		}
		a.above = outer
	}
	s.ForEach, s.MaxItems = over, pick(a.dice, 3, 4, 4)
	if a.chance(15) {
		s.When = `item != "a0"`
	}
	return s
}

// hasFacts reports whether a step's result has the fields that facts gives.
func hasFacts(s plan.Step) bool {
	_, simulated := specs[s.Tool]
	return s.ForEach == "" && (simulated || s.Tool == plan.ToolLLM && strings.Contains(string(s.Args), "schema"))
}

func (a *author) source() string {
	sources := slices.DeleteFunc(slices.Clone(a.above), func(s plan.Step) bool { return !hasFacts(s) })
	if len(sources) == 0 {
		return ""
	}
	return pick(a.dice, sources...).ID
}

func (a *author) condition(name string) string {
	return fmt.Sprintf("%s.n > %d", name, pick(a.dice, 0, 0, 0, 1))
}

// text is the end of an argument, which may refer to the item and to a step.
func (a *author) text(inLoop bool) (text string) {
	if inLoop {
		text = "-${item}"
	}
	if len(a.above) == 0 || !a.chance(45) {
		return text
	}
	switch s := pick(a.dice, a.above...); {
	case s.ForEach != "", s.Tool == plan.ToolWait:
		return text
	case hasFacts(s):
		return text + "-${" + s.ID + ".tag}"
	case s.Tool == plan.ToolLLM, s.Tool == plan.ToolAgent:
		return text + "-${" + s.ID + ".text}"
	default:
		return text + "-${" + s.ID + ".answer}"
	}
}
