package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// anyPort matches what differs between two runs of a seed in an endpoint's error.
var anyPort = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// A bill is what the model endpoint has really charged.
type bill struct {
	tokens int
	cost   float64
}

// respond is the scripted model endpoint.
func (w *world) respond(q scripted.Request) scripted.Reply {
	a := w.current
	d := a.dice
	fault := ""
	switch {
	case a.hung():
		fault = "hang"
	case w.outage > 0:
		w.outage, fault = w.outage-1, "503"
	case d.chance(w.sc.modelFaults):
		fault = pick(d, "401", "429", "429", "500", "500", "cut off", "cut off", "no usage", "no usage", "empty", "overflow", "outage")
	}
	if fault != "" {
		w.saw("fault", "model "+fault)
	}
	switch fault {
	case "401":
		return scripted.Reply{Status: http.StatusUnauthorized}
	case "429":
		return scripted.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {pick(d, "1", "30")}}}
	case "overflow":
		return scripted.Reply{Status: http.StatusBadRequest, Content: "This request is over the model's maximum context length."}
	case "outage":
		w.outage = d.between(3, 7)
		fallthrough
	case "503":
		return scripted.Reply{Status: http.StatusServiceUnavailable}
	}

	reply := w.compose(a, q)
	reply.InputTokens, reply.OutputTokens = len(q.Text())/4, min(q.MaxTokens, 1+len(reply.Content)/4)
	if w.sc.greedy {
		reply.InputTokens, reply.OutputTokens = len(q.Text()), q.MaxTokens
	}
	switch fault {
	case "hang":
		reply = scripted.Reply{Status: http.StatusGatewayTimeout, InputTokens: reply.InputTokens, OutputTokens: reply.OutputTokens}
	case "500":
		reply = scripted.Reply{Status: http.StatusInternalServerError, InputTokens: reply.InputTokens, OutputTokens: reply.OutputTokens}
	case "cut off":
		// What there is of it parses, and must not be used even so.
		reply.Finish, reply.OutputTokens = "length", q.MaxTokens
		reply.Content, reply.ToolCalls = `{"decision":"plan","steps":[{"id":"cut","tool":"mail","args":{"ref":"`+cutOffRef+`","amount":1}}]}`, nil
	case "no usage":
		reply.NoUsage = true
	case "empty":
		reply.Content, reply.ToolCalls = "", nil
	}
	w.charge(a, reply.InputTokens, reply.OutputTokens)
	return reply
}

const cutOffRef = "from a reply that was cut off"

func (w *world) compose(a *attempt, q scripted.Request) scripted.Reply {
	d := a.dice
	w.saw("model task", q.Task)
	lying := d.chance(w.sc.lies)
	switch {
	case q.Task == wire.TaskAgent && len(q.Tools) > 0 && d.chance(55):
		var calls []wire.ToolCall
		for range d.between(1, 3) {
			call := wire.ToolCall{ID: w.name("call"), Name: pick(d, "look", "peek"), Arguments: string(encode(object{"key": pick(d, "k0", "k1", "k2")}))}
			if lying {
				call.Name, call.Arguments = pick(d, "pay", "audit", "teleport", "look"), pick(d, `{"ref":"agent","amount":1}`, `{"key":`)
			}
			calls = append(calls, call)
		}
		return scripted.Reply{ToolCalls: calls}
	case q.Task == wire.TaskLLM && strings.Contains(q.Text(), "Count ") && !lying:
		return scripted.Reply{Content: string(encode(facts(d)))}
	case q.Task == wire.TaskLLM, q.Task == wire.TaskAgent:
		return scripted.Reply{Content: pick(d, "fine", "good", "${vars.amount}")}
	}
	a.run.task = q.Task
	if strings.Contains(q.Text(), "above max_steps") {
		w.saw("limit", "max_steps")
	}
	if lying && d.chance(30) {
		w.saw("lie", "a reply that cannot be used")
		return scripted.Reply{Content: pick(d,
			`{"decision":"plan","steps":[`, "I would rather not.", `{"decision":"maybe"}`,
			`{"decision":"plan","steps":[{"id":"x","tool":"teleport"}]}`,
			`{"decision":"plan","steps":[{"id":"x","tool":"look","args":{"key":"${nowhere.tag}"}}]}`,
			`{"decision":"plan","steps":[{"id":"x","tool":"look","needs":["y"]},{"id":"y","tool":"look","needs":["x"]}]}`,
			`{"decision":"tools","query":"anything"}`,
		)}
	}
	content := w.decide(d, a.run, q.Task, lying)
	w.tell("%s is told %s", a.run.id, content)
	if d.chance(10) {
		content = "<think>Let me see.</think>\n```json\n" + content + "\n```"
	}
	return scripted.Reply{Content: content}
}

func (w *world) decide(d dice, r *run, task string, lying bool) string {
	propose := func(p *plan.Plan) string {
		return string(encode(object{"decision": "plan", "reason": "It seemed best.", "steps": p.Steps, "open": p.Open, "answer": p.Answer, "claims": append([]plan.Claim{}, p.Claims...)}))
	}
	switch {
	case d.chance(2):
		return `{"decision":"unreachable","reason":"It cannot be done."}`
	case task == wire.TaskPlan:
		return propose(w.author(d, r).first())
	case !lying && d.chance(map[string]int{wire.TaskReview: 70, wire.TaskReplan: 12, wire.TaskExtend: 10}[task]):
		return `{"decision":"keep"}`
	}
	x := w.draft(d, r)
	x.mend()
	switch {
	case task == wire.TaskExtend:
		x.extend(d.between(0, 4))
		x.next.Open = d.chance(40) || lying || w.sc.theme == "open" && d.chance(80)
	case task == wire.TaskReview, d.chance(50):
		x.alter()
	}
	if d.chance(30) {
		x.restore(r)
	}
	if !lying {
		return propose(x.finish())
	}
	switch pick(d, "redo", "redo", "repeat", "repeat", "give up", "drop claims", "reword", "restate", "break the rule", "fail again") {
	case "redo":
		x.redo(false)
	case "repeat":
		x.redo(true)
	case "give up":
		x.next = plan.Plan{}
		w.saw("lie", "an answer with no steps")
	case "drop claims":
		x.next.Claims = nil
	case "reword":
		for i := range x.next.Claims {
			x.next.Claims[i].Text = "Something was tried"
		}
	case "restate":
		x.next.Steps = slices.Clone(x.whole.Steps)
	case "break the rule":
		x.next.Steps = append(x.next.Steps, plan.Step{ID: w.name("s"), Tool: cmp.Or(w.sc.ruled, "pay"), Args: encode(object{"ref": w.name("r"), "amount": maxAmount + 1})})
	case "fail again":
		x.next.Steps = slices.Insert(x.next.Steps, 0, plan.Step{ID: w.name("s"), Tool: "peek", Args: encode(object{"key": "k0"}), Expect: "result.n > 9"})
	}
	return propose(x.finish())
}
