package plan

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"
)

// An Estimate prices the steps still to come.
type Estimate struct {
	// Writes is the greatest number of writes.
	Writes   int   `json:"writes"`
	Least    Usage `json:"least"`
	Expected Usage `json:"expected"`
	Greatest Usage `json:"greatest"`
	// Priced is false when the model has no price, and the costs are then zero.
	Priced bool `json:"priced"`
}

// What the estimate assumes where a plan does not say.
const (
	bytesPerToken = 4
	// A prompt holds instructions and results beside what the plan shows.
	usualContext, largeContext = 600, 8000
	usualReply, largeReply     = 300, 4000
	// mostPlannerTokens is where the planner starts to shorten the plan and the tools.
	mostPlannerTokens = 24_000

	usualPolls      = 3
	usualAgentTurns = 3
	agentTurnCalls  = 4
	usualChildCalls = 5
	// usualItems is the length of a list that only the run's limits bound.
	usualItems = 10
	// reconcileReads are one read at once, and one when the write has had time to settle.
	reconcileReads = 2
	// plannerTries are a reply and two repairs.
	plannerTries  = 3
	modelCallTime = 2 * time.Minute
)

// Measure estimates the steps of p that are still to come.
func Measure(p *Plan, c Context) Estimate {
	s := newSurvey(p, c)
	need, left := s.need(), s.left()
	greatest := need.greatest.usage(c.Price)
	if need.unbounded && c.Limits != (Limits{}) {
		greatest = left
		if c.Price == nil {
			greatest.CostUSD = 0
		} else {
			highest := c.Price.Highest(left.Tokens)
			greatest.CostUSD = max(highest.Cost(left.Tokens, 0), highest.Cost(0, left.Tokens))
		}
	}
	if c.Price != nil && greatest.Tokens > left.Tokens {
		greatest.CostUSD *= float64(left.Tokens) / float64(greatest.Tokens)
	}
	greatest = greatest.atMost(left)
	return Estimate{
		Writes: roundUp(need.writes), Priced: c.Price != nil,
		Least: need.least.usage(c.Price), Expected: need.expected.usage(c.Price).atMost(greatest), Greatest: greatest,
	}
}

func (u Usage) atMost(v Usage) Usage {
	return Usage{min(u.ModelCalls, v.ModelCalls), min(u.ToolCalls, v.ToolCalls), min(u.Tokens, v.Tokens), min(u.CostUSD, v.CostUSD)}
}

// left returns what the limits leave.
func (c Context) left() Usage {
	left := Usage{math.MaxInt, math.MaxInt, math.MaxInt, math.Inf(1)}
	if c.Limits != (Limits{}) {
		left.ModelCalls = max(c.Limits.MaxModelCalls-c.Used.ModelCalls, 0)
		left.ToolCalls = max(c.Limits.MaxToolCalls-c.Used.ToolCalls, 0)
		left.Tokens = max(c.Limits.MaxTokens-c.Used.Tokens, 0)
	}
	if c.Limits.MaxCostUSD != nil {
		left.CostUSD = max(*c.Limits.MaxCostUSD-c.Used.CostUSD, 0)
	}
	return left
}

// A tally counts in floats, as polls times items times tokens can overflow an int.
type tally struct{ tools, models, input, output, seconds float64 }

func (t *tally) add(u tally, times float64) {
	t.tools += u.tools * times
	t.models += u.models * times
	t.input += u.input * times
	t.output += u.output * times
	t.seconds += u.seconds * times
}

func (t tally) usage(price *Price) Usage {
	u := Usage{ModelCalls: roundUp(t.models), ToolCalls: roundUp(t.tools), Tokens: roundUp(t.input + t.output)}
	if price != nil {
		u.CostUSD = price.Cost(roundUp(t.input), roundUp(t.output))
	}
	return u
}

func roundUp(n float64) int { return int(min(math.Ceil(n), math.MaxInt32)) }

// A need is what some steps take, before the limits cut it.
type need struct {
	least, expected, greatest tally
	writes                    float64
	// unbounded is true if steps that nobody has planned yet may take all that is left.
	unbounded bool
}

// modelCalls adds calls whose prompts are known to hold so many tokens.
func (n *need) modelCalls(tokens, least, expected, greatest float64) {
	// Half, since a least must hold for any tokenizer.
	n.least.add(tally{models: 1, input: tokens / 2, output: 1}, least)
	n.expected.add(tally{models: 1, input: tokens + usualContext, output: usualReply}, expected)
	n.greatest.add(tally{models: 1, input: tokens + largeContext, output: largeReply, seconds: modelCallTime.Seconds()}, greatest)
}

func (n *need) toolCalls(tool Tool, least, expected, greatest float64) {
	n.least.tools += least
	n.expected.tools += expected
	n.greatest.add(tally{tools: 1, seconds: cmp.Or(tool.Timeout, DefaultTimeout).Std().Seconds()}, greatest)
}

func (s *survey) need() need {
	var total need
	var reviews reviewCount
	reads := map[string]bool{}
	for i, step := range s.plan.Steps {
		if _, frozen := s.Ran[step.ID]; frozen {
			continue
		}
		body, nodes, sure, usual, most := []Step{step}, s.nodes[i:i+1], 1.0, 1.0, 1.0
		if step.ForEach != "" {
			body, nodes = step.Body(), s.nodes[i].Body
			most = float64(max(step.MaxItems, 0))
			sure, usual = min(float64(len(s.itemsOf(step))), most), most
			if step.MaxItems == s.Limits.MaxToolCalls {
				usual = max(sure, min(most, usualItems))
			}
		}
		for j, call := range body {
			if call.Computed() {
				continue
			}
			one, times := s.callNeed(call, nodes[j]), sure
			if !nodes[j].Write && !IsBuiltin(call.Tool) && !s.Tools[call.Tool].NoCache {
				// Equal reads may be made once.
				key := CallHash(call.Tool, call.Template()) + step.ForEach
				if reads[key] {
					times = 0
				} else if !slices.Contains(namesOf(expressionsIn(call.Template())...), nameItem) {
					times = min(times, 1)
				}
				reads[key] = true
			}
			if s.guards[call.ID] != "" {
				times = 0
			}
			total.least.add(one.least, times)
			total.expected.add(one.expected, usual)
			total.greatest.add(one.greatest, most)
			total.writes += one.writes * most
			total.unbounded = total.unbounded || one.unbounded
		}
		reviews.add(body, nodes, usual)
	}
	tokens := s.plannerTokens()
	switch s.Review {
	case ReviewNever:
	case ReviewEveryStep:
		total.modelCalls(tokens, 0, reviews.calls, reviews.calls)
	default:
		total.modelCalls(tokens, 0, reviews.beforeWrites, total.writes)
	}
	if _, model := s.Tools[ToolLLM]; (model || s.Review != ReviewNever) && reviews.calls > 0 {
		total.modelCalls(tokens, 0, 0, float64(s.Limits.MaxReplans*plannerTries))
	}
	if s.plan.Open {
		total.modelCalls(tokens, 0, 1, plannerTries)
		total.unbounded = true
	}
	return total
}

func (s *survey) callNeed(step Step, node Node) need {
	var n need
	if node.Write {
		n.writes = 1
	}
	tool := s.Tools[step.Tool]
	switch step.Tool {
	case ToolAskUser, ToolWait:
	case ToolLLM:
		n.modelCalls(float64(len(step.Args))/bytesPerToken, 1, 1, 1)
	case ToolAgent:
		turns := agentTurns(step)
		usual := min(turns, usualAgentTurns)
		n.modelCalls(float64(len(step.Args))/bytesPerToken, 1, usual, turns)
		n.toolCalls(Tool{}, 0, usual-1, turns*agentTurnCalls)
	case ToolSubplan:
		n.modelCalls(float64(len(step.Args))/bytesPerToken, 1, 2, float64(defaultLimits.MaxModelCalls))
		n.toolCalls(Tool{}, 0, usualChildCalls, float64(defaultLimits.MaxToolCalls))
		n.unbounded = true
	default:
		if routine := tool.Routine; routine != nil {
			n.expected, n.greatest = routineTally(routine.Expected), routineTally(routine.Greatest)
			break
		}
		calls := 1.0
		if step.Poll != nil && step.Poll.Every > 0 {
			calls += math.Ceil(float64(max(step.Poll.For, 0)) / float64(step.Poll.Every))
		}
		n.toolCalls(tool, 1, min(calls, usualPolls), calls)
		if tool.Reconcile != nil {
			n.toolCalls(s.Tools[tool.Reconcile.Tool], 0, 0, reconcileReads)
		}
	}
	for _, id := range node.Checks {
		// A name that is not at the top level is a sibling in a body: one call.
		read, calls := Step{}, 1
		if i, ok := s.index[id]; ok {
			if read = s.plan.Steps[i]; s.nodes[i].Write || IsBuiltin(read.Tool) {
				continue
			}
			if read.ForEach != "" {
				calls = min(max(read.MaxItems, 0), maxCalls) * len(read.Body())
			}
		}
		n.toolCalls(s.Tools[read.Tool], 0, 0, float64(calls))
	}
	return n
}

// routineTally takes a quarter of a routine's tokens to be output.
func routineTally(u Usage) tally {
	calls, tokens := float64(u.ModelCalls), float64(u.Tokens)
	return tally{tools: float64(u.ToolCalls), models: calls, input: tokens * 3 / 4, output: tokens / 4, seconds: calls * modelCallTime.Seconds()}
}

func agentTurns(step Step) float64 {
	var args struct {
		MaxTurns float64 `json:"max_turns"`
	}
	if json.Unmarshal(step.Args, &args) != nil {
		return maxAgentTurns
	}
	return min(max(cmp.Or(args.MaxTurns, DefaultAgentTurns), 1), maxAgentTurns)
}

// plannerTokens is the size of the plan and the tools in a prompt.
func (s *survey) plannerTokens() float64 {
	size := len(s.plan.Goal)
	for _, tool := range s.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Input) + len(tool.Output)
	}
	steps, _ := json.Marshal(s.plan.Steps)
	return min(float64(size+len(steps))/bytesPerToken, mostPlannerTokens)
}

// A reviewCount follows the steps in the order of the list.
type reviewCount struct {
	calls, beforeWrites float64
	// unseen is true if there is a result that calls for a review before the next write.
	unseen bool
}

func (r *reviewCount) add(body []Step, nodes []Node, items float64) {
	for _, step := range body {
		if !step.Computed() {
			r.calls += items
		}
	}
	// The first item follows other steps. Every later one follows an item.
	for _, times := range []float64{min(items, 1), max(items-1, 0)} {
		for i, step := range body {
			if nodes[i].Write && r.unseen {
				r.beforeWrites += times
			}
			if !step.Computed() {
				r.unseen = !nodes[i].Write || step.Expect == ""
			}
		}
	}
}
