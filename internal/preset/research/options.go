package research

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/plan"
)

// Options are a run's options. A cap that is zero is that of the depth.
type Options struct {
	// Docs is a folder or a file on the worker, searched beside the config's sources.
	Docs       string `json:"docs,omitempty"`
	Depth      string `json:"depth,omitempty"`
	Reflective bool   `json:"reflective,omitempty"`

	// Sections counts those that are researched.
	Sections int `json:"sections,omitempty"`
	// Rounds is for each section, Queries for each round, and Results for each query.
	Rounds  int `json:"rounds,omitempty"`
	Queries int `json:"queries,omitempty"`
	Results int `json:"results,omitempty"`
	// SourceTokens and Findings are for each page, and Sentences for each section.
	SourceTokens int `json:"source_tokens,omitempty"`
	Findings     int `json:"findings,omitempty"`
	Sentences    int `json:"sentences,omitempty"`
	// MaxChars, if set, puts a bound on every string and list into the replies'
	// schemas. It keeps a small model from running on.
	MaxChars int `json:"max_chars,omitempty"`
}

var depths = map[string]Options{
	"quick":    {Sections: 3, Rounds: 2, Queries: 2, Results: 3, SourceTokens: 800, Findings: 3, Sentences: 8},
	"thorough": {Sections: 6, Rounds: 4, Queries: 3, Results: 4, SourceTokens: 2000, Findings: 5, Sentences: 15},
}

const (
	// lookSearches are made before the outline.
	lookSearches = 2
	// maxDrawn bounds the sections that are written from the others' findings.
	maxDrawn = 3
)

// Check reports an option that is out of range.
func (o Options) Check() error {
	_, err := o.withDefaults()
	return err
}

func (o Options) withDefaults() (Options, error) {
	depth, known := depths[cmp.Or(o.Depth, "quick")]
	if !known {
		return o, fmt.Errorf("depth is %q: use quick or thorough", evidence.Line(o.Depth, 100))
	}
	// Queries times results stays within the calls that a routine may make at once.
	for _, c := range []struct {
		name               string
		value              *int
		usual, least, most int
	}{
		{"sections", &o.Sections, depth.Sections, 1, 12},
		{"rounds", &o.Rounds, depth.Rounds, 1, 8},
		{"queries", &o.Queries, depth.Queries, 1, 6},
		{"results", &o.Results, depth.Results, 1, 10},
		{"source_tokens", &o.SourceTokens, depth.SourceTokens, 50, 20_000},
		{"findings", &o.Findings, depth.Findings, 1, 10},
		{"sentences", &o.Sentences, depth.Sentences, 1, 30},
		{"max_chars", &o.MaxChars, 0, 40, 1000},
	} {
		if *c.value == 0 {
			*c.value = c.usual
		} else if *c.value < c.least || *c.value > c.most {
			return o, fmt.Errorf("%s is %d, but must be from %d to %d", c.name, *c.value, c.least, c.most)
		}
	}
	return o, nil
}

func parseOptions(data json.RawMessage) (o Options, err error) {
	if len(data) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&o); err != nil {
			return o, fmt.Errorf("options: %w: the options are docs, depth, reflective, sections, rounds, queries, results, "+
				"source_tokens, findings, sentences and max_chars", err)
		}
	}
	return o.withDefaults()
}

// The usual size of a prompt's fixed text with its reply, and of a finding, in tokens.
const (
	callTokens    = 600
	findingTokens = 120
)

// sectionCost is the product of the caps. At its greatest, every search is sent
// twice, and a reply in each round needs repair. Each origin of evidence has a call of its own for its queries.
func (o Options) sectionCost(origins int) (expected, greatest plan.Usage) {
	pages := o.Queries * o.Results
	expected = plan.Usage{
		ToolCalls: o.Queries + pages, ModelCalls: pages + origins + 1,
		Tokens: pages*(o.SourceTokens+callTokens) + (origins+1)*callTokens + min(pages*o.Findings, maxFindings)*findingTokens,
	}
	return expected, plan.Usage{
		ToolCalls:  o.Rounds * (expected.ToolCalls + o.Queries),
		ModelCalls: o.Rounds*(expected.ModelCalls+1) + 1,
		Tokens:     o.Rounds * (2*expected.Tokens + o.Findings*findingTokens*pages),
	}
}

// reportCost counts, for each part, a draft and a grading, and at most a repair,
// a second grading and one repaired reply.
func (o Options) reportCost() (expected, greatest plan.Usage) {
	parts, pages := o.Sections+2, 0
	if o.Reflective {
		parts, pages = reflectiveStop+2, maxCalls
	}
	expected = plan.Usage{ToolCalls: pages / 8, ModelCalls: 2 * parts, Tokens: 2 * parts * (callTokens + 2*o.Sentences*findingTokens)}
	calls := 5 * (parts + maxDrawn)
	return expected, plan.Usage{ToolCalls: pages, ModelCalls: calls, Tokens: calls * (callTokens + (maxShown+o.Sentences)*findingTokens)}
}

// limits leaves every step room for its greatest cost. Parallel steps and the
// run itself each get an even share, and a last step gets half of what is left.
func (o Options) limits(origins int) plan.LimitSettings {
	_, branch := o.sectionCost(origins)
	_, last := o.reportCost()
	branches, steps, replans, explore := o.Sections, lookSearches+2*o.Sections+1, 2, lookSearches
	if o.Reflective {
		branch = plan.Usage{ToolCalls: 4 * agentTurns, ModelCalls: agentTurns + 4, Tokens: agentTurns * 8 * reflectiveTokens}
		branches, steps, replans, explore = reflectiveStop, reflectiveStop+1, 2*reflectiveStop, 0
	}
	all := plan.Usage{ToolCalls: lookSearches, ModelCalls: 20, Tokens: 100_000}.Plus(last).Plus(last)
	for range branches + 1 {
		all = all.Plus(branch)
	}
	return plan.LimitSettings{
		MaxToolCalls: &all.ToolCalls, MaxModelCalls: &all.ModelCalls, MaxTokens: &all.Tokens,
		MaxSteps: new(max(20, steps)), MaxReplans: &replans, Explore: &explore, MaxParallel: new(max(8, 3*o.Sections)),
		MaxTime: new(plan.Duration(time.Duration(branches+1) * 30 * time.Minute)),
	}
}
