package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseSuite(t *testing.T, text string) suite.Suite {
	file, err := suite.Parse([]byte(rig.Dedent(text)))
	must(t, err)
	return file.Suite
}

func parseConfig(t *testing.T, more string) *config.Config {
	c, err := config.Parse([]byte(`
models:
  default: {base_url: "https://models.example.com/v1", name: small}
  big: {base_url: "https://models.example.com/v1", name: large}
`+more), t.TempDir())
	must(t, err)
	return c
}

func openJournal(t *testing.T, dir string, keys *seal.Keys) *Journal {
	j, err := OpenJournal(dir, keys)
	must(t, err)
	return j
}

// newEvaluation returns one whose config has a real write and a real webhook. The model
// charges the amount that a goal names, and refuses the goal "down".
func newEvaluation(t *testing.T, cases string) (*Evaluation, *rig.Rig) {
	r := rig.New(t, rig.Options{
		Tools: rig.Tools{"charge": rig.Write()}, Config: `notify: [{url: "TOOLS_URL/notify"}]`,
		Model: func(q scripted.Request) scripted.Reply {
			if q.Goal() == "down" {
				return scripted.Reply{Status: http.StatusUnauthorized, Content: "bad key"}
			}
			return rig.Plan(`steps: [{id: pause, tool: wait, args: {duration: 72h}}, {id: pay, tool: charge, args: {amount: ` + q.Goal() + `}}]`)
		},
	})
	e := &Evaluation{
		Suite: parseSuite(t, cases), Scratch: t.TempDir(), Journal: openJournal(t, filepath.Join(t.TempDir(), "journal"), nil), Log: zap.NewNop(),
		Started: func(string, string) {}, Finished: func(tally.Result, bool) {},
	}
	t.Cleanup(func() { must(t, e.Journal.Close(true)) })
	var err error
	e.Config, err = config.Load(r.ConfigFile())
	must(t, err)
	e.Routes, err = Routes(e.Config, nil)
	must(t, err)
	e.Tools, err = ListTools(t.Context(), e.Config, e.Scratch, e.Log)
	must(t, err)
	e.Runs, err = runs.Dial(t.Context(), client.Options{
		HostPort: r.Address, Logger: logging.SDK(nil), ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(r.Address)},
	}, testbed.Patience)
	must(t, err)
	t.Cleanup(e.Runs.Close)
	return e, r
}

func TestCasesAreJudgedWithNoRealCallAndNotRunTwice(t *testing.T) {
	e, r := newEvaluation(t, `
		cases:
		- &case {goal: "40", review: never, expect: {writes: [{tool: charge, args: {amount: 40}}]}, results: [{tool: charge, result: {}}]}
		- {<<: *case, goal: "400"}`)
	for range 2 {
		report, _, err := e.Run(t.Context())
		must(t, err)
		if right, wrong := report.Results[0], report.Results[1]; !right.Passed || wrong.Passed || !wrong.FalselyCompleted {
			t.Errorf("only the first case should pass: %s", rig.Show(report.Results))
		}
		r.WantRequests("", 2)
	}
	r.WantCalls("", 0)
}

func TestAModelThatRefusesIsAnErrorAndNoResult(t *testing.T) {
	e, _ := newEvaluation(t, `cases: [{goal: down, expect: {outcome: partial}}]`)
	if report, _, err := e.Run(t.Context()); report != nil || !strings.Contains(fmt.Sprint(err), "bad key") {
		t.Errorf("got %v, with the error %v", report, err)
	}
	if e.Journal.find(e.trial(e.Suite.Cases[0], e.Routes[0]).key(), new(record)) {
		t.Error("the journal holds a result, so the case would never be run again")
	}
}

func TestASavedResultIsOnlyForTheSameCaseConfigAndProgram(t *testing.T) {
	c := parseConfig(t, "")
	routes, err := Routes(c, []string{"default", "big"})
	must(t, err)
	instructed, seen := *c, map[string]string{}
	instructed.Instructions = "Be brief."
	pay := suite.Case{Goal: "Pay."}
	for change, trial := range map[string]*trial{
		"nothing":     (&Evaluation{Config: c}).trial(pay, routes[0]),
		"the goal":    (&Evaluation{Config: c}).trial(suite.Case{Goal: "Ship."}, routes[0]),
		"the model":   (&Evaluation{Config: c}).trial(pay, Route{Name: routes[0].Name, Models: routes[1].Models}),
		"the config":  (&Evaluation{Config: &instructed}).trial(pay, routes[0]),
		"the program": (&Evaluation{Config: c, Stamp: "new"}).trial(pay, routes[0]),
		"the tools":   (&Evaluation{Config: c, Tools: Tools{All: plan.Catalog{"pay": {}}}}).trial(pay, routes[0]),
	} {
		if other, ok := seen[trial.key()]; ok {
			t.Errorf("changing %s gives the same key as changing %s", change, other)
		}
		seen[trial.key()] = change
	}
}

func TestAJournalKeepsResultsUntilTheEvaluationHasFinished(t *testing.T) {
	var keys seal.Keys
	must(t, keys.Add(seal.Generate()))
	dir := filepath.Join(t.TempDir(), "journal")
	j := openJournal(t, dir, &keys)
	must(t, os.Mkdir(j.Scratch(), 0o700))
	must(t, j.keep("one", record{Result: tally.Result{Answer: "private"}}))
	if _, err := OpenJournal(dir, &keys); !errors.Is(err, ErrBusy) {
		t.Errorf("a second evaluation gets %v", err)
	}
	if _, err := os.Stat(j.Scratch()); err != nil {
		t.Errorf("the second evaluation deleted the first's files: %v", err)
	}
	if data, err := os.ReadFile(filepath.Join(dir, "one.json")); err != nil || strings.Contains(string(data), "private") {
		t.Errorf("the result is not encrypted (%v)", err)
	}
	must(t, j.Close(false))

	j = openJournal(t, dir, &keys)
	must(t, os.WriteFile(filepath.Join(dir, "cut.json"), []byte(`{"result": {`), 0o600))
	var got record
	if !j.find("one", &got) || got.Result.Answer != "private" || j.find("cut", new(record)) {
		t.Errorf("only the whole result should be found, and it is %+v", got)
	}
	must(t, j.Close(true))
	if _, err := os.Stat(dir); err == nil {
		t.Error("the results outlast a finished evaluation")
	}
}

func TestRoutes(t *testing.T) {
	const routed = "routing: {version: 1, escalate: [big]}"
	for _, c := range []struct{ config, names, want string }{
		{"", "", "default[small]"},
		{routed, "", "routing[large small]"},
		{routed, "big small routing", "big[large] small[small] routing[large small]"},
		{"", "big big", `--models names "big" twice`},
		{"", "routing", `--models names "routing", which is not under models in the config: use big, default, or add it there`},
	} {
		routes, err := Routes(parseConfig(t, c.config), strings.Fields(c.names))
		var got []string
		for _, route := range routes {
			got = append(got, fmt.Sprint(route.Name, route.describe().Models))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q with %q: got %q, want %s", c.names, c.config, got, c.want)
		}
	}
}

func TestSelect(t *testing.T) {
	cases := []suite.Case{{Name: "a", Class: "shop"}, {Name: "b", Class: "shop"}, {Name: "c"}}
	for words, want := range map[string]string{"": "abc", "shop": "ab", "c a": "ac", "a typo": ""} {
		selected, err := Select(cases, strings.Fields(words))
		var got string
		for _, c := range selected {
			got += c.Name
		}
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q (%v), want %q", words, got, err, want)
		}
	}
}

func TestGeneralize(t *testing.T) {
	result := func(args, reply string) suite.Result {
		r := suite.Result{Tool: "t", Result: json.RawMessage(reply)}
		must(t, json.Unmarshal([]byte(args), &r.Args))
		return r
	}
	const one, two = `{"id":1,"text":"sorry for the delay"}`, `{"id":1,"text":"your refund is on its way"}`
	for name, c := range map[string]struct{ calls, want []suite.Result }{
		"prose is dropped":          {[]suite.Result{result(one, "1")}, []suite.Result{result(`{"id":1}`, "1")}},
		"unless it tells two apart": {[]suite.Result{result(one, "1"), result(two, "2")}, []suite.Result{result(one, "1"), result(two, "2")}},
		"only the last result of a poll is given once": {
			[]suite.Result{result(`{}`, "1"), result(`{}`, "1"), result(`{}`, "2"), result(`{}`, "2")},
			[]suite.Result{result(`{}`, "1"), result(`{}`, "1"), result(`{}`, "2")},
		},
	} {
		if got, want := rig.Show(generalize(c.calls)), rig.Show(c.want); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestARunThatShowsNothingOfItsGoalIsNoCase(t *testing.T) {
	for _, phase := range []workflows.Phase{workflows.Running, workflows.Rejected, workflows.Canceled, runs.Terminated} {
		if _, err := FromRun(t.Context(), Past{Snapshot: &workflows.Snapshot{Status: workflows.Status{Status: phase}}}); !errors.Is(err, ErrNoCase) {
			t.Errorf("%s: got %v", phase, err)
		}
	}
}
