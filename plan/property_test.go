package plan

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// awkwardText favours what YAML and templates give a meaning to.
func awkwardText() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"a", "b", "$", "${", "}", "{", "\n", "\n", " ", "\t", ": ", ":", " #", "- ", "'", `"`, `\`, "!", "<<", "007", "null", "~", "\u2028", "\ufeff", "---",
	}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
}

func anyJSON(depth int) *rapid.Generator[any] {
	options := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), awkwardText().AsAny(), rapid.Float64().AsAny(),
		rapid.Map(rapid.StringMatching(`-?[1-9][0-9]{0,60}`), func(digits string) any { return json.Number(digits) }),
	}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		options = append(options, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(awkwardText(), inner, 0, 3).AsAny())
	}
	return rapid.OneOf(options...)
}

func TestValuesSurviveTemplates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := must(json.Marshal(anyJSON(3).Draw(t, "value")))
		want := string(must(Canonical(data)))
		if again := string(must(Canonical(raw(want)))); again != want {
			t.Fatalf("Canonical turned %s into %s", want, again)
		}
		if got, err := (Scope{}).Expand(Literal(data)); string(got) != want {
			t.Fatalf("as a literal: got %s, %v; want %s", got, err, want)
		}
		if got, err := scopeOf("a", data).Expand(raw(`"${a}"`)); string(got) != want {
			t.Fatalf("as a result: got %s, %v; want %s", got, err, want)
		}
	})
}

func TestNumbersHaveOneSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "number")
		value, _ := new(big.Rat).SetString(text)
		if got, want := canonicalNumber(text), canonicalNumber(value.FloatString(130)); got != want {
			t.Fatalf("one value is both %s and %s", got, want)
		} else if kept, _ := new(big.Rat).SetString(got); kept.Cmp(value) != 0 {
			t.Fatalf("%s became %s", text, got)
		}
	})
}

func TestYAMLEscapesOnlyWhatCannotBeSeen(t *testing.T) {
	p := &Plan{Goal: "Thanks 😀", Answer: "pay\u202e 😀\ue000"}
	if got, want := string(must(p.YAML())), "goal: Thanks 😀\nsteps: []\nanswer: \"pay\\u202e 😀\\ue000\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPlansSurviveYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return awkwardText().Draw(t, "text") }
		value := func() json.RawMessage { return must(json.Marshal(anyJSON(2).Draw(t, "value"))) }
		step := Step{ID: text(), Title: text(), Tool: text(), When: text(), Needs: []string{text()}, Args: raw(fmt.Sprintf(`{"a":%s}`, value()))}
		loop := Step{ID: step.ID + "s", ForEach: text(), Steps: []Step{step}}
		p := &Plan{Goal: text(), Answer: text(), Vars: map[string]Var{text(): {text(), value()}, "r": {}}, Steps: []Step{step, loop}}
		for _, data := range [][]byte{must(p.YAML()), must(json.Marshal(p))} {
			if again, _, err := Parse(data, nil); err != nil || again.Digest() != p.Digest() || Diff(p, again) != nil {
				t.Fatalf("%s\nreads back with %v, %v", data, err, Diff(p, again))
			}
		}
	})
}

// Lint must find a cycle exactly when steps that follow the stated order get stuck.
func TestLintFindsEveryDeadlock(t *testing.T) {
	tools := testTools()
	rapid.Check(t, func(t *rapid.T) {
		p := &Plan{Steps: make([]Step, rapid.IntRange(1, 7).Draw(t, "steps"))}
		needs := make([]int, len(p.Steps))
		for i := range p.Steps {
			p.Steps[i] = Step{ID: fmt.Sprint("s", i), Tool: rapid.SampledFrom([]string{"look", "send"}).Draw(t, "tool"), Repeat: true, Independent: rapid.Bool().Draw(t, "independent")}
			if needs[i] = rapid.IntRange(0, len(p.Steps)-1).Draw(t, "needs"); needs[i] != i {
				p.Steps[i].Needs = []string{fmt.Sprint("s", needs[i])}
			}
		}
		inPlace := func(i int) bool { return p.Steps[i].Tool == "send" && !p.Steps[i].Independent }
		done := map[int]bool{}
		for range p.Steps {
			for i := range p.Steps {
				ready := needs[i] == i || done[needs[i]]
				for above := range i {
					ready = ready && (done[above] || !inPlace(i) && !inPlace(above))
				}
				if ready {
					done[i] = true
				}
			}
		}
		if findings := Lint(p, Context{Tools: tools}); (findings == nil) != (len(done) == len(p.Steps)) {
			t.Fatalf("%d of %d steps can run, and lint says: %v", len(done), len(p.Steps), findings)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(shorthands)
	f.Add(chainSource(3, "n"))
	f.Add(`{"steps":[{"id":"a","tool":"agent","for_each":"[1]","max_items":2,"args":{"tools":["look"],"schema":{"type":"object"},"task":"${item}"}}],"answer":"${a[0].text}"}`)
	c := Context{Tools: testTools(), Rules: testRules, Limits: defaultLimits, Price: &Price{Input: 1, Output: 1}}
	f.Fuzz(func(t *testing.T, text string) {
		p, source, err := Parse([]byte(text), c.Tools)
		if err != nil {
			return
		}
		for _, finding := range source.Locate(Lint(p, c)) {
			if finding.Message == "" {
				t.Fatalf("%+v says nothing", finding)
			}
		}
		if e := Measure(p, c); e.Greatest.ToolCalls > c.Limits.MaxToolCalls || e.Expected.ToolCalls > e.Greatest.ToolCalls {
			t.Fatalf("estimate %+v", e)
		}
		data, err := p.YAML()
		if err != nil {
			return // Writing a var in full can take it past the limit on nesting.
		}
		if again, _, err := Parse(data, c.Tools); err != nil || again.Digest() != p.Digest() {
			t.Fatalf("%s\ndoes not read back: %v", data, err)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"a ${order.total * 2} $${b}", `${{"}": r'\'}}`, "${order.lines.sortBy(l, -l.p)[?0].orValue(1)}",
		`${list.transformMap(k, v, "%d".format([v]).split(""))}`, "${math.greatest(order.huge, 1u) in [run.started_at]}",
	} {
		f.Add(seed)
	}
	scope := testScope()
	f.Fuzz(func(t *testing.T, text string) {
		template := appendString(nil, text)
		if got, err := scope.Expand(template); err == nil && !json.Valid(got) {
			t.Fatalf("gave %s", got)
		}
		if got, err := scope.Expand(Literal(template)); string(got) != string(template) {
			t.Fatalf("as a literal: %s, %v", got, err)
		}
	})
}
