package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/assistant"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an assistant propose and follow runs, over MCP",
		Long: `Serve planward over MCP on stdin and stdout, for an assistant to start. It can
propose a goal or a plan, and follow the run. It cannot approve, answer, edit,
resume or undo, nor set a limit: its results say what a person must do.

On the embedded server it runs a worker, which makes calls only for the runs that
it starts or waits for.`,
		Example: a.examples("mcp --config /srv/support/planward.yaml", "mcp --address localhost:7233"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.serveMCP(c.Context()) },
	}
}

func (a *app) serveMCP(ctx context.Context) error {
	cfg, err := config.Load(a.configFile)
	if err != nil {
		return err
	}
	if err := a.pinPlace(cfg); err != nil {
		return err
	}
	if a.console.Interactive() {
		a.console.Note("Waiting for an MCP client on stdin. Ctrl-C leaves.")
	}
	return assistant.Serve(ctx, &assistantHost{app: a, life: ctx, config: cfg}, version(), &mcp.StdioTransport{})
}

// pinPlace makes the commands that are offered work from any terminal, since the
// assistant chose this process's folder and environment.
func (a *app) pinPlace(cfg *config.Config) error {
	pinned := map[string]string{"config": cfg.Path, "data-dir": a.dataDir}
	if cfg.Path == "" && a.cluster == nil {
		pinned["data-dir"] = a.folder()
	}
	for name, path := range pinned {
		if path == "" {
			delete(pinned, name)
		} else if abs, err := filepath.Abs(path); err == nil {
			pinned[name] = abs
		}
	}
	if a.cluster != nil {
		pinned["address"], pinned["namespace"] = a.cluster.HostPort, a.cluster.Namespace
	}
	for name, value := range pinned {
		if err := a.root.PersistentFlags().Set(name, value); err != nil {
			return err
		}
	}
	if abs, err := filepath.Abs(os.Args[0]); err == nil && filepath.Base(os.Args[0]) != os.Args[0] {
		os.Args[0] = abs
	}
	return nil
}

// An assistantHost opens tools, server and worker only when a call needs them.
// So a client that merely lists the tools starts nothing, and leaves nothing behind.
type assistantHost struct {
	app *app
	// life outlasts each call, as what is opened must.
	life   context.Context
	config *config.Config

	// mu guards what is opened, in the app too.
	mu      sync.Mutex
	acts    *activities.Activities
	staffed bool
}

func (h *assistantHost) tools() (_ *activities.Activities, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.acts == nil {
		if h.acts, err = h.app.openActivities(h.life, nil); err == nil {
			h.app.watchConfig(h.life, h.acts)
		}
	}
	return h.acts, err
}

// client is nil, with no error, while there is no data folder.
func (h *assistantHost) client() (*runs.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.app.unused() {
		return nil, nil
	}
	err := h.app.connect(h.life)
	return h.app.runs, err
}

func (h *assistantHost) Move(id string) error {
	if h.app.cluster != nil {
		return nil
	}
	h.app.scope.Add(id)
	acts, err := h.tools()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && !h.staffed {
		err = h.app.staff(h.life, h.app.queue, acts)
		h.staffed = err == nil
	}
	return err
}

func (h *assistantHost) Catalog() (assistant.Catalog, error) {
	if h.app.clientOnly {
		return assistant.Catalog{}, errors.New("the tools are the worker's, and this program cannot list them: use propose_goal, or have planward mcp started with the worker's config")
	}
	acts, err := h.tools()
	if err != nil {
		return assistant.Catalog{}, err
	}
	catalog := assistant.Catalog{Rules: h.config.Rules, Instructions: h.config.Instructions}
	for _, tools := range []plan.Catalog{acts.Catalog(), plan.Builtins(h.config.NoModelReason() == "")} {
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			t := tools[name]
			catalog.Tools = append(catalog.Tools, plan.Tool{Name: name, Description: t.Description, Effect: cmp.Or(t.Effect, plan.Write), Input: t.Input, Output: t.Output})
		}
	}
	return catalog, nil
}

func (h *assistantHost) ProposeGoal(ctx context.Context, goal string) (string, error) {
	if reason := h.config.NoModelReason(); reason != "" && h.app.cluster == nil {
		return "", fmt.Errorf("planward has no model to plan with, so write the plan yourself for propose_plan (%s)", reason)
	}
	return h.start(ctx, goal, workflows.Input{Goal: goal})
}

func (h *assistantHost) ProposePlan(ctx context.Context, text []byte, vars map[string]json.RawMessage) (id string, warnings plan.Findings, err error) {
	saved := savedPlan{file: planFile{"plan", text}, input: workflows.Input{Vars: vars, DefaultLimits: true}}
	lint := h.app.cluster == nil
	if lint {
		if saved.acts, err = h.tools(); err != nil {
			return "", nil, err
		}
		saved.config = h.config
	}
	if err = h.app.checkText(ctx, &saved, applyOptions{runs: true}, true); err != nil {
		if bad, ok := errors.AsType[fileError](err); ok {
			err = bad.findings
		}
		return "", nil, err
	}
	if strings.TrimSpace(saved.plan.Goal) == "" {
		return "", nil, plan.Findings{{Field: "goal", Message: "is missing: say in a sentence what the plan is for, as the approver reads that first"}}
	}
	id, err = h.start(ctx, saved.plan.Goal, saved.input)
	return id, saved.warnings, err
}

// start always makes up the id. With one that had been used before, a person's
// approval of the earlier run could land on this one.
func (h *assistantHost) start(ctx context.Context, goal string, input workflows.Input) (string, error) {
	id := h.app.newRunID(goal)
	if err := h.Move(id); err != nil {
		return "", err
	}
	client, err := h.client()
	if err != nil {
		return "", err
	}
	if client == nil {
		return "", fmt.Errorf("the data folder %s has been removed: restart planward mcp", h.app.folder())
	}
	if h.app.cluster != nil {
		if err := h.app.staff(ctx, h.app.queue, nil); err != nil {
			return "", err
		}
	}
	e, err := h.app.startAsOwn(ctx, runs.Start{ID: id, Queue: h.app.queue, Goal: goal, Input: input})
	if err == nil {
		h.app.settle(ctx, e.ID)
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

func (h *assistantHost) List(ctx context.Context, statuses []string, limit int) ([]view.RunRow, error) {
	phases, err := parsePhases(statuses)
	if err != nil {
		return nil, err
	}
	client, err := h.client()
	if err != nil || client == nil {
		return []view.RunRow{}, err
	}
	found, err := client.List(ctx, phases, limit)
	return runRows(found), err
}

// HandOver offers resume, which shows what waits and asks only on a terminal. So
// it decides nothing if the assistant runs it after all.
func (h *assistantHost) HandOver(id string) (command, link string) {
	if page := h.config.Web.URL; page != "" {
		link = strings.TrimRight(page, "/") + "/runs/" + url.PathEscape(id)
	}
	return h.app.command("resume", []string{id}), link
}
