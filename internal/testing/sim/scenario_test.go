package sim

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// maxAmount is the most that the rule allows, where there is one.
const maxAmount = 500

// A scenario is what a seed fixes before its run starts.
type scenario struct {
	when        string
	gateTimeout time.Duration
	auto, saved bool
	model       bool
	routed      bool
	review      plan.Review
	// ruled is the tool that has a rule, and once the one that has a once key, if any.
	ruled, once string
	policy      policy
	price       plan.Price
	limits      plan.Limits
	// lowered is true if the run asks for the limits, under a config that allows more.
	lowered bool

	// These are percentages. Most seeds leave some at zero, so that the others get far.
	readFaults, writeFaults, modelFaults, lies, hangs, crashes int
	fullHistory, slowLocals, noise                             int
	// drift is how often a read finds the world changed, rivals how often another run
	// gets to a write first, and choosy how often the person leaves a call out.
	drift, rivals, choosy int
	// greedy is a model that uses all the tokens that it may.
	greedy bool
	// theme is a kind of step that this seed's plans favour. A crowd is many
	// writes, children and model calls at once.
	theme        string
	lag, latency time.Duration
}

func newScenario(d dice) scenario {
	sc := scenario{
		when:        pick(d, "writes", "writes", "writes", "writes", "first", "first", "always"),
		gateTimeout: pick(d, 0, 0, 0, 0, 72*time.Hour, 72*time.Hour, 10*time.Minute),
		auto:        d.chance(35), saved: d.chance(35), routed: d.chance(15), lowered: d.chance(25), greedy: d.chance(30),
		review: pick(d, plan.ReviewBeforeWrites, plan.ReviewBeforeWrites, plan.ReviewEveryStep, plan.ReviewNever, plan.ReviewNever, plan.ReviewNever),
		ruled:  pick(d, "", "pay", "put", "mail"),
		once:   pick(d, "", "", "", "pay", "pay", "put"),
		price:  plan.Price{Input: pick(d, 0.15, 3), Output: pick(d, 0.6, 15)},

		readFaults: pick(d, 0, 0, 10, 30), writeFaults: pick(d, 0, 20, 40, 60),
		modelFaults: pick(d, 0, 0, 10, 30), lies: pick(d, 0, 0, 0, 15, 15, 15, 40, 40, 40, 40, 40, 100),
		hangs: pick(d, 0, 0, 8), crashes: pick(d, 0, 0, 10, 30),
		fullHistory: pick(d, 0, 0, 5, 30), slowLocals: pick(d, 0, 0, 20), noise: pick(d, 0, 20, 60),
		drift: pick(d, 10, 40, 40, 100), rivals: pick(d, 0, 0, 15, 40), choosy: pick(d, 0, 15, 50),
		theme: pick(d, "", "write", "write", "independent", "independent", "twin", "open", "crowd", "crowd", "for_each", "for_each", "for_each",
			"llm", "agent", "subplan", "subplan", "subplan", "look and send", "look and send", "look and send", "chain", "chain"),
		lag:     pick(d, 0, 20*time.Millisecond, time.Second),
		latency: pick(d, 100*time.Millisecond, 3*time.Second, 15*time.Second),
	}
	if sc.model = !sc.saved || d.chance(75); !sc.model {
		sc.review = plan.ReviewNever
	}
	tight := func(least, most, loose int) int {
		if d.chance(8) {
			return d.between(least, most)
		}
		return loose
	}
	sc.limits = plan.Limits{
		MaxReplans: pick(d, 0, 1, 2, 3, 3, 5, 5, 8), MaxSteps: tight(5, 10, 30), MaxToolCalls: tight(3, 10, 100),
		MaxModelCalls: tight(2, 8, 40), MaxTokens: tight(10_000, 50_000, 2_000_000), MaxParallel: pick(d, 1, 2, 3, 8, 8),
		MaxTime:  plan.Duration(time.Duration(tight(5, 60, 7200)) * time.Second),
		FreshFor: plan.Duration(pick(d, 0, time.Minute, time.Minute, time.Hour)), Explore: pick(d, 0, 2, 4),
	}
	switch sc.theme {
	case "open":
		sc.limits.MaxSteps, sc.limits.MaxReplans = d.between(4, 7), 8
	case "llm":
		// There is room for a few of the calls that start together.
		if d.chance(60) {
			sc.limits.MaxTokens, sc.limits.MaxParallel, sc.greedy = d.between(2500, 4500), 8, true
			if !sc.saved {
				sc.limits.MaxTokens += 7000
			}
		}
	case "look and send", "chain":
		// These take several gates and writes to play out, so less is in their way.
		sc.auto, sc.lies, sc.modelFaults, sc.readFaults, sc.writeFaults = d.chance(10), 0, 0, 0, pick(d, 0, 0, 20)
		sc.limits.FreshFor = plan.Duration(pick(d, 10*time.Second, time.Minute))
	case "crowd":
		sc.limits.MaxParallel, sc.review = 8, plan.ReviewNever
	}
	if d.chance(12) {
		sc.limits.MaxCostUSD = new(sc.price.Cost(d.between(8000, 60_000), 2000))
	}
	return sc
}

func (sc scenario) config(modelURL string) json.RawMessage {
	approval := object{"when": sc.when}
	if sc.gateTimeout > 0 {
		approval["timeout"] = sc.gateTimeout.String()
	}
	c := object{"approval": approval, "review": sc.review}
	if !sc.lowered {
		c["limits"] = sc.limits
	}
	if sc.ruled != "" {
		c["rules"] = []plan.Rule{{Tool: sc.ruled, Deny: "args.amount > 500", Message: "Large amounts go to finance."}}
	}
	sc.policy.addTo(c)
	endpoint := object{"base_url": modelURL, "name": scripted.Model, "price": sc.price, "max_output_tokens": 1500, "timeout": "1m"}
	switch {
	case !sc.model:
	case sc.routed:
		c["models"] = object{"default": endpoint, "spare": endpoint}
		c["routing"] = object{"version": 1, "escalate": []string{"spare"}, "fallback": []string{"spare"}}
	default:
		c["models"] = object{"default": endpoint}
	}
	return encode(c)
}

func (w *world) input() workflows.Input {
	in := workflows.Input{Goal: "Put the accounts in order.", AutoApprove: w.sc.auto, Review: w.sc.review}
	if w.sc.lowered {
		in.Limits = decode[plan.LimitSettings](encode(w.sc.limits))
	}
	if w.sc.saved {
		a := w.author(w.dice("saved plan"), w.root)
		a.vars = true
		p := a.first()
		p.Goal, p.Vars = in.Goal, map[string]plan.Var{"amount": {Default: encode(1)}}
		in.Goal, in.Plan, in.Vars = "", encode(p), map[string]json.RawMessage{"amount": encode(7)}
	}
	return in
}
