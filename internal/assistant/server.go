// Package assistant serves planward over MCP, so that an assistant can propose
// work and follow it. Its Host has no way to decide anything, and a run's input
// is never taken from the assistant, so no argument can approve or lift a limit.
package assistant

import (
	"bytes"
	"context"
	_ "embed" // for what the assistant reads
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

var (
	//go:embed tools.json
	toolSpecs []byte
	//go:embed prompts.tmpl
	promptText string
	prompts    = template.Must(template.New("prompts").Parse(promptText))
)

// A Host starts and reads runs. Calls reach it concurrently.
type Host interface {
	Catalog() (Catalog, error)
	ProposeGoal(ctx context.Context, goal string) (id string, err error)
	// ProposePlan fails with plan.Findings for a plan that does not lint.
	ProposePlan(ctx context.Context, text []byte, vars map[string]json.RawMessage) (id string, warnings plan.Findings, err error)
	// EnsureWorker makes sure that a run has a worker, where that is this process's job.
	EnsureWorker(id string) error
	Status(ctx context.Context, id string) (workflows.Status, error)
	List(ctx context.Context, statuses []string, limit int) ([]runs.Execution, error)
	// WhereToDecide returns where a person decides on a run. The URL may be empty.
	WhereToDecide(id string) (command, url string)
}

// A Catalog is what the author of a plan must know of the config.
type Catalog struct {
	Tools        []plan.Tool `json:"tools"`
	Rules        []plan.Rule `json:"rules,omitempty"`
	Instructions string      `json:"instructions,omitempty"`
}

type server struct {
	host Host

	// proposing is held while a run is admitted, and guards proposed.
	proposing sync.Mutex
	proposed  []string
	// told maps a waiting run's id to what the assistant knows that it waits for.
	told sync.Map
}

// A handler returns a value to send as JSON, or content of its own.
type handler func(ctx context.Context, arguments json.RawMessage) (any, error)

// Serve answers one client until it leaves or ctx ends.
func Serve(ctx context.Context, host Host, version string, transport mcp.Transport) error {
	var tools []*mcp.Tool
	if err := json.Unmarshal(toolSpecs, &tools); err != nil {
		return fmt.Errorf("read the tools: %w", err)
	}
	s := &server{host: host}
	handlers := map[string]handler{
		"propose_goal": decoding(s.proposeGoal), "propose_plan": decoding(s.proposePlan), "get_run": decoding(s.getRun),
		"list_runs": decoding(s.listRuns), "list_tools": decoding(s.listTools), "plan_format": decoding(planFormat),
	}
	served := mcp.NewServer(&mcp.Implementation{Name: "planward", Version: version}, &mcp.ServerOptions{Instructions: renderPrompt("instructions", nil)})
	for _, t := range tools {
		// The SDK's typed handlers pass numbers through float64, which would change a long id.
		served.AddTool(t, func(call context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			call, cancel := context.WithCancel(call)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			if err := checkNames(t, request.Params.Arguments); err != nil {
				return result(nil, err)
			}
			return result(handlers[t.Name](call, request.Params.Arguments))
		})
	}
	return served.Run(ctx, transport)
}

// checkNames refuses an argument that a tool does not list. Were one such as
// auto_approve ignored, the assistant might believe that it had counted.
func checkNames(t *mcp.Tool, arguments json.RawMessage) error {
	var given map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return errors.New("the arguments must be an object")
	}
	schema, _ := t.InputSchema.(map[string]any)
	listed, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if listed[name] == nil {
			return fmt.Errorf("%s has no argument %.80q: it takes %v", t.Name, name, slices.Sorted(maps.Keys(listed)))
		}
	}
	return nil
}

func decoding[In any](handle func(context.Context, In) (any, error)) handler {
	return func(ctx context.Context, arguments json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil && len(arguments) > 0 {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = fmt.Errorf("%s cannot be a JSON %s: see the tool's input schema", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
			}
			return nil, err
		}
		return handle(ctx, in)
	}
}

func result(value any, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: view.Lines(err.Error())}}}, nil
	}
	if content, ok := value.([]mcp.Content); ok {
		return &mcp.CallToolResult{Content: content}, nil
	}
	text, err := view.JSON(value)
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, []byte(text))
	}
	return &mcp.CallToolResult{StructuredContent: json.RawMessage(compact.Bytes()), Content: []mcp.Content{&mcp.TextContent{Text: compact.String()}}}, err
}

func renderPrompt(prompt string, data any) string {
	var text strings.Builder
	if err := prompts.ExecuteTemplate(&text, prompt, data); err != nil {
		return err.Error()
	}
	return text.String()
}

func planFormat(context.Context, struct{}) (any, error) {
	var schema bytes.Buffer
	err := json.Compact(&schema, plan.Schema())
	return []mcp.Content{&mcp.TextContent{Text: renderPrompt("format", nil)}, &mcp.TextContent{Text: schema.String()}}, err
}

func (s *server) listTools(context.Context, struct{}) (any, error) { return s.host.Catalog() }

type listArguments struct {
	Status []string `json:"status"`
	Limit  *int     `json:"limit"`
}

func (s *server) listRuns(ctx context.Context, in listArguments) (any, error) {
	const most = 200
	limit := 20
	if in.Limit != nil {
		limit = *in.Limit
	}
	if limit < 1 || limit > most {
		return nil, fmt.Errorf("limit is %d: give 1 to %d", limit, most)
	}
	rows, err := s.host.List(ctx, in.Status, limit)
	return struct {
		Runs []runs.Execution `json:"runs"`
	}{rows}, err
}
