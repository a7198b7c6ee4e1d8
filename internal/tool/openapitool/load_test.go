package openapitool

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAFaultCostsOnlyItsOperation(t *testing.T) {
	api, err := Load(t.Context(), Options{BaseURL: "https://api.example.com", Spec: specFile(t, `
swagger: 2.0
info: [not, an, object]
definitions:
  Unused: {$ref: "#/gone"}
  Loop: {$ref: "#/definitions/Loop"}
  Warts: {required: true, properties: {a: {items: [{type: string}]}, b: {type: int, minLength: "1", enum: x}, c: null, d: {type: string}}}
paths:
  /a:
    get: {operationId: warts, responses: {200: {schema: {$ref: "#/definitions/Warts"}}}}
    put: {operationId: loop, parameters: [{in: body, schema: {$ref: "#/definitions/Loop"}}]}
    post: {operationId: dangling, parameters: [$ref: "#/parameters/gone"]}
    patch: {operationId: placeless, parameters: [{name: x}]}
    delete: nonsense
  /b: {$ref: missing.yaml}
`)})
	if got := slices.Sorted(maps.Keys(api.Unreadable)); err != nil || len(api.Operations) != 1 || fmt.Sprint(got) != "[b dangling delete_a loop placeless]" {
		t.Fatalf("got %+v, %v", api, err)
	}
	if got := string(api.Operations[0].Spec.Output); got != `{"properties":{"a":{},"b":{},"c":{},"d":{"type":"string"}}}` {
		t.Errorf("the output is %s", got)
	}
}

func TestSuppliedCredentialsAreNotAskedFor(t *testing.T) {
	spec := specFile(t, `
openapi: 3.0.0
components: {securitySchemes: {key: {type: apiKey, in: query, name: key}}}
paths:
  /a:
    get:
      parameters:
        - {name: token, in: query, required: true, description: "Authentication token. Requires a scope."}
        - {name: key, in: query, required: true}
        - {name: session, in: cookie, required: true}
    post:
      parameters: [{name: token, in: query, description: The card's token.}]
`)
	for _, c := range []struct {
		query   string
		headers map[string]string
		want    string
	}{
		{"", nil, "[key session token]"},
		{"?key=1", map[string]string{"Cookie": "a=1; session=2"}, "[token]"},
		{"", map[string]string{"authorization": "Bearer 1"}, "[session]"},
	} {
		ops := load(t, Options{Spec: spec, BaseURL: "https://api.example.com" + c.query, Headers: c.headers})
		var input struct{ Required []string }
		if err := json.Unmarshal(ops["get_a"].Spec.Input, &input); err != nil || fmt.Sprint(input.Required) != c.want {
			t.Errorf("%+v: a plan must give %v (%v)", c, input.Required, err)
		}
		if !strings.Contains(string(ops["post_a"].Spec.Input), `"token"`) {
			t.Errorf("%+v: a token that is data was taken out", c)
		}
	}
}

func TestALargeSpecIsReadAgainOnlyWhenItChanges(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	spec := specFile(t, `{"openapi":"3.0.0","x":"`+strings.Repeat("x", minCachedBytes)+`","paths":{"/a":{"$ref":"item.json"}}}`)
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/spec.json" {
			if w.Header().Set("ETag", `"1"`); r.Header.Get("If-None-Match") == "" {
				downloads.Add(1)
			}
		}
		http.ServeFile(w, r, filepath.Join(filepath.Dir(spec), r.URL.Path))
	}))
	defer server.Close()
	remote, _ := url.Parse(server.URL + "/spec.json")
	for address, location := range map[string]*url.URL{spec: {Path: filepath.ToSlash(spec)}, remote.String(): remote} {
		want := func(name string) {
			t.Helper()
			ops := load(t, Options{Spec: address, BaseURL: "https://api.example.com?key=hunter2000"})
			if ops[name].Endpoint.URL != "https://api.example.com/a?key=hunter2000" {
				t.Fatalf("%s gives %+v, want %s", address, ops, name)
			}
		}
		item := filepath.Join(filepath.Dir(spec), "item.json")
		write(item, `{"get":{"operationId":"first"}}`)
		want("first")
		cache := cacheFor(location)
		known, ok := cache.load()
		if !ok || strings.Contains(fmt.Sprint(known), "hunter2000") {
			t.Fatalf("the cache holds %v", known)
		}
		known.Operations[0].Name = "cached"
		cache.save(known)
		before := downloads.Load()
		if want("cached"); downloads.Load() != before {
			t.Error("a spec with an unchanged ETag was downloaded again")
		}
		write(item, `{"get":{"operationId":"second"}}`)
		want("second")
		write(cache.path, "damaged")
		want("second")
	}
}
