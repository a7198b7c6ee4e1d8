package schemas

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

var update = flag.Bool("update", false, "write the schemas from the Go types")

func TestSchemasMatchTheTypes(t *testing.T) {
	for name, s := range generate(t) {
		file := name + ".schema.json"
		want, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		if *update {
			if err := os.WriteFile(file, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(file); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
			t.Errorf("%s is out of date; run: go test ./schemas -update", file)
		}
	}
}

func TestStatusIsOpenToNewFieldsOnly(t *testing.T) {
	data, err := json.Marshal(workflows.Status{
		ID: "a", Status: workflows.Running, TimeUsed: plan.Duration(1500 * time.Millisecond),
		Steps:     []workflows.StepStatus{{Effect: plan.Write, Status: plan.Done}},
		Questions: []workflows.Question{{Kind: workflows.QuestionAsk}},
	})
	if err != nil {
		t.Fatal(err)
	}
	status := strings.NewReplacer("null", "[]", "{", `{"later":1,`).Replace(string(data))
	s, err := jsonschema.NewCompiler().Compile("status.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return s.Validate(value)
	}
	if err := validate(status); err != nil {
		t.Fatal(err)
	}
	for good, bad := range map[string]string{
		`"running"`: `"paused"`, `"done"`: `"over"`, `"write"`: `"both"`, `"ask"`: `"quiz"`,
		`"gaps":[]`: `"gaps":null`, `"id":"a",`: ``, `"1.5s"`: `1.5`,
	} {
		if validate(strings.Replace(status, good, bad, 1)) == nil {
			t.Errorf("the schema takes %q in place of %s", bad, good)
		}
	}
}
