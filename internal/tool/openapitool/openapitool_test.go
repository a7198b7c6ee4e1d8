package openapitool

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

// serve publishes the specs of testdata, and echoes every other request.
func serve(t *testing.T) string {
	mux := http.NewServeMux()
	mux.Handle("/specs/", http.StripPrefix("/specs/", http.FileServer(http.Dir("testdata"))))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("X-Trace"), string(body))), " "))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func load(t *testing.T, o Options) map[string]Operation {
	t.Helper()
	api, err := Load(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]Operation{}
	for _, op := range api.Operations {
		byName[op.Spec.Name] = op
	}
	return byName
}

func wantRequest(t *testing.T, op Operation, args, want string) {
	t.Helper()
	if err := plan.CheckValue(op.Spec.Input, json.RawMessage(args)); err != nil {
		t.Errorf("%s refuses %s: %v", op.Spec.Input, args, err)
	}
	made, err := httptool.New(op.Spec, op.Endpoint, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := made.Call(t.Context(), json.RawMessage(args))
	var got struct{ Text string }
	if _ = json.Unmarshal(result, &got); got.Text != want {
		t.Errorf("%s: got %q, %v; want %q", op.Spec.Name, got.Text, err, want)
	}
}

func wantRefused(t *testing.T, schema json.RawMessage, values ...string) {
	t.Helper()
	for _, value := range values {
		if plan.CheckValue(schema, json.RawMessage(value)) == nil {
			t.Errorf("%s takes %s", schema, value)
		}
	}
}

func TestVersion30(t *testing.T) {
	address := serve(t)
	for _, o := range []Options{{Spec: address + "/specs/v30.yaml"}, {Spec: filepath.Join("testdata", "v30.yaml"), BaseURL: address + "/v3/"}} {
		o.Headers = map[string]string{"x-api-key": "k"}
		ops := load(t, o)
		if len(ops) != 4 || ops["listTeams"].Spec.Writes() || !ops["addTeam"].Spec.Writes() || ops["listTeams"].Spec.Description != "List teams." {
			t.Fatalf("operations are %+v", ops)
		}
		wantRequest(t, ops["listTeams"], `{"tag":["a","b"],"ids":[1,2],"X-Trace":"t"}`, "GET /v3/teams?ids=1,2&tag=a&tag=b t")
		wantRequest(t, ops["addTeam"], `{"kind":null,"name":"a","parts":[{"name":"b","parts":[]}]}`, `POST /v3/teams {"kind":null,"name":"a","parts":[{"name":"b","parts":[]}]}`)
		wantRequest(t, ops["renameTeam"], `{"name":"a","body":{"name":"b"}}`, `PUT /v3/teams/a {"name":"b"}`)
		wantRequest(t, ops["delete_teams_name"], `{"name":"a"}`, `DELETE /v3/teams/a`)
		wantRefused(t, ops["listTeams"].Spec.Input, `{"X-Api-Key":"mine"}`, `{"ids":["a"]}`)
		wantRefused(t, ops["addTeam"].Spec.Input, `{}`, `{"name":"a","id":1}`, `{"name":"a","size":0}`, `{"name":"a","parts":[{"name":"b","parts":[{"name":1}]}]}`)
		wantRefused(t, ops["listTeams"].Spec.Output, `[{"name":"no id"}]`)
		if err := plan.CheckValue(ops["listTeams"].Spec.Output, json.RawMessage(`[{"id":1,"name":"a","parts":[{"id":2,"name":"b"}]}]`)); err != nil {
			t.Error(err)
		}
	}
}

func TestVersion20(t *testing.T) {
	ops := load(t, Options{Spec: serve(t) + "/specs/v20.yaml"})
	wantRequest(t, ops["addNote"], `{"id":7,"text":"a b"}`, "POST /v2/notes/7 text=a+b")
	wantRequest(t, ops["putNote"], `{"id":7,"text":"a b"}`, `PUT /v2/notes/7 {"text":"a b"}`)
	wantRequest(t, ops["listNotes"], `{"ids":[1,2],"tag":["a","b"]}`, `GET /v2/notes?ids=1,2&tag=a&tag=b`)
}

func TestVersion31(t *testing.T) {
	ops := load(t, Options{Spec: serve(t) + "/specs/v31.json"})
	wantRequest(t, ops["pay"], `{"amount":1,"kind":"card","note":null}`, `POST /pay {"amount":1,"kind":"card","note":null}`)
	wantRefused(t, ops["pay"].Spec.Input, `{"amount":0}`, `{"kind":"cash"}`)
}

func specFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "spec.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTangledSchemasStaySmall(t *testing.T) {
	var fields, types []string
	for i := range 40 {
		fields = append(fields, fmt.Sprintf(`"f%d":{"$ref":"#/components/schemas/T%[1]d"}`, i))
	}
	for i := range 40 {
		types = append(types, fmt.Sprintf(`"T%d":{"type":"object","properties":{%s}}`, i, strings.Join(fields, ",")))
	}
	output := load(t, Options{BaseURL: "https://api.example.com", Spec: specFile(t, `{"openapi":"3.0.0","components":{"schemas":{`+strings.Join(types, ",")+`}},
		"paths":{"/a":{"get":{"responses":{"200":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/T0"}}}}}}}}}`)})["get_a"].Spec.Output
	if err := plan.CheckValue(output, json.RawMessage(`{"f1":{"f2":{"f3":{}}}}`)); err != nil || len(output) > 64<<10 {
		t.Errorf("the schema has %d bytes: %v", len(output), err)
	}
	wantRefused(t, output, `{"f39":1}`)
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`<html></html>`:       "not the page that shows it",
		`{"openapi":"3.0.0"}`: "no operations",
		`{"openapi":"3.0.0","paths":{"/a":{"get":{}}}}`:                       "add base_url",
		`{"openapi":"3.0.0","paths":{"/a":{"$ref":"` + serve(t) + `/a"}}}`:    "bundle the spec",
		`{"openapi":"3.0.0","paths":{"/a":{"get":{"parameters":"several"}}}}`: "read the spec",
	} {
		if _, err := Load(t.Context(), Options{Spec: specFile(t, text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
