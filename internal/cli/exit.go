package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

const (
	exitCompleted   = 0
	exitError       = 1
	exitUsage       = 2
	exitPartial     = 3
	exitUnreachable = 4
	exitWaiting     = 5
	exitStopped     = 6
	exitInterrupted = 130
)

// A usageError is a fault in what the user gave.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An outcome is how a run ended, or that it waits. It has been shown already.
type outcome workflows.Phase

func (o outcome) Error() string { return "the run is " + string(o) }

// A fileError is what is wrong with a plan file.
type fileError struct {
	file     string
	findings plan.Findings
}

func (e fileError) Error() string { return e.file + ": " + e.findings.Error() }

// exit says what went wrong, and is the one place that picks an exit code.
func (a *app) exit(ctx context.Context, command *cobra.Command, err error) int {
	a.console.Settle()
	style := a.console.Style()
	if err == nil {
		return exitCompleted
	}
	if ended, ok := errors.AsType[outcome](err); ok {
		return outcomeCode(workflows.Phase(ended))
	}
	if judged, ok := errors.AsType[verdict](err); ok {
		return judged.code()
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	if bad, ok := errors.AsType[fileError](err); ok {
		a.console.Print(style.Findings(bad.file, bad.findings))
		return exitUsage
	}
	a.console.Print(style.Problem(err.Error()))
	if !a.began {
		a.console.Note(fmt.Sprintf("See '%s --help'.", command.CommandPath()))
		return exitUsage
	}
	if is[usageError](err) || is[*config.Error](err) || is[*runs.Refusal](err) || is[plan.Findings](err) {
		return exitUsage
	}
	return exitError
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func outcomeCode(phase workflows.Phase) int {
	switch phase {
	case workflows.Completed:
		return exitCompleted
	case workflows.Partial:
		return exitPartial
	case workflows.Unreachable, workflows.Declined:
		return exitUnreachable
	case workflows.Rejected, workflows.Expired, workflows.Canceled:
		return exitStopped
	}
	if phase.Ended() {
		return exitError
	}
	return exitWaiting
}

// positional checks a command's arguments against the words of its Use line, in
// which [BRACKETS] mark those that may be left out.
func positional(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	for i, name := range names {
		if i >= len(args) && !strings.HasPrefix(name, "[") {
			return fmt.Errorf("%s is missing: the form is %s", name, strings.TrimSuffix(command.UseLine(), " [flags]"))
		}
		if i < len(args) && strings.TrimSpace(args[i]) == "" {
			return fmt.Errorf("%s is empty", strings.Trim(name, "[]"))
		}
	}
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q: the form is %s, with quotes around text that has spaces",
			args[len(names)], strings.TrimSuffix(command.UseLine(), " [flags]"))
	}
	return nil
}
