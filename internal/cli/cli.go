// Package cli is the entry point of planward's three programs. It builds the
// command tree, and hands each command its streams, config and connection. The
// commands are in the packages below command/.
//
// The embedded server is passed in, so that only one program links it.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/cli/localworker"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type program struct {
	// name is the program's, and source is the package that "go run" takes.
	name, source string
	commands     func(*command.Deps) *cobra.Command
	// openServer is nil in a program that only reaches a cluster.
	openServer connection.OpenServer
	clientOnly bool
}

// Planward runs the program that has every command, and returns its exit code.
func Planward(openServer connection.OpenServer) int {
	return program{name: "planward", source: ".", commands: allCommands, openServer: openServer}.main()
}

func Starter() int {
	return program{name: "starter", source: "./starter", commands: clientCommands, clientOnly: true}.main()
}

func Worker() int {
	return program{name: "worker", source: "./worker", commands: workerCommand}.main()
}

// main runs the program with the process's own streams and arguments.
func (p program) main() int {
	streams := console.New(os.Stdin, os.Stdout, os.Stderr)
	return p.run(interruptible(streams), streams, os.Args)
}

// run carries out a command line, whose first word is the program's path, and returns the exit code.
func (p program) run(ctx context.Context, streams *console.Console, args []string) int {
	d := p.deps(streams, args[0])
	root := p.root(d)
	root.SetArgs(args[1:])
	parsed := false
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if err := streams.StartLog(); err != nil {
			return err
		}
		parsed = true
		d.Conn.Queue.Given = root.PersistentFlags().Changed("task-queue")
		return d.Conn.Choose()
	}

	cmd, err := root.ExecuteContextC(ctx)
	code := exit.Report(ctx, streams, err)
	if code == exit.Error && !parsed {
		streams.Note("See '" + cmd.CommandPath() + " --help'.")
		code = exit.BadUsage
	}
	d.Cleanup.Run()
	streams.Settle()
	return code
}

func (p program) deps(streams *console.Console, path string) *command.Deps {
	d := &command.Deps{Console: streams, Project: project.New(), Cleanup: &process.Cleanup{}, ClientOnly: p.clientOnly}
	d.Hints = &hints.Builder{Name: p.name, Source: p.source, Path: path}
	d.Conn = connection.New(streams, d.Hints, d.Project, d.Cleanup, p.openServer)
	d.Worker = localworker.New(streams, d.Hints, d.Project, d.Conn, d.Cleanup)
	d.Plans = planfile.NewChecker(streams, d.Project, d.Worker)
	d.Launcher = follow.NewLauncher(streams, d.Hints, d.Project, d.Conn, d.Worker)
	return d
}

// root returns the program's command tree, with the global flags bound to d.
func (p program) root(d *command.Deps) *cobra.Command {
	root := p.commands(d)
	global := root.PersistentFlags()
	global.StringVar(&d.Project.ConfigFile, "config", "", "config `file` (default planward.yaml, if it exists)")
	global.StringVar(&d.Project.DataDir, "data-dir", "", "`folder` for runs and large values (default .planward beside the config)")
	global.StringVar(&d.Conn.Address, "address", "", "`host:port` of a Temporal cluster; TEMPORAL_* settings work too")
	global.StringVar(&d.Conn.Namespace, "namespace", "", "`name` of the cluster's namespace (default \"default\")")
	global.StringVar(&d.Conn.Queue.Name, "task-queue", workflows.TaskQueue, "`name` of the task queue")
	global.StringVar(&d.Console.LogLevel, "log-level", "", "log to stderr at this `level`: debug, info, warn or error")
	d.Hints.GlobalFlags = global
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, process.Version()
	root.SetOut(d.Console.Stdout())
	root.SetErr(d.Console)
	walk(root, func(c *cobra.Command) {
		if c.Args == nil && c.Runnable() {
			c.Args = positional
		}
	})
	addHelp(root, d.Hints, d.Console.ResultStyle().Width)
	walk(root, (&completer{d.Conn}).add)
	return root
}

// interruptible returns a context that the first signal ends. The second ends
// the process, which the runs survive as they do any crash.
func interruptible(streams *console.Console) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe must not end the process with a write in flight.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		cancel()
		// A closing terminal may send SIGHUP twice, which must not count as a second Ctrl-C.
		signal.Ignore(syscall.SIGHUP)
		<-signals
		streams.Settle()
		os.Exit(exit.Interrupted)
	}()
	return ctx
}
