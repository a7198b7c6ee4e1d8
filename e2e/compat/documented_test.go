package compat

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"
)

const (
	globalFlags = "--config c.yaml --data-dir d --address localhost:7233 --namespace n --task-queue q --log-level warn"
	limitFlags  = " --max-replans 1 --max-steps 1 --max-tool-calls 1 --max-model-calls 1 --max-tokens 1 --max-cost-usd 0.5" +
		" --max-time 5m --max-parallel 1 --fresh-for 1m --explore 1"
	varFlags = " --var k=v --var-file vars.yaml"
	runFlags = " --id one --yes --detach --by ops --json" + limitFlags
)

// clientCommands are in planward and in starter, each with the flags that the first release's docs gave it.
var clientCommands = map[string]string{
	"run":      "--review never" + runFlags,
	"plan":     "-o p.yaml --output p.yaml --id one --review never --preset code --dir . --json" + limitFlags,
	"apply":    "--review never --preset code --dir ." + varFlags + runFlags,
	"code":     "--review never --dir ." + runFlags,
	"schedule": "--cron @daily --timezone Europe/Paris --id one --yes --by ops" + varFlags + limitFlags,
	"research": "-o r.html --from one --docs . --depth thorough --reflective --sections 1 --rounds 1 --queries 1 --results 1" +
		" --source-tokens 1 --findings 1 --sentences 1 --max-chars 1" + runFlags,
	"approve": "--version 1 --by ops --json",
	"reject":  "--version 1 --feedback less --by ops --json",
	"edit":    "--version 1 --by ops --json",
	"answer":  "--result {} --by ops --json",
	"resume":  "--plan p.yaml --yes --by ops --json" + limitFlags,
	"cancel":  "--json",
	"undo":    "--yes --by ops --json",
	"list":    "--status failed,terminated --limit 5 --json",
	"show":    "--version 1 --result step --plan -o p.yaml --graph --attempts --step step --json",
	"audit":   "--json",
	"lint":    "--preset code --dir . --json" + varFlags + limitFlags,
	"stats":   "--since 30d --json",
	"lessons": "--json",
	"web":     "--port 8234 --host 127.0.0.1",
	"codec":   "--listen 127.0.0.1:8235 --origin https://temporal.example.com",
	"prune":   "--dry-run --json",

	"schedule list": "--json", "schedule delete": "", "lessons delete": "", "keys": "--json", "keys new": "", "keys reseal": "",
	"mcp": "", "completion powershell": "",
}

// localCommands are only in planward.
var localCommands = map[string]string{
	"demo":   "--id one --yes --review never --scripted --undo=false --json" + limitFlags,
	"init":   "--schemas",
	"doctor": "--timeout 1m --json",
	"tools":  "--json",
	"eval":   "--from one --grades s.csv --case shop --baseline b.json --export s.csv --sample 25 --models a,b --parallel 2 --learn d --lessons d --json",
	"serve":  "--port 7233 --ui-port 8233 --web-port 8234 --metrics-address :9464",
	"worker": "--metrics-address :9464",
	"backup": "", "restore": "",
}

func TestDocumentedCommandsTakeTheirFlags(t *testing.T) {
	t.Parallel()
	// With --help, a program reads the flags and their values, and runs nothing.
	accepts := func(program, command, flags string) (bool, string) {
		cmd := exec.Command(program, strings.Fields(command+" "+flags+" "+globalFlags+" --help")...)
		cmd.Dir = t.TempDir()
		p := testbed.Start(t, cmd)
		exit := p.Wait()
		_, usage, _ := strings.Cut(p.Stdout(), "Usage:\n")
		usage, _, _ = strings.Cut(usage, "\n")
		return exit == 0 && strings.Contains(usage+" ", " "+command+" "), p.Stderr() + usage
	}
	for _, c := range []struct {
		pkg      string
		commands map[string]string
	}{{".", clientCommands}, {".", localCommands}, {"./starter", clientCommands}} {
		for command, flags := range c.commands {
			if ok, output := accepts(testbed.Build(t, c.pkg), command, flags); !ok {
				t.Errorf("go run %s %s %s: %s", c.pkg, command, flags, output)
			}
		}
	}
	for command, flags := range map[string]string{"run": "--no-such-flag", "keys melt": ""} {
		if ok, _ := accepts(testbed.Binary(t), command, flags); ok {
			t.Errorf("%s %s is accepted too, so nothing is tested", command, flags)
		}
	}
}

// The Go names that the first release's docs showed. This fails by not compiling.
var (
	_ func(context.Context, activities.Options) (*activities.Activities, error) = activities.Open
	_ func(client.Options, activities.Options) (client.Options, error)          = activities.WithEncryption
	_ func(context.Context) string                                              = activities.IdempotencyKey
	_ func(error, time.Duration) error                                          = activities.Busy

	_ = []func(error) error{activities.Refused, activities.Failed}
	_ = activities.Options{ConfigFile: "", ConfigText: []byte{}, DataDir: "", Logger: zap.NewNop(), Tools: []activities.Tool{
		ownTool{},
		activities.Func(
			plan.Tool{Name: "", Description: "", Effect: plan.Read, Idempotent: true, Reconcile: nil},
			func(context.Context, struct{}) (struct{}, error) { return struct{}{}, nil }),
	}}
	_ = func(acts *activities.Activities, w worker.Worker, env *testsuite.TestWorkflowEnvironment) error {
		workflows.Register(w)
		workflows.Register(env)
		acts.Register(w)
		acts.Register(env)
		return acts.Close()
	}
	_ = []string{workflows.TaskQueue, workflows.WorkflowType, workflows.QueryStatus, workflows.SignalApprove, workflows.ErrorBadInput}
	_ = func(status workflows.Status) []any {
		return []any{
			workflows.PlanAndExecute, workflows.Input{Goal: ""}, status.Status, workflows.Reject{}, workflows.Edit{}, workflows.Answer{},
			workflows.Approve{Version: status.Gate.Version, Digest: status.Gate.Digest, By: ""},
		}
	}
)

type ownTool struct{}

func (ownTool) Spec() plan.Tool { return plan.Tool{} }

func (ownTool) Call(context.Context, json.RawMessage) (json.RawMessage, error) { return nil, nil }

// keysAt returns the JSON keys of the object at a path, such as "gate.calls". It looks through lists.
func keysAt(typ reflect.Type, path string) (keys []string) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	first, rest, _ := strings.Cut(path, ".")
	for _, field := range reflect.VisibleFields(typ) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if path == "" {
			keys = append(keys, key)
		} else if key == first {
			return keysAt(field.Type, rest)
		}
	}
	return keys
}

func TestDocumentedPayloadsKeepTheirKeys(t *testing.T) {
	const (
		usage    = "model_calls tool_calls tokens cost_usd"
		approval = "how by identity via at from"
		finding  = "promise check text run execution event"
	)
	for _, c := range []struct {
		payload any
		keys    map[string]string
	}{
		{workflows.Input{}, map[string]string{
			"":         "goal plan vars preset options review limits default_limits auto_approve plan_only approved approved_writes resume undo",
			"approved": "digest by",
			"limits":   "max_replans max_steps max_tool_calls max_model_calls max_tokens max_cost_usd max_time max_parallel fresh_for explore",
		}},
		{workflows.Approve{}, map[string]string{"": "version digest by"}},
		{workflows.Reject{}, map[string]string{"": "version by feedback"}},
		{workflows.Edit{}, map[string]string{"": "version by plan"}},
		{workflows.Answer{}, map[string]string{"": "question answer result by"}},
		{workflows.Status{}, map[string]string{
			"": `id goal status reason exhausted preset idle version digest replans gate steps steps_offset steps_total questions
				claims answer answer_ref gaps ignored notes usage time_used limits estimate model`,
			"gate":                "version digest why run expires changes calls earlier_writes",
			"gate.calls":          "step tool args",
			"gate.earlier_writes": "step tool args state",
			"steps":               "id title tool parent effect status args args_ref result result_ref error attempts child",
			"steps.result_ref":    "blob item bytes",
			"questions":           "id kind text options step tool args args_ref run",
			"claims":              "id text evidence",
			"claims.evidence":     "step at",
			"ignored":             "signal reason at",
			"usage":               usage,
			"estimate":            "writes least expected greatest priced",
		}},
		{workflows.Version{}, map[string]string{
			"":         "version digest at author reason gaps diff diff_ref plan plan_ref frozen write_tools base estimate warnings approval run",
			"approval": "kind by at from",
		}},
		{audit.Report{}, map[string]string{
			"":                "run verdict running writes violations missing notes usage limits executions",
			"writes":          "step tool args key at attempts version digest erased outcome settled_by",
			"writes.approval": approval, "writes.confirmation": approval, "violations": finding, "missing": finding, "notes": finding,
		}},
		{wire.Notice{}, map[string]string{
			"":              "type timestamp data",
			"data":          "id goal status url model usage version digest reason writes writes_left_out question answer gaps",
			"data.usage":    usage,
			"data.question": "id kind text options",
			"data.writes":   "step title tool args for_each repeat",
		}},
	} {
		for path, keys := range c.keys {
			now := keysAt(reflect.TypeOf(c.payload), path)
			for key := range strings.FieldsSeq(keys) {
				if !slices.Contains(now, key) {
					t.Errorf("%T has lost the key %s at %q", c.payload, key, path)
				}
			}
		}
	}
}

// hasProperty reports whether any object in a JSON schema has a key.
func hasProperty(schema any, key string) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, func(branch any) bool { return hasProperty(branch, key) })
	case map[string]any:
		properties, _ := schema["properties"].(map[string]any)
		return properties[key] != nil || hasProperty(slices.Collect(maps.Values(schema)), key)
	}
	return false
}

// The tests of each file's reader hold it to its schema.
func TestDocumentedFilesKeepTheirKeys(t *testing.T) {
	for file, keys := range map[string]string{
		"schemas/config.schema.json": `
			activity allow_auto allow_exported_deletes allow_private api_key api_version approval args base_url batch blobs cache code
			command confirm context_window cwd deny description disabled done_if effect embeddings encoding encryption env escalate
			exclude explore extra_body fallback fetch fixed format fresh_for from header headers hidden http idempotent include input
			instructions keys lessons limits max_bytes max_cost_usd max_input_tokens max_model_calls max_output_tokens max_parallel
			max_replans max_steps max_time max_tokens max_tool_calls mcp mcp_file message method min_input_tokens model models name
			notify openapi output path per_second price protected provider proxy query rate_limit reasoning_effort reconcile retention
			review roots routing rules runs search secret settles_within sources spec start_timeout stream structured_output tags
			task_queue tasks temperature temporal_url timeout tokens tool tools trust_hints type undo url verify version web when`,
		"plan/plan.schema.json": `
			answer args change claims default description every expect files for for_each gaps goal id independent max_items needs open
			path poll repeat require required steps supports text title tool vars verbatim when why`,
		"schemas/suite.schema.json": `
			answer args cases class deny description effect error expect forbid goal input instructions limits message name options
			outcome output plan preset result results review rubric rules tool tools toolset toolsets version`,
	} {
		var schema any
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(testbed.Root(t), file))), &schema); err != nil {
			t.Fatal(err)
		}
		for key := range strings.FieldsSeq(keys) {
			if !hasProperty(schema, key) {
				t.Errorf("%s has lost the key %s", file, key)
			}
		}
	}
}
