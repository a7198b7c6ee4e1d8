package tally

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

// The first four are the worked examples of Newcombe (1998).
func TestWilson(t *testing.T) {
	for in, want := range map[[2]int][2]float64{
		{81, 263}: {0.2553, 0.3662}, {15, 148}: {0.0624, 0.1605}, {0, 20}: {0, 0.1611}, {1, 29}: {0.0061, 0.1718},
		{20, 20}: {0.8389, 1}, {0, 0}: {0, 1},
	} {
		if got := Wilson(in[0], in[1]); got != want {
			t.Errorf("%d of %d: got %v, want %v", in[0], in[1], got, want)
		}
	}
}

var results = []Result{
	{Case: "a", Class: "shop", Route: "small", Passed: true, Linted: true, FirstRepairs: 1, Repairs: 1, Usage: plan.Usage{Tokens: 10}},
	{Case: "b", Class: "other", Route: "small", FirstRepairs: 3, Repairs: 3, Usage: plan.Usage{Tokens: 20}},
	{Case: "a", Class: "shop", Route: "large", Linted: true, Replans: 2},
	{Case: "b", Class: "other", Route: "large", Passed: true, Linted: true},
}

func TestFiguresAreKeptApartByRouteAndClass(t *testing.T) {
	r := New([]Route{{Name: "small"}, {Name: "large"}}, results)
	counts := func(f Figures) [7]int {
		return [7]int{f.Cases, f.Passed, f.PassedUnrepaired, f.LintFirstTry, f.LintPassed, f.Replans, f.Tokens}
	}
	got := [][7]int{counts(r.Figures), counts(r.Routes[0].Figures), counts(r.Routes[1].Figures), counts(r.Routes[0].Classes[1].Figures)}
	if want := [][7]int{{4, 2, 1, 2, 3, 2, 30}, {2, 1, 0, 0, 1, 0, 30}, {2, 1, 1, 2, 2, 2, 0}, {1, 0, 0, 0, 0, 0, 20}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCompare(t *testing.T) {
	saved, err := json.Marshal(New([]Route{{Name: "small"}}, results[:2]))
	if err != nil {
		t.Fatal(err)
	}
	single, err := Parse(append([]byte("\ufeff"), saved...))
	if err != nil {
		t.Fatal(err)
	}
	now := append([]Result{{Case: "new", Route: "large"}}, results[2:]...)
	if got, want := Compare(single, now), (&Change{2, []Ref{{"a", "large"}}, []Ref{{"b", "large"}}, []Ref{{"new", "large"}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("against one route: got %+v, want %+v", got, want)
	}
	if got := Compare(New([]Route{{Name: "small"}, {Name: "large"}}, results), now); got.Compared != 2 || len(got.Regressions)+len(got.Fixed) > 0 {
		t.Errorf("against the same route: got %+v", got)
	}
	for text, want := range map[string]string{"": "empty", "[": "not the output", "{}": "no results", `{"version":2}`: "upgrade"} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
