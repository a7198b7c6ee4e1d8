// Package mcpserver has the mcp command, with which an assistant proposes and follows runs.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/assistant"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/command/inspect"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type mcpOptions struct{ *command.Deps }

func NewMCP(d *command.Deps) *cobra.Command {
	o := &mcpOptions{Deps: d}
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an assistant propose and follow runs, over MCP",
		Long: `Serve planward over MCP on stdin and stdout, for an assistant to start. It can
propose a goal or a plan, and follow the run. It cannot approve, answer, edit,
resume or undo, nor set a limit: its results say what a person must do.

On the embedded server it runs a worker, which makes calls only for the runs that
it starts or waits for.`,
		Example: d.Hints.Examples("mcp --config /srv/support/planward.yaml", "mcp --address localhost:7233"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
}

func (o *mcpOptions) run(ctx context.Context) error {
	cfg, err := o.Project.Config()
	if err != nil {
		return err
	}
	if err := o.pinFlags(cfg); err != nil {
		return err
	}
	if o.Console.Interactive() {
		o.Console.Note("Waiting for an MCP client on stdin. Ctrl-C leaves.")
	}
	// Closing stdin is what stops the transport's read of it.
	stdin, ok := o.Console.Stdin().(io.ReadCloser)
	if !ok {
		stdin = io.NopCloser(o.Console.Stdin())
	}
	transport := &mcp.IOTransport{Reader: stdin, Writer: keepOpen{o.Console.Stdout()}}
	return assistant.Serve(ctx, &assistantHost{mcpOptions: o, life: ctx, config: cfg}, process.Version(), transport)
}

// pinFlags makes the commands that are offered work from any terminal, since the
// assistant chose this process's folder and environment.
func (o *mcpOptions) pinFlags(cfg *config.Config) error {
	pinned := map[string]string{"config": cfg.Path, "data-dir": o.Project.DataDir}
	if cfg.Path == "" && o.Conn.Embedded() {
		pinned["data-dir"] = o.Project.Folder()
	}
	for name, path := range pinned {
		if path == "" {
			delete(pinned, name)
		} else if abs, err := filepath.Abs(path); err == nil {
			pinned[name] = abs
		}
	}
	if !o.Conn.Embedded() {
		pinned["address"], pinned["namespace"] = o.Conn.Cluster.HostPort, o.Conn.Cluster.Namespace
	}
	for name, value := range pinned {
		if err := o.Hints.GlobalFlags.Set(name, value); err != nil {
			return err
		}
	}
	if abs, err := filepath.Abs(o.Hints.Path); err == nil && filepath.Base(o.Hints.Path) != o.Hints.Path {
		o.Hints.Path = abs
	}
	return nil
}

// keepOpen lets the transport close without closing stdout.
type keepOpen struct{ io.Writer }

func (keepOpen) Close() error { return nil }

// An assistantHost opens tools, server and worker only when a call needs them.
// So a client that merely lists the tools starts nothing, and leaves nothing behind.
type assistantHost struct {
	*mcpOptions
	// life outlasts each call, as what is opened must.
	life   context.Context
	config *config.Config

	// mu guards what is opened, in the connection and the worker too.
	mu      sync.Mutex
	acts    *activities.Activities
	polling bool
}

func (h *assistantHost) tools() (_ *activities.Activities, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.acts == nil {
		if h.acts, err = h.Worker.OpenActivities(h.life, nil); err == nil {
			h.Worker.WatchConfig(h.life, h.acts)
		}
	}
	return h.acts, err
}

// client is nil, with no error, while there is no data folder.
func (h *assistantHost) client() (*runs.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.Conn.Unused() {
		return nil, nil
	}
	err := h.Conn.Connect(h.life)
	return h.Conn.Runs, err
}

func (h *assistantHost) EnsureWorker(id string) error {
	if !h.Conn.Embedded() {
		return nil
	}
	h.Conn.Scope.Add(id)
	acts, err := h.tools()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && !h.polling {
		err = h.Worker.Ensure(h.life, h.Conn.Queue.Name, acts)
		h.polling = err == nil
	}
	return err
}

func (h *assistantHost) Catalog() (assistant.Catalog, error) {
	if h.ClientOnly {
		return assistant.Catalog{}, errors.New("the tools are the worker's, and this program cannot list them: use propose_goal, or have planward mcp started with the worker's config")
	}
	acts, err := h.tools()
	if err != nil {
		return assistant.Catalog{}, err
	}
	catalog := assistant.Catalog{Rules: plan.Denials(h.config.Rules), Instructions: h.config.Instructions}
	for _, tools := range []plan.Catalog{acts.Catalog(), plan.Builtins(h.config.NoModelReason() == "")} {
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			t := tools[name]
			catalog.Tools = append(catalog.Tools, plan.Tool{Name: name, Description: t.Description, Effect: cmp.Or(t.Effect, plan.Write), Input: t.Input, Output: t.Output})
		}
	}
	return catalog, nil
}

func (h *assistantHost) ProposeGoal(ctx context.Context, goal string) (string, error) {
	if reason := h.config.NoModelReason(); reason != "" && h.Conn.Embedded() {
		return "", fmt.Errorf("planward has no model to plan with, so write the plan yourself for propose_plan (%s)", reason)
	}
	return h.start(ctx, goal, workflows.Input{Goal: goal})
}

func (h *assistantHost) ProposePlan(ctx context.Context, text []byte, vars map[string]json.RawMessage) (id string, warnings plan.Findings, err error) {
	saved := planfile.Checked{File: planfile.File{Name: "plan", Text: text}, Input: workflows.Input{Vars: vars, DefaultLimits: true}}
	if h.Conn.Embedded() {
		if saved.Activities, err = h.tools(); err != nil {
			return "", nil, err
		}
		saved.Config = h.config
	}
	if err = h.Plans.CheckText(ctx, &saved, planfile.Mode{Bind: true, RunsHere: true}); err != nil {
		if bad, ok := errors.AsType[exit.FileError](err); ok {
			err = bad.Findings
		}
		return "", nil, err
	}
	if strings.TrimSpace(saved.Plan.Goal) == "" {
		return "", nil, plan.Findings{{Field: "goal", Message: "is missing: say in a sentence what the plan is for, as the approver reads that first"}}
	}
	id, err = h.start(ctx, saved.Plan.Goal, saved.Input)
	return id, saved.Warnings, err
}

// start always makes up the id. With one that had been used before, a person's
// approval of the earlier run could land on this one.
func (h *assistantHost) start(ctx context.Context, goal string, input workflows.Input) (string, error) {
	id := h.Project.NewRunID(goal)
	if err := h.EnsureWorker(id); err != nil {
		return "", err
	}
	client, err := h.client()
	if err != nil {
		return "", err
	}
	if client == nil {
		return "", fmt.Errorf("the data folder %s has been removed: restart planward mcp", h.Project.Folder())
	}
	if !h.Conn.Embedded() {
		if err := h.Worker.Ensure(ctx, h.Conn.Queue.Name, nil); err != nil {
			return "", err
		}
	}
	e, err := h.Launcher.Submit(ctx, runs.Start{ID: id, Queue: h.Conn.Queue.Name, Goal: goal, Input: input})
	if err == nil {
		h.Worker.Flush(ctx, e.ID)
	}
	return e.ID, err
}

func (h *assistantHost) Status(ctx context.Context, id string) (workflows.Status, error) {
	client, err := h.client()
	var e runs.Execution
	if err == nil && client != nil {
		e, err = client.Find(ctx, id)
	}
	if errors.Is(err, runs.ErrNotFound) || err == nil && client == nil {
		err = fmt.Errorf("there is no run %.200q: list_runs gives the ids", id)
	}
	if err != nil {
		return workflows.Status{}, err
	}
	snapshot, err := client.Snapshot(ctx, e)
	if err != nil {
		return workflows.Status{}, err
	}
	return snapshot.Status, nil
}

func (h *assistantHost) List(ctx context.Context, statuses []string, limit int) ([]runs.Execution, error) {
	phases, err := inspect.ParsePhases(statuses)
	if err != nil {
		return nil, err
	}
	client, err := h.client()
	if err != nil || client == nil {
		return []runs.Execution{}, err
	}
	return client.List(ctx, phases, limit)
}

// WhereToDecide offers resume, which shows what waits and asks only on a terminal. So
// it decides nothing if the assistant runs it after all.
func (h *assistantHost) WhereToDecide(id string) (command, link string) {
	if page := h.config.Web.URL; page != "" {
		link = strings.TrimRight(page, "/") + "/runs/" + url.PathEscape(id)
	}
	return h.Hints.Command("resume", []string{id}), link
}
