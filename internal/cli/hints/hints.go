// Package hints writes the command lines that help and messages offer to paste.
package hints

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/pflag"
)

// A Builder writes command lines for one program.
type Builder struct {
	// Name is the program's, Source is the package that "go run" takes, and Path is how it was started.
	Name, Source, Path string
	GlobalFlags        *pflag.FlagSet
}

func (b *Builder) Examples(lines ...string) string {
	prefix := "  " + b.Name + " "
	return prefix + strings.Join(lines, "\n"+prefix)
}

// invocation is how the user can start this program again.
func (b *Builder) invocation() string {
	self := b.Path
	if strings.Contains(self, "go-build") {
		return "go run " + b.Source
	}
	if found, err := exec.LookPath(filepath.Base(self)); err == nil && found == self {
		self = filepath.Base(self)
	}
	return view.Quote(self)
}

// Command returns a line to paste, with the global flags that lead to the same
// runs. The verb and flags are planward's own words; args are quoted.
func (b *Builder) Command(verb string, args []string, flags ...string) string {
	for _, name := range []string{"config", "data-dir", "address", "namespace", "task-queue"} {
		if flag := b.GlobalFlags.Lookup(name); flag.Changed {
			flags = append(slices.Clip(flags), "--"+name, view.Quote(flag.Value.String()))
		}
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = view.Quote(arg)
	}
	head := []string{b.invocation(), verb}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return strings.Join(slices.Concat(head, flags, []string{"--"}, quoted), " ")
	}
	return strings.Join(slices.Concat(head, quoted, flags), " ")
}

// Hint is a command about one run.
func (b *Builder) Hint(purpose, verb, id string, flags ...string) view.Hint {
	return view.Hint{Purpose: purpose, Command: b.Command(verb, []string{id}, flags...)}
}

// Changes returns the command that lists every call of a run's change set.
func (b *Builder) Changes(id string) string { return b.Command("show", []string{id}, "--changes") }

// Gate returns the commands that settle the gate of a status.
func (b *Builder) Gate(status workflows.Status) []view.Hint {
	id, gate := status.ID, status.Gate
	version := "--version " + strconv.Itoa(gate.Version)
	hints := []view.Hint{b.Hint("approve", "approve", id, version)}
	if set := status.Changes; set != nil {
		if set.Count+set.Unseen > 0 {
			hints = append(hints, b.Hint("leave calls out", "approve", id, version, "--except ID"), view.Hint{Purpose: "list every call", Command: b.Changes(id)})
		}
		if set.States[changeset.Excepted] > 0 {
			hints = append(hints, b.Hint("add calls back", "approve", id, version, "--include ID"))
		}
	}
	hints = append(hints, b.Hint("edit", "edit", id, version))
	if len(gate.NewSettings) > 0 {
		hints = append(hints, b.Hint("keep the old settings", "resume", id))
		hints[len(hints)-1].Command += "  # with the config and environment that the run began with"
	}
	if status.Model != "" {
		hints = append(hints, b.Hint("ask for changes", "reject", id, version, "--feedback TEXT"))
	}
	return append(hints, b.Hint("reject", "reject", id, version))
}

func (b *Builder) Question(id string, q workflows.Question) []view.Hint {
	answers := q.Options
	if len(answers) == 0 {
		answers = []string{"TEXT"}
	}
	hints := make([]view.Hint, len(answers))
	for i, answer := range answers {
		hints[i] = view.Hint{Purpose: "answer", Command: b.Command("answer", []string{id, q.ID, answer})}
		if q.Kind == workflows.QuestionUnknownOutcome && answer == "done" {
			hints[i].Command += "  # add --result JSON if later steps use its result"
		}
	}
	return hints
}
