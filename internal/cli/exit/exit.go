// Package exit defines the errors that commands return, and is the one place
// that turns an error into an exit code.
package exit

import (
	"context"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	Completed   = 0
	Error       = 1
	BadUsage    = 2
	Partial     = 3
	Unreachable = 4
	Waiting     = 5
	Stopped     = 6
	Interrupted = 130
)

// A UsageError is a fault in what the user gave.
type UsageError struct{ error }

func Usage(err error) error { return UsageError{err} }

func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// A Code is the error of a command that has shown its result, and only has to exit with that code.
type Code int

func (c Code) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// A FileError is what is wrong with a plan file.
type FileError struct {
	File     string
	Findings plan.Findings
}

func (e FileError) Error() string { return e.File + ": " + e.Findings.Error() }

// Report says what went wrong, unless that has been shown, and returns the exit code.
func Report(ctx context.Context, c *console.Console, err error) int {
	c.Settle()
	if err == nil {
		return Completed
	}
	if code, ok := errors.AsType[Code](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		return Interrupted
	}
	if bad, ok := errors.AsType[FileError](err); ok {
		c.Print(c.Style().Findings(bad.File, bad.Findings))
		return BadUsage
	}
	c.Print(c.Style().Problem(err.Error()))
	if Is[UsageError](err) || Is[*config.Error](err) || Is[*runs.Refusal](err) || Is[*backup.Refusal](err) || Is[plan.Findings](err) {
		return BadUsage
	}
	return Error
}

// Is reports whether err is, or wraps, an error of type E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Outcome returns the code for how a run ended, or for a run that waits.
func Outcome(phase workflows.Phase) Code {
	switch phase {
	case workflows.Completed:
		return Completed
	case workflows.Partial:
		return Partial
	case workflows.Unreachable, workflows.Declined:
		return Unreachable
	case workflows.Rejected, workflows.Expired, workflows.Canceled:
		return Stopped
	}
	if phase.Ended() {
		return Error
	}
	return Waiting
}
