package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// examples formats command lines for a command's help.
func (a *app) examples(lines ...string) string {
	prefix := "  " + a.name + " "
	return prefix + strings.Join(lines, "\n"+prefix)
}

// invocation is how the user can start this program again.
func (a *app) invocation() string {
	self := os.Args[0]
	if strings.Contains(self, "go-build") {
		return "go run " + a.source
	}
	if found, err := exec.LookPath(filepath.Base(self)); err == nil && found == self {
		self = filepath.Base(self)
	}
	return view.Quote(self)
}

// command returns a line to paste, with the global flags that lead to the same
// runs. The verb and flags are planward's own words; args are quoted.
func (a *app) command(verb string, args []string, flags ...string) string {
	for _, name := range []string{"config", "data-dir", "address", "namespace", "task-queue"} {
		if flag := a.root.PersistentFlags().Lookup(name); flag.Changed {
			flags = append(slices.Clip(flags), "--"+name, view.Quote(flag.Value.String()))
		}
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = view.Quote(arg)
	}
	head := []string{a.invocation(), verb}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return strings.Join(slices.Concat(head, flags, []string{"--"}, quoted), " ")
	}
	return strings.Join(slices.Concat(head, quoted, flags), " ")
}

// hint is a command about one run.
func (a *app) hint(purpose, verb, id string, flags ...string) view.Hint {
	return view.Hint{Purpose: purpose, Command: a.command(verb, []string{id}, flags...)}
}

func (a *app) gateHints(id string, gate *workflows.Gate, hasModel bool) []view.Hint {
	version := "--version " + strconv.Itoa(gate.Version)
	hints := []view.Hint{
		a.hint("approve", "approve", id, version),
		a.hint("edit", "edit", id, version),
	}
	if len(gate.NewSettings) > 0 {
		hints = append(hints, a.hint("keep the old settings", "resume", id))
		hints[len(hints)-1].Command += "  # with the config and environment that the run began with"
	}
	if hasModel {
		hints = append(hints, a.hint("ask for changes", "reject", id, version, "--feedback TEXT"))
	}
	return append(hints, a.hint("reject", "reject", id, version))
}

func (a *app) questionHints(id string, q workflows.Question) []view.Hint {
	answers := q.Options
	if len(answers) == 0 {
		answers = []string{"TEXT"}
	}
	hints := make([]view.Hint, len(answers))
	for i, answer := range answers {
		hints[i] = view.Hint{Purpose: "answer", Command: a.command("answer", []string{id, q.ID, answer})}
		if q.Kind == workflows.QuestionUnknownOutcome && answer == "done" {
			hints[i].Command += "  # add --result JSON if later steps use its result"
		}
	}
	return hints
}

// partialHints says what can be done about a run that ended partial.
func (f *follower) partialHints(ctx context.Context, status workflows.Status) []view.Hint {
	id := f.run.ID
	hints := []view.Hint{f.hint("look at it", "show", id)}
	if status.Version == 0 && status.Exhausted == "" {
		return []view.Hint{f.hint("see what the model replied", "show", id, "--attempts"), f.hint("plan again, perhaps with another model", "resume", id)}
	}
	if !f.ranItsCourse(ctx, status) {
		hints = append(hints, f.hint("go on, with any higher limits", "resume", id),
			f.hint("save its plan to edit", "show", id, "--plan -o FILE"), f.hint("go on with the edited plan", "resume", id, "--plan FILE"))
	}
	wrote := slices.ContainsFunc(status.Steps, func(step workflows.StepStatus) bool {
		return step.Effect == plan.Write && (step.Status == plan.Done || step.Status == plan.Unexpected)
	})
	if wrote && status.Changed != workflows.NothingChanged && !f.undoing && !f.runs.IsUndo(ctx, f.run) {
		hints = append(hints, f.hint("reverse its writes", "undo", id))
	}
	return hints
}

// ranItsCourse reports whether a resume would find nothing to do: no limit or
// step stopped the run, and each gap is a claim or one that its plan declares.
func (f *follower) ranItsCourse(ctx context.Context, status workflows.Status) bool {
	if len(status.Steps) == 0 || !slices.Contains(status.Gaps, status.Reason) {
		return false
	}
	if last := status.Steps[len(status.Steps)-1].Status; last != plan.Done && last != plan.Skipped {
		return false
	}
	past := &histories{app: f.app, read: map[string]*workflows.Snapshot{}}
	version, err := past.Version(ctx, f.run.ID, status.Version)
	return err == nil && !version.Plan.Open && !slices.ContainsFunc(status.Gaps, func(gap string) bool {
		return !strings.HasPrefix(gap, "claim ") && !slices.Contains(version.Gaps, gap)
	})
}
