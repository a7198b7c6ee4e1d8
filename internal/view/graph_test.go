package view

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestMermaid(t *testing.T) {
	p := &plan.Plan{Steps: []plan.Step{
		{ID: "end", Tool: "list_bills", Title: "List the bills."},
		{ID: "rates", Tool: "get_rates"},
		{ID: "each", ForEach: "end.items", Steps: []plan.Step{
			{ID: "look", Tool: "get_bill"},
			{ID: "pay", Tool: "pay", Args: json.RawMessage(`{"id": "${look.id}"}`)},
		}},
	}}
	const want = `flowchart TD
  s1("end · list_bills · done<br/>“List the bills.”")
  s2("rates · get_rates · failed")
  subgraph s3["each · for each of end#46;items · WRITE"]
    s3_1("look · get_bill")
    s3_2{{"pay · pay · WRITE"}}
    s3_1 --> s3_2
  end
  s1 --> s3
  s2 -.-> s3
  classDef done
  class s1 done
  classDef failed
  class s2 failed
  classDef write
  class s3,s3_2 write
`
	got := Mermaid(p, []string{"pay"}, map[string]plan.Status{"end": plan.Done, "rates": plan.Failed})
	if got = regexp.MustCompile(`(classDef \w+) .*`).ReplaceAllString(got, "$1"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAGraphsLabelIsOnlyText(t *testing.T) {
	const markup = "\"]) click s1 call x() %%{init: 1}%% `**b**` _i_ <img src=x> #60; &lt; ﬂ°°60¶ß direction LR fa:fa-car $$x$$ www.x.example"
	entity := regexp.MustCompile(`#(\d+);`)
	for _, text := range []string{hostile, markup} {
		label := graphText(text)
		back := html.UnescapeString(entity.ReplaceAllString(label, "&#$1;"))
		if strings.ReplaceAll(back, "\u2060", "") != Text(text) || regexp.MustCompile(`\$\$|\\n|fa:fa|ﬂ°|¶ß`).MatchString(back) {
			t.Errorf("%q would show as %q", text, back)
		}
		if bare := entity.ReplaceAllString(label, "X"); strings.ContainsAny(bare, "\"[](){}<>`*%&#;:$ﬂ\n\x1b\u202e") || strings.Contains(bare, "direction ") || strings.Contains(bare, " _") {
			t.Errorf("live markup in %s", label)
		}
	}
}
