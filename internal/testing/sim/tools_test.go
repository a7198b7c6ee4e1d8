package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
)

const (
	toolTimeout   = 20 * time.Second
	settlesWithin = 2 * time.Minute
)

var (
	writeTools = []string{"put", "sync", "pay", "ship", "mail", "wipe"}
	specs      = func() map[string]plan.Tool {
		reconcile := func(name string, within time.Duration) *plan.Reconcile {
			args := object{"tool": name, "ref": "${args.ref}", "amount": "${args.amount}"}
			return &plan.Reconcile{Tool: "find", Args: encode(args), DoneIf: "result.found", SettlesWithin: plan.Duration(within)}
		}
		all := map[string]plan.Tool{
			"look":   {Effect: plan.Read},
			"peek":   {Effect: plan.Read, NoCache: true},
			"audit":  {Effect: plan.Read, Confirm: true},
			"find":   {Effect: plan.Read},
			"put":    {Effect: plan.Write, Idempotent: true, Undo: undoOf("put")},
			undoTool: {Effect: plan.Write},
			"sync":   {Effect: plan.Write, Idempotent: true, Reconcile: reconcile("sync", settlesWithin), Undo: undoOf("sync")},
			"pay":    {Effect: plan.Write, Reconcile: reconcile("pay", settlesWithin), Undo: undoOf("pay")},
			"ship":   {Effect: plan.Write, Reconcile: reconcile("ship", 0)},
			"mail":   {},
			"wipe":   {Effect: plan.Write, Confirm: true},
		}
		for name, spec := range all {
			spec.Name, spec.Timeout = name, plan.Duration(toolTimeout)
			all[name] = spec
		}
		return all
	}()
)

func isWrite(name string) bool { return name == undoTool || slices.Contains(writeTools, name) }

// An effect is a write that happened, as its tool knows it.
type effect struct {
	by              *attempt
	tool, args, key string
	result          json.RawMessage
	// shows is when a read can first see it.
	shows time.Time
	// disowned is true if the tool said that the write had failed.
	disowned bool
}

// A reading is a result that a read gave.
type reading struct {
	tool, args string
	result     json.RawMessage
	at         time.Time
}

type simTool struct {
	w    *world
	spec plan.Tool
}

func (w *world) tools() []activities.Tool {
	var tools []activities.Tool
	for _, spec := range specs {
		if spec.Name == w.sc.once {
			spec.Once = &plan.Once{Key: "args.ref"}
		}
		tools = append(tools, simTool{w, spec})
	}
	return tools
}

func (t simTool) Spec() plan.Tool { return t.spec }

func (t simTool) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	w, a := t.w, t.w.current
	if a.run.kind == rivalKind {
		w.rivalWrites(&effect{by: a, tool: t.spec.Name, args: canonical(args), key: a.tool.Key})
		return encode(object{}), nil
	}
	fault, rate := "", w.sc.readFaults
	if t.spec.Writes() {
		rate = w.sc.writeFaults
	}
	if a.hung() {
		fault = "hang"
	} else if a.dice.chance(rate) {
		fault = pick(a.dice, "refused", "failed", "busy", "busy", "cut", "cut", "cut", "cut", "cut")
	}
	if fault != "" {
		w.saw("fault", "tool "+fault)
	}
	var result json.RawMessage
	if made := len(w.effects); t.spec.Writes() && a.version != nil && !a.late {
		defer func() { w.checkShown(a, len(w.effects) > made) }()
	}
	switch {
	case fault == "refused":
		return nil, activities.Refused(errors.New("not allowed"))
	case fault == "busy":
		return nil, activities.Busy(errors.New("too many requests"), pick(a.dice, 0, 0, 5*time.Second, 10*time.Minute, time.Hour))
	case !t.spec.Writes() && fault == "":
		result = t.read(a, canonical(args))
	case t.spec.Writes() && (fault == "" || a.dice.chance(55)):
		result = t.write(a, canonical(args), activities.IdempotencyKey(ctx), fault)
	}
	switch fault {
	case "":
		return result, nil
	case "failed":
		return nil, activities.Failed(errors.New("it went wrong"))
	case "hang":
		return nil, context.DeadlineExceeded
	}
	return nil, errors.New("the connection was cut")
}

// facts are the fields of a result that plans use.
func facts(d dice) object {
	items := []string{}
	for i := range pick(d, 0, 1, 2, 2, 2, 3, 3, 3, 3, 4) {
		items = append(items, pick(d, "a", "b", "c", "d", "e", "f")+fmt.Sprint(i%2))
	}
	return object{"n": pick(d, 0, 1, 2, 3, 3, 3, 3, 3, 3, 3), "tag": fmt.Sprint("t", d.IntN(3)), "big": pick(d, 50, 500, 501, 900), "items": items}
}

// lookUp gives what an equal read last gave, unless the world has drifted since: in one field, or in all.
func (w *world) lookUp(d dice, tool, args string) object {
	fresh := facts(d)
	for _, last := range slices.Backward(w.readings) {
		if last.tool != tool || last.args != args {
			continue
		}
		known := decode[object](last.result)
		if !d.chance(w.sc.drift) {
			return known
		}
		switch field := pick(d, "n", "tag", "big", "items", "order", "order", "order", "all", "all", "all"); field {
		case "all":
			return fresh
		case "order":
			slices.Reverse(known["items"].([]any))
		default:
			known[field] = fresh[field]
		}
		return known
	}
	return fresh
}

func (t simTool) read(a *attempt, args string) json.RawMessage {
	result := t.w.lookUp(a.dice, t.spec.Name, args)
	if t.spec.Name == "find" {
		sought := decode[object]([]byte(args))
		name := sought["tool"]
		delete(sought, "tool")
		i := slices.IndexFunc(t.w.effects, func(e *effect) bool {
			return e.tool == name && e.args == string(encode(sought)) && !e.shows.After(t.w.now)
		})
		if result["found"] = i >= 0; i >= 0 {
			result["id"] = decode[object](t.w.effects[i].result)["id"]
		}
	}
	t.w.readings = append(t.w.readings, reading{t.spec.Name, args, encode(result), t.w.now})
	return encode(result)
}

func (t simTool) write(a *attempt, args, key, fault string) json.RawMessage {
	w := t.w
	if i := slices.IndexFunc(w.effects, func(e *effect) bool { return e.key == key }); i >= 0 && t.spec.Idempotent {
		w.saw("write", "sent again under its key")
		return w.effects[i].result
	}
	result := facts(a.dice)
	result["id"] = w.name("id")
	e := &effect{by: a, tool: t.spec.Name, args: args, key: key, result: encode(result), shows: w.now, disowned: fault == "failed"}
	if fault != "" {
		w.saw("fault", "effect, then an error")
	}
	if (fault == "hang" || fault == "cut" || a.lost) && a.dice.chance(50) {
		e.shows = w.now.Add(a.dice.span(0, settlesWithin))
		w.saw("fault", "late effect")
	}
	w.tell("EFFECT %s %s, which shows in %s", e.tool, e.args, e.shows.Sub(w.now))
	w.checkEffect(e)
	w.effects = append(w.effects, e)
	return e.result
}
