package openapitool

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func FuzzSpec(f *testing.F) {
	f.Add(`openapi: 3.0.0
servers: [{url: "https://{h}/v1", variables: {h: {default: example.com}}}]
components: {schemas: {N: {type: object, nullable: true, required: [n], properties: {n: {type: number, minimum: 1e3, exclusiveMinimum: true}, next: {$ref: "#/components/schemas/N"}}}}}
paths:
  /a/{id}:
    parameters: [{name: id, in: path, style: matrix, schema: {type: string, pattern: "^a"}}]
    get: {parameters: [{name: q, in: query, explode: false, schema: {type: array, items: {enum: [1]}}}], responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/N"}}}}}}
    post: {requestBody: {content: {application/json: {schema: {allOf: [$ref: "#/components/schemas/N"]}}}}, responses: {201: {}}}`)
	f.Add(`{"swagger":"2.0","host":"example.com","definitions":{"L":{"$ref":"#/definitions/L"}},"paths":{"/a":{
"put":{"operationId":"a","parameters":[{"name":"f","in":"formData","type":"file"},{"name":"k","in":"header","type":"integer","maximum":1e9999999}]},
"post":{"operationId":"a","parameters":[{"in":"body","schema":{"$ref":"#/definitions/L"}}]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := parse([]byte(text))
		if err != nil || refersToAFile(tree) {
			return
		}
		options, location := Options{BaseURL: "https://api.example.com"}, &url.URL{Path: "spec.yaml"}
		load := func() (outline, error) {
			return readSpec(t.Context(), &files{options: options, root: location, fetched: map[string]file{}, parsed: map[string]any{"": tree}})
		}
		read, err := load()
		if err != nil {
			return
		}
		if again, _ := load(); !reflect.DeepEqual(read, again) {
			t.Fatalf("one spec gives both\n%+v\n%+v", read, again)
		}
		taken := map[string]bool{}
		for _, op := range read.Operations {
			bound, err := options.bind(op, location)
			if err != nil || op.Name == "" || taken[op.Name] || !strings.HasPrefix(bound.Endpoint.URL, options.BaseURL+"/") {
				t.Fatalf("got %+v, %v", bound, err)
			}
			taken[op.Name] = true
			if err := (plan.Catalog{"t": {Name: "t", Input: bound.Spec.Input, Output: bound.Spec.Output}}).Check(nil); err != nil {
				t.Fatalf("the schemas of %s do not compile: %v", op.Name, err)
			}
		}
	})
}

// refersToAFile keeps the fuzzer from opening files.
func refersToAFile(value any) bool {
	switch value := value.(type) {
	case object:
		if ref, _ := value["$ref"].(string); ref != "" && ref[0] != '#' {
			return true
		}
		for _, inner := range value {
			if refersToAFile(inner) {
				return true
			}
		}
	case []any:
		for _, inner := range value {
			if refersToAFile(inner) {
				return true
			}
		}
	}
	return false
}
