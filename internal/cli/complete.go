package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/cli/command/inspect"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// A completer completes a command by the words of its Use line and the names of
// its flags, so that a new command needs no completion of its own.
type completer struct{ conn *connection.Conn }

func (p *completer) add(c *cobra.Command) {
	if c.ValidArgsFunction == nil && c.ValidArgs == nil && c.Runnable() {
		c.ValidArgsFunction = p.argument
	}
	choose := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	var statuses []string
	for _, phase := range inspect.Phases {
		statuses = append(statuses, string(phase))
	}
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flags := map[string]cobra.CompletionFunc{
		"review": choose("before_writes", "every_step", "never"), "preset": choose("code"), "depth": choose("quick", "thorough"),
		"log-level": choose("debug", "info", "warn", "error"), "data-dir": folders, "dir": folders,
	}
	flags["status"], flags["step"] = choose(statuses...), p.step
	if c.Name() == "show" {
		flags["result"] = p.step
	}
	aRun := func(c *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return p.runID(c, typed), inOrder
	}
	flags["from"], flags["used-by"], flags["tool"], flags["models"] = aRun, aRun, choose(), choose()
	for name, complete := range flags {
		if c.Flags().Lookup(name) != nil || c.PersistentFlags().Lookup(name) != nil {
			_ = c.RegisterFlagCompletionFunc(name, complete) // a flag that has its own keeps it
		}
	}
}

const inOrder = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder

func (p *completer) argument(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	words := strings.Fields(c.Use)[1:]
	at := len(args)
	if last := len(words) - 1; last >= 0 && strings.Contains(words[last], "...") {
		at = min(at, last)
	}
	if at >= len(words) {
		return nil, inOrder
	}
	switch word := strings.Trim(words[at], "[]."); {
	case word == "RUN":
		return p.runID(c, typed), inOrder
	case word == "RUN|FILE":
		// With no run to offer, the shell offers files.
		return p.runID(c, typed), cobra.ShellCompDirectiveKeepOrder
	case c.Name() == "answer":
		return p.answer(c, args, typed), inOrder
	case slices.Contains([]string{"GOAL", "TASK", "QUESTION", "ID", "TEXT"}, word):
		return nil, inOrder
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// lookUp runs a lookup for completion, unless there is nothing to look in. A shell
// waits for it, so it gives up soon and says nothing of any failure.
func (p *completer) lookUp(c *cobra.Command, lookup func(context.Context)) {
	// Cobra parses the flags of a line to complete only after the server was first chosen.
	if p.conn.Choose() != nil || p.conn.Unused() {
		return
	}
	within := 3 * time.Second
	if p.conn.Embedded() {
		// The server may have to start first.
		within = 20 * time.Second
	}
	ctx, cancel := context.WithTimeout(c.Context(), within)
	defer cancel()
	if p.conn.Connect(ctx) == nil {
		lookup(ctx)
	}
}

// typable matches what is safe to hand to a shell's completion, some of which
// expand their words. Ids and options may be a model's or another client's.
var typable = regexp.MustCompile(`^[\pL\pN][\pL\pN _.,:/@+=%-]*$`)

type candidates struct {
	typed string
	list  []cobra.Completion
}

func (c *candidates) add(word, about string) {
	if strings.HasPrefix(word, c.typed) && typable.MatchString(word) && view.Text(word) == word {
		c.list = append(c.list, cobra.CompletionWithDesc(word, ansi.Truncate(view.Text(about), 70, "…")))
	}
}

// suits reports whether a command could do anything with a run.
func suits(command string, phase workflows.Phase) bool {
	switch command {
	case "approve", "reject", "edit":
		return phase == workflows.AwaitingApproval
	case "answer", "cancel":
		return !phase.Ended()
	case "undo", "research", "eval":
		return phase.Ended()
	case "resume":
		return phase != workflows.Completed
	}
	return true
}

func (p *completer) runID(c *cobra.Command, typed string) []cobra.Completion {
	// Those that are still going come first, and then the latest.
	const most = 300
	found := candidates{typed: typed}
	p.lookUp(c, func(ctx context.Context) {
		listed, _ := p.conn.Runs.List(ctx, nil, most)
		for _, e := range listed {
			if suits(c.Name(), e.Phase) {
				found.add(e.ID, strings.TrimSuffix(string(e.Phase)+": "+e.Goal, ": "))
			}
		}
	})
	return found.list
}

// status is empty if the run cannot be read.
func (p *completer) status(c *cobra.Command, args []string) (status workflows.Status) {
	if len(args) > 0 {
		p.lookUp(c, func(ctx context.Context) {
			status, _ = p.conn.Histories().Status(ctx, args[0])
		})
	}
	return status
}

func (p *completer) answer(c *cobra.Command, args []string, typed string) []cobra.Completion {
	found := candidates{typed: typed}
	for _, q := range p.status(c, args).Questions {
		if len(args) == 1 {
			found.add(q.ID, q.Text)
		} else if q.ID == args[1] {
			for _, option := range q.Options {
				found.add(option, "")
			}
		}
	}
	return found.list
}

func (p *completer) step(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	found := candidates{typed: typed}
	for _, step := range p.status(c, args).Steps {
		found.add(step.ID, strings.TrimSpace(step.Tool+" "+string(step.Status)))
	}
	return found.list, inOrder
}
