// Package command is what the families of commands below it have in common.
//
// A command is a constructor, an options struct and a run method. The struct
// embeds Deps, and the constructor binds the flags to its other fields. Unless it
// sets Args, the arguments are checked against its Use line.
package command

import (
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/cli/localworker"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
)

// Deps are the parts that a command may use. None opens anything before it is
// asked to, and none has seen the global flags until the command runs.
type Deps struct {
	Console  *console.Console
	Hints    *hints.Builder
	Project  *project.Project
	Conn     *connection.Conn
	Worker   *localworker.Worker
	Launcher *follow.Launcher
	Plans    *planfile.Checker
	Cleanup  *process.Cleanup
	// ClientOnly is true in a program that never opens the tools.
	ClientOnly bool
}
