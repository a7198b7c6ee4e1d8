package research

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// maxLine bounds a heading, a question or a sentence, in bytes.
const maxLine = 1000

// sectionArgs are the arguments of research_section. T is a reference in a plan,
// and the result that it names in a call.
type sectionArgs[T any] struct {
	Question string `json:"question"`
	Approach string `json:"approach,omitempty"`
	Earlier  T      `json:"earlier,omitzero"`
	LastTry  bool   `json:"last_try,omitempty"`
}

// reportArgs are the arguments of write_report, with R and N as T above.
type reportArgs[R, N any] struct {
	Title    string        `json:"title"`
	Question string        `json:"question"`
	Sections []entry[R, N] `json:"sections"`
	Gaps     []string      `json:"gaps,omitempty"`
}

// An entry is a section of the outline. With neither Research nor Notes, it is
// written from the findings of the others.
type entry[R, N any] struct {
	Heading  string `json:"heading"`
	Question string `json:"question,omitempty"`
	Research R      `json:"research,omitzero"`
	Notes    N      `json:"notes,omitzero"`
}

type plannedReport = reportArgs[string, string]

// literal keeps text from being read as an expression, and plain undoes that.
func literal(text string) string {
	return strings.ReplaceAll(evidence.Line(text, maxLine), "${", "$${")
}

func plain(text string) string { return strings.ReplaceAll(text, "$${", "${") }

func reference(id string) string { return "${" + id + "}" }

// argsOf reads as much of a step's arguments as has the shape of T.
func argsOf[T any](step plan.Step) (args T) {
	_ = json.Unmarshal(step.Args, &args)
	return args
}

func stepsOf(steps []plan.Step, tool string) []plan.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool { return s.Tool != tool })
}

var idWord = regexp.MustCompile(`^[a-z0-9]{1,16}$`)

// sectionID makes an id such as "s1_memory_loss".
func sectionID(n int, heading string) string {
	words := slices.DeleteFunc(evidence.Keywords(heading), func(word string) bool { return !idWord.MatchString(word) })
	return strings.Join(append([]string{fmt.Sprint("s", n)}, first(words, 2)...), "_")
}

// freeID returns id, lengthened until no step has it.
func freeID(id string, steps []plan.Step) string {
	for slices.ContainsFunc(steps, func(s plan.Step) bool { return s.ID == id }) {
		id += "_"
	}
	return id
}

// endWithReport adds the last step to a plan.
func endWithReport(p *plan.Plan, args plannedReport) {
	id := freeID("report", p.Steps)
	p.Steps = append(p.Steps, plan.Step{ID: id, Title: "Write the report and check its citations", Tool: ReportTool, Args: rawjson.MustEncode(args)})
	p.Answer, p.Open = reference(id+".markdown"), false
}
