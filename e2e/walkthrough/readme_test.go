package walkthrough

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commands returns the lines of the sh blocks in one section of a page, as words.
func commands(t *testing.T, page, heading string) (lines [][]string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(t), page))
	must(t, err)
	_, section, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", page, heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			line, _, _ = strings.Cut(line, "  # ")
			words, err := shellquote.Split(line)
			must(t, err)
			if len(words) > 0 {
				lines = append(lines, words)
			}
		}
	}
	return lines
}

func TestREADME(t *testing.T) {
	t.Parallel()
	programs := map[string][]string{}
	var steps [][]string
	var evaluated string
	for _, words := range commands(t, "README.md", "Drive it from the Temporal CLI") {
		switch {
		case len(words) > 2 && words[0] == "go" && words[1] == "run":
			programs[words[2]] = words[3:]
		case len(words) > 2 && words[0] == "temporal" && words[1] == "workflow":
			steps = append(steps, words[1:])
		case len(words) == 2 && words[0] == "eval":
			evaluated = strings.Trim(words[1], "$()")
		default:
			t.Fatalf("this test does not know how to run the README's %q", words)
		}
	}
	launch := func(term *terminal, pkg string) {
		args, ok := programs[pkg]
		if !ok {
			term.t.Fatalf("the README does not say go run %s", pkg)
		}
		term.goRun(pkg, args...)
	}

	t.Run("planward serve", func(t *testing.T) {
		t.Parallel()
		term := newTerminal(t)
		launch(term, "./examples/shop")
		launch(term, ".")
		if output, exit := term.try(steps[0]...); exit == 0 || !strings.Contains(output, "planward env") {
			t.Errorf("without the variables, the first step left with code %d:\n%s", exit, output)
		}
		term.eval(evaluated)
		follow(term, steps)
	})
	t.Run("temporal server start-dev", func(t *testing.T) {
		t.Parallel()
		term := newTerminal(t)
		launch(term, "./examples/shop")
		term.startDev()
		launch(term, "./worker")
		follow(term, steps)
	})
}

// follow types the steps as a reader would, repeating a query until the run waits.
func follow(term *terminal, steps [][]string) {
	t := term.t
	approvals, result, history := 0, "", ""
	for _, args := range steps {
		switch args[1] {
		case "query":
			waiting := regexp.MustCompile(`"status":"awaiting_approval".*"version":2\b`)
			rig.Until(t, "the query to show "+waiting.String(), func() bool { return waiting.MatchString(term.temporal(args...)) })
			wantText(t, term.temporal(args...), `"summary":"Refund 39.99 USD on order 1042"`)
		case "signal":
			calls := term.seen("calls")
			if slices.Sort(calls); !slices.Equal(calls, []string{"check_stock", "get_order", "get_policy"}) {
				t.Fatalf("before approval %d, the shop had the calls %q", approvals+1, calls)
			}
			term.temporal(args...)
			approvals++
		case "show":
			history = term.temporal(args...)
		case "result":
			result = term.temporal(args...)
		default:
			term.temporal(args...)
		}
	}
	wantText(t, history, "WorkflowExecutionSignaled", "WorkflowExecutionCompleted")
	printed := regexp.MustCompile(`(?m)^ *Status +COMPLETED\n *Result +(\{.*\}) *$`).FindStringSubmatch(result)
	if printed == nil {
		t.Fatalf("the result is not that of a completed workflow:\n%s", result)
	}
	var s workflows.Status
	must(t, json.Unmarshal([]byte(printed[1]), &s))
	const want = "completed at version 2, after 2 model calls and 5 tool calls: " +
		"The kettle is out of stock for 21 days, so the customer was refunded 39.99 USD and told why."
	if got := fmt.Sprintf("%s at version %d, after %d model calls and %d tool calls: %s", s.Status, s.Version, s.Usage.ModelCalls, s.Usage.ToolCalls, s.Answer); got != want {
		t.Errorf("the run ended\n%s\nwant\n%s", got, want)
	}
	if effects := term.seen("effects"); approvals != 1 || !slices.Equal(effects, []string{"issue_refund", "email_customer"}) {
		t.Errorf("after %d approvals, the shop had the effects %q", approvals, effects)
	}
}
