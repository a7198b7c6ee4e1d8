package config

import (
	"bytes"
	"encoding"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/planward/planward/internal/text/yamldoc"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../schemas/config.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	root, err := yamldoc.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(root.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	var compare func(path string, typ reflect.Type, schema *jsonschema.Schema)
	compare = func(path string, typ reflect.Type, schema *jsonschema.Schema) {
		for schema != nil && schema.Ref != nil {
			schema = schema.Ref
		}
		switch {
		case typ == reflect.TypeFor[json.RawMessage]():
		case schema == nil:
			t.Errorf("the schema lacks %s", path)
		case reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		case typ.Kind() == reflect.Pointer:
			compare(path, typ.Elem(), schema)
		case typ.Kind() == reflect.Slice:
			compare(path+"[]", typ.Elem(), schema.Items2020)
		case typ.Kind() == reflect.Map:
			values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
			compare(path+".*", typ.Elem(), values)
		case typ.Kind() == reflect.Struct:
			left := maps.Clone(schema.Properties)
			for _, field := range reflect.VisibleFields(typ) {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
					compare(path+"."+key, field.Type, left[key])
					delete(left, key)
				}
			}
			if len(left) > 0 || schema.AdditionalProperties != false {
				t.Errorf("at %s the schema takes keys that the loader does not: %v", path, slices.Collect(maps.Keys(left)))
			}
		}
	}
	compare("", reflect.TypeFor[Config](), compileSchema(t))
}

func TestSchemaAndLoaderRefuseAlike(t *testing.T) {
	clearEnv(t)
	schema := compileSchema(t)
	for _, text := range []string{
		"tool: {}", "tools: {a: {}}", "tools: {a b: {command: [x]}}", "tools: {a: {command: x y}}", "tools: {a: {command: []}}",
		"tools: {a: {command: [x], activity: {task_queue: q}}}", "tools: {a: {http: {}}}", "tools: {a: {activity: {}}}",
		"tools: {a: {command: [x], effect: both}}", "tools: {a: {command: [x], timeout: soon}}", "tools: {a: {command: [x], input: text}}",
		"tools: {a: {command: [x], reconcile: {tool: b}}}", "tools: {a: {command: [x], confirm: true}}",
		"tools: {a: {command: [x], once: {within: 90d}}}", "tools: {a: {command: [x], once: args.id}}", "tools: {a: {command: [x], outbound: maybe}}",
		`mcp: {s: {command: x, url: "http://h"}}`, "openapi: {a: {}}", "models: {default: {}}", "rules: [{tool: a}]",
		"approval: {when: never}", "review: always", "limits: {max_steps: -1}", "limits: {max_parallel: 0}",
		"sql: {a: {}}", "sql: {a b: {url: 'sqlite:x'}}", "sql: {a: {url: 'sqlite:x', max_rows: 0}}", "sql: {a: {url: 'sqlite:x', writes: {w: {rows: 1}}}}",
		"sql: {a: {url: 'sqlite:x', writes: {w: {sql: x, effect: read}}}}",
		"sources: {a: {}}", "sources: {a b: {path: x}}", "embeddings: {name: m}", "search: {api_key: k}", "search: {provider: other}", "fetch: {max_bytes: -1}",
	} {
		if _, err := Parse([]byte(text), t.TempDir()); err == nil {
			t.Errorf("the loader takes %s", text)
		}
		if validate(t, schema, text) == nil {
			t.Errorf("the schema takes %s", text)
		}
	}
}

func TestExamplesInTheDocsLoad(t *testing.T) {
	clearEnv(t)
	for _, name := range []string{"DESK_TOKEN", "PETS_KEY", "BUCKET_TOKEN", "SEARCH_KEY"} {
		t.Setenv(name, "example-value")
	}
	schema, dir := compileSchema(t), t.TempDir()
	write(t, filepath.Join(dir, ".mcp.json"), `{"mcpServers": {"files": {"command": "server"}}}`)
	for _, page := range []string{"config.md", "tools.md", "mcp.md", "sources.md", "sql.md"} {
		text, err := os.ReadFile(filepath.Join("../../docs", page))
		examples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(text, -1)
		if len(examples) == 0 {
			t.Fatalf("%s has no examples (%v)", page, err)
		}
		for _, example := range examples {
			if _, err := Parse(example[1], dir); err != nil {
				t.Errorf("%s: %v in%s", page, err, example[1])
			}
			if err := validate(t, schema, string(example[1])); err != nil {
				t.Errorf("%s: %v in%s", page, err, example[1])
			}
		}
	}
}
