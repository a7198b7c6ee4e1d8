// Package tally adds the results of cases up into a report, and holds one report
// to an earlier one. The report's JSON is a stored format. It is pure.
package tally

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/planward/planward/internal/eval/score"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

// Version is that of the report's format.
const Version = 1

// A Result is one case on one route.
type Result struct {
	Case    string       `json:"case"`
	Class   string       `json:"class,omitempty"`
	Route   string       `json:"route"`
	Passed  bool         `json:"passed"`
	Misses  []score.Miss `json:"misses,omitempty"`
	Outcome string       `json:"outcome"`
	// Writes are those that the run made, in order.
	Writes       []suite.Call `json:"writes,omitempty"`
	ExpectsWrite bool         `json:"expects_write"`
	// FalselyCompleted says that the run ended completed although an expected write was not made.
	FalselyCompleted bool `json:"falsely_completed"`
	// Linted says that the first plan passed lint, after FirstRepairs repairs.
	Linted       bool `json:"linted"`
	FirstRepairs int  `json:"first_repairs"`
	// Repairs counts the replies that lint refused in the whole run.
	Repairs int `json:"repairs"`
	Replans int `json:"replans"`
	plan.Usage
	Seconds float64     `json:"seconds"`
	Match   score.Match `json:"match,omitzero"`
	Rubric  *Grade      `json:"rubric,omitempty"`
	Answer  string      `json:"answer,omitempty"`
	Plan    *plan.Plan  `json:"plan,omitempty"`
}

// A Grade is a model's opinion of whether a run meets a rubric.
type Grade struct {
	GradedBy string `json:"graded_by_model"`
	Passed   bool   `json:"passed"`
	Reason   string `json:"reason"`
}

// Figures sum up some results.
type Figures struct {
	Cases    int     `json:"cases"`
	Passed   int     `json:"passed"`
	Failed   int     `json:"failed"`
	PassRate float64 `json:"pass_rate"`
	// Interval is the 95% Wilson interval of PassRate.
	Interval [2]float64 `json:"interval"`
	// FalselyCompleted counts, of the cases that expect a write, those that ended completed without it.
	ExpectsWrite     int `json:"expects_write"`
	FalselyCompleted int `json:"falsely_completed"`
	// PassedUnrepaired counts the cases that passed with no reply refused. Any
	// other would have ended at that reply, had there been no repair.
	PassedUnrepaired int `json:"passed_without_repair"`
	LintFirstTry     int `json:"lint_first_try"`
	LintPassed       int `json:"lint_passed"`
	ModelGraded      int `json:"model_graded"`
	Replans          int `json:"replans"`
	plan.Usage
	Seconds float64     `json:"seconds"`
	Match   score.Match `json:"match,omitzero"`
}

// A Route is the figures of one model, or of the config's routing.
type Route struct {
	Name string `json:"route"`
	// Models are the providers' names of those that it may call.
	Models []string `json:"models"`
	// Priced is false if the cost leaves out a model with no price.
	Priced bool `json:"priced"`
	Figures
	Classes []Class `json:"classes"`
}

// A Class is the figures of the cases with one class.
type Class struct {
	Name string `json:"class"`
	Figures
}

// A Report is a whole evaluation. Its own figures count each case once for each route.
type Report struct {
	Version int `json:"version"`
	Figures
	// Lessons is how many the planner could draw on.
	Lessons  int      `json:"lessons"`
	Routes   []Route  `json:"routes"`
	Baseline *Change  `json:"baseline,omitempty"`
	Results  []Result `json:"results"`
}

// New adds up results. Of each route, it reads the name, the models and Priced.
func New(routes []Route, results []Result) *Report {
	r := &Report{Version: Version, Routes: slices.Clone(routes), Results: results}
	for _, result := range results {
		route := &r.Routes[slices.IndexFunc(r.Routes, func(route Route) bool { return route.Name == result.Route })]
		i := slices.IndexFunc(route.Classes, func(c Class) bool { return c.Name == result.Class })
		if i < 0 {
			i, route.Classes = len(route.Classes), append(route.Classes, Class{Name: result.Class})
		}
		r.add(result)
		route.add(result)
		route.Classes[i].add(result)
	}
	return r
}

func (f *Figures) add(r Result) {
	count := func(n *int, counts bool) {
		if counts {
			*n++
		}
	}
	f.Cases++
	count(&f.Passed, r.Passed)
	count(&f.Failed, !r.Passed)
	count(&f.ExpectsWrite, r.ExpectsWrite)
	count(&f.FalselyCompleted, r.FalselyCompleted)
	count(&f.PassedUnrepaired, r.Passed && r.Repairs == 0)
	count(&f.LintFirstTry, r.Linted && r.FirstRepairs == 0)
	count(&f.LintPassed, r.Linted)
	count(&f.ModelGraded, r.Rubric != nil)
	f.Replans, f.Usage, f.Seconds, f.Match = f.Replans+r.Replans, f.Plus(r.Usage), math.Round((f.Seconds+r.Seconds)*1000)/1000, f.Match.Plus(r.Match)
	f.PassRate, f.Interval = float64(f.Passed)/float64(f.Cases), Wilson(f.Passed, f.Cases)
}

// Wilson returns the 95% score interval of k successes in n trials.
func Wilson(k, n int) [2]float64 {
	if n == 0 {
		return [2]float64{0, 1}
	}
	const z = 1.959964
	hits, trials := float64(k), float64(n)
	middle, half := hits+z*z/2, z*math.Sqrt(hits*(trials-hits)/trials+z*z/4)
	bound := func(x float64) float64 { return math.Round(max(0, x)/(trials+z*z)*1e4) / 1e4 }
	return [2]float64{bound(middle - half), bound(middle + half)}
}

type Ref struct {
	Case  string `json:"case"`
	Route string `json:"route"`
}

// A Change is how a report stands to its baseline.
type Change struct {
	// Compared counts the results that both have.
	Compared    int   `json:"compared"`
	Regressions []Ref `json:"regressions"`
	Fixed       []Ref `json:"fixed"`
	// New are the results that the baseline lacks, as it does those of a case that was renamed.
	New []Ref `json:"new"`
}

// Parse reads a report that was saved as JSON, by any shell.
func Parse(data []byte) (*Report, error) {
	var r Report
	text, err := yamldoc.Text(data)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	switch {
	case len(data) == 0:
		return nil, errors.New("it is empty, as a file is when the same command's output is sent to it")
	case err != nil:
		return nil, fmt.Errorf("it is not the output of eval --json: %w", err)
	case r.Version > Version:
		return nil, fmt.Errorf("its version is %d, and this planward reads %d: upgrade it", r.Version, Version)
	case len(r.Results) == 0:
		return nil, errors.New("it holds no results: give a file that eval --json wrote")
	}
	return &r, nil
}

// Compare lists the cases whose verdict has changed. Routes are paired by name,
// but a baseline with a single route stands for every route, so that one model can
// be held to another.
func Compare(baseline *Report, results []Result) *Change {
	single := len(baseline.Routes) == 1
	key := func(r Result) Ref {
		if single {
			return Ref{Case: r.Case}
		}
		return Ref{r.Case, r.Route}
	}
	before := map[Ref]bool{}
	for _, r := range baseline.Results {
		before[key(r)] = r.Passed
	}
	change := &Change{Regressions: []Ref{}, Fixed: []Ref{}, New: []Ref{}}
	for _, r := range results {
		passed, found := before[key(r)]
		if !found {
			change.New = append(change.New, Ref{r.Case, r.Route})
			continue
		}
		if change.Compared++; passed && !r.Passed {
			change.Regressions = append(change.Regressions, Ref{r.Case, r.Route})
		} else if r.Passed && !passed {
			change.Fixed = append(change.Fixed, Ref{r.Case, r.Route})
		}
	}
	return change
}
