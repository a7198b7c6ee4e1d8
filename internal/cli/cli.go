// Package cli holds the commands of planward's three programs. Each command is
// an options struct that its flags fill and a method of app that does the work.
// The embedded server is passed in, so that only one program links it.
package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/temporal/scope"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

// app is one invocation: its global flags, and what it has opened so far.
type app struct {
	// name is the program's, and source is the package that "go run" takes.
	name, source string
	// openServer is nil in a program that only reaches a cluster.
	openServer OpenServer
	// clientOnly is true in a program that never opens the tools.
	clientOnly bool

	configFile, dataDir, address, namespace, queue, logLevel string

	root    *cobra.Command
	console *console.Console
	log     *zap.Logger
	// cluster is nil when the embedded server is in use.
	cluster *client.Options
	server  Server
	runs    *runs.Client
	// scope holds the runs that this command's worker makes calls for.
	scope scope.Scope
	observing
	sealing
	// page is the address at which this process serves the review page, if it does.
	page string
	// schedulesUntil is set by serve, worker and web, under which schedules start runs.
	schedulesUntil <-chan struct{}
	// began is set once the command line has been accepted.
	began bool
	// closers run in reverse when the command ends.
	closers []func()
}

// Planward runs the program that has every command, and returns its exit code.
func Planward(openServer OpenServer) int {
	a := &app{name: "planward", source: ".", openServer: openServer}
	root := a.clientCommands()
	addGroup(root, groupStart, a.demoCommand())
	addGroup(root, groupSetUp, a.initCommand(), a.doctorCommand(), a.toolsCommand(), a.evalCommand())
	addGroup(root, groupHost, a.serveCommand(), a.envCommand(), a.workerCommand(), a.backupCommand(), a.restoreCommand())
	root.Example = "  planward demo\n" + root.Example
	return a.execute(root)
}

// Starter runs the program that has only the client commands.
func Starter() int {
	a := &app{name: "starter", source: "./starter", clientOnly: true}
	return a.execute(a.clientCommands())
}

// Worker runs the program that is only a worker.
func Worker() int {
	a := &app{name: "worker", source: "./worker"}
	root := a.workerCommand()
	root.Example = "  worker --config planward.yaml --address localhost:7233"
	root.CompletionOptions.DisableDefaultCmd = true
	return a.execute(root)
}

const (
	groupStart  = "start"
	groupDecide = "decide"
	groupLook   = "look"
	groupSetUp  = "setup"
	groupHost   = "host"
)

func (a *app) clientCommands() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   a.name,
		Short: "Plan and apply for agents",
		Long: `Plan and apply for agents. A model turns a goal into a plan, code checks and
prices it, a person approves it, and a Temporal workflow carries it out.

Exit codes: 0 completed, 1 error, 2 bad usage, config or plan, 3 partial,
4 unreachable or declined, 5 waiting for a person, 6 rejected, expired or canceled,
130 interrupted.`,
		Example: a.examples(`run "Replace the broken kettle from order 1042."`, "list"),
	}
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Start a run:"},
		&cobra.Group{ID: groupDecide, Title: "Steer a run:"},
		&cobra.Group{ID: groupLook, Title: "Look, and change nothing:"},
		&cobra.Group{ID: groupSetUp, Title: "Set up and tune:"},
		&cobra.Group{ID: groupHost, Title: "Serve and maintain:"},
	)
	addGroup(root, groupStart, a.runCommand(), a.planCommand(), a.applyCommand(), a.scheduleCommand(),
		a.researchCommand(), a.codeCommand())
	addGroup(root, groupDecide, a.approveCommand(), a.rejectCommand(), a.editCommand(), a.answerCommand(),
		a.resumeCommand(), a.cancelCommand(), a.undoCommand())
	addGroup(root, groupLook, a.listCommand(), a.showCommand(), a.auditCommand(), a.lintCommand(), a.statsCommand())
	addGroup(root, groupSetUp, a.lessonsCommand(), a.pricesCommand())
	addGroup(root, groupHost, a.webCommand(), a.mcpCommand(), a.codecCommand(), a.keysCommand(), a.pruneCommand())
	return root
}

func addGroup(root *cobra.Command, group string, commands ...*cobra.Command) {
	for _, command := range commands {
		command.GroupID = group
		root.AddCommand(command)
	}
}

func (a *app) execute(root *cobra.Command) int {
	a.root, a.console = root, console.New(os.Stdin, os.Stdout, os.Stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "config `file` (default planward.yaml, if it exists)")
	flags.StringVar(&a.dataDir, "data-dir", "", "`folder` for runs and large values (default .planward beside the config)")
	flags.StringVar(&a.address, "address", "", "`host:port` of a Temporal cluster; TEMPORAL_* settings work too")
	flags.StringVar(&a.namespace, "namespace", "", "`name` of the cluster's namespace (default \"default\")")
	flags.StringVar(&a.queue, "task-queue", workflows.TaskQueue, "`name` of the task queue")
	flags.StringVar(&a.logLevel, "log-level", "", "log to stderr at this `level`: debug, info, warn or error")
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return a.begin() }

	a.addCompletion(root)

	ctx := a.interruptible()
	command, err := root.ExecuteContextC(ctx)
	code := a.exit(ctx, command, err)
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
	a.console.Settle()
	return code
}

func (a *app) begin() (err error) {
	if a.log, err = logging.New(a.console, a.logLevel); err != nil {
		return err
	}
	// Temporal Web writes remarks to Go's standard logger.
	if _, err := zap.RedirectStdLogAt(a.log, zap.DebugLevel); err != nil {
		return err
	}
	a.began = true
	if a.queue == "" {
		return usagef("--task-queue is empty: leave it out to use %q", workflows.TaskQueue)
	}
	err = a.chooseCluster()
	a.chooseQueue()
	return err
}

func (a *app) onClose(closer func()) { a.closers = append(a.closers, closer) }

// interruptible returns a context that the first signal ends. The second ends
// the process, which the runs survive as they do any crash.
func (a *app) interruptible() context.Context {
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
		// A closing terminal may send SIGHUP twice, and nobody is there to insist.
		signal.Ignore(syscall.SIGHUP)
		<-signals
		a.console.Settle()
		os.Exit(exitInterrupted)
	}()
	return ctx
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
