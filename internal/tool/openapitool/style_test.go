package openapitool

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/tool/httptool"
)

// sent returns what a server got, apart from the path /a, for a call of a spec's one operation.
func sent(t *testing.T, version, path, operation, args string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := strings.TrimPrefix(r.RequestURI, "/a") + r.Header.Get("c") + r.Header.Get("Cookie")
		if parts, err := r.MultipartReader(); err == nil {
			for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
				text, _ := io.ReadAll(part)
				got += fmt.Sprintf("%s(%s)%s ", part.FormName(), part.Header.Get("Content-Type"), text)
			}
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode(got + string(body))
	}))
	defer server.Close()
	spec := fmt.Sprintf("%s\npaths: {%q: {post: {operationId: op, %s}}}", version, path, operation)
	op := load(t, Options{Spec: specFile(t, spec), BaseURL: server.URL})["op"]
	made, err := httptool.New(op.Spec, op.Endpoint, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := made.Call(t.Context(), json.RawMessage(args))
	got := "refused"
	if err == nil {
		_ = json.Unmarshal(result, &got)
	}
	return strings.NewReplacer("%5B", "[", "%5D", "]").Replace(got)
}

const v2, v3 = "swagger: 2.0", "openapi: 3.0.4"

func TestParameterStyles(t *testing.T) {
	values := []string{`"a b"`, `["x",2]`, `{"R":1,"G":2}`}
	for parameter, want := range map[string][3]string{
		"in: path":                               {"/a%20b", "/x,2", "/R,1,G,2"},
		"in: path, explode: true":                {"/a%20b", "/x,2", "/R=1,G=2"},
		"in: path, style: label":                 {"/.a%20b", "/.x,2", "/.R,1,G,2"},
		"in: path, style: label, explode: true":  {"/.a%20b", "/.x.2", "/.R=1.G=2"},
		"in: path, style: matrix":                {"/;c=a%20b", "/;c=x,2", "/;c=R,1,G,2"},
		"in: path, style: matrix, explode: true": {"/;c=a%20b", "/;c=x;c=2", "/;R=1;G=2"},
		"in: query":                              {"?c=a%20b", "?c=x&c=2", "?R=1&G=2"},
		"in: query, explode: false":              {"?c=a%20b", "?c=x,2", "?c=R,1,G,2"},
		"in: query, style: spaceDelimited":       {"?c=a%20b", "?c=x%202", "?c=R%201%20G%202"},
		"in: query, style: pipeDelimited":        {"?c=a%20b", "?c=x%7C2", "?c=R%7C1%7CG%7C2"},
		"in: query, style: deepObject":           {"?c=a%20b", "?c[0]=x&c[1]=2", "?c[R]=1&c[G]=2"},
		"in: header":                             {"a b", "x,2", "R,1,G,2"},
		"in: header, explode: true":              {"a b", "x,2", "R=1,G=2"},
		"in: cookie":                             {"c=a%20b", "c=x; c=2", "R=1; G=2"},
		"in: cookie, explode: false":             {"c=a%20b", "c=x,2", "c=R,1,G,2"},

		"in: header, content: {application/json: {}}": {`"a b"`, `["x",2]`, `{"R":1,"G":2}`},
	} {
		path := "/a"
		if strings.Contains(parameter, "path") {
			path = "/a/{c}"
		}
		for i, value := range values {
			if got := sent(t, v3, path, "parameters: [{name: c, "+parameter+"}]", `{"c":`+value+`}`); got != want[i] {
				t.Errorf("%s sends %s as %s, want %s", parameter, value, got, want[i])
			}
		}
	}
}

func TestAwkwardValuesAndBodies(t *testing.T) {
	form := func(contentType, encoding string) string {
		return "requestBody: {content: {" + contentType + ": {schema: {properties: {c: {type: object}}}, encoding: {" + encoding + "}}}}"
	}
	const urlencoded, multipart = "application/x-www-form-urlencoded", "multipart/form-data"
	for _, c := range [][5]string{
		{v3, "/a", "parameters: [{name: c, in: query, explode: false}]", `["x,y","z"]`, "?c=x%2Cy,z"},
		{v3, "/a", "parameters: [{name: c, in: query, explode: false}]", `[["x"]]`, "refused"},
		{v3, "/a", "parameters: [{name: c, in: query, style: pipeDelimited}]", `["x|y"]`, "refused"},
		{v3, "/a", "parameters: [{name: c, in: query, allowReserved: true}]", `"x/y:z&a=#"`, "?c=x/y:z%26a=%23"},
		{v3, "/a/{c}", "parameters: [{name: c, in: path, style: label}]", `"."`, "refused"},
		{v3, "/a/{c}", "parameters: [{name: c, in: path}]", `[]`, "refused"},
		{v3, "/a", form(urlencoded, "c: {style: deepObject}"), `[{"k":["x"]},"y"]`, "c[0][k][0]=x&c[1]=y"},
		{v3, "/a", form(urlencoded, "c: {style: deepObject}"), `[]`, "c="},
		{v3, "/a", form(urlencoded, "c: {explode: false}"), `[1,2]`, "c=1,2"},
		{v3, "/a", form(urlencoded, "c: {contentType: application/json}"), `{"k": 1}`, "c=%7B%22k%22%3A1%7D"},
		{v3, "/a", form(urlencoded, ""), `{"k":1}`, "c[k]=1"},
		{v3, "/a", form(multipart, ""), `{"k":1}`, `c(application/json){"k":1} `},
		{v3, "/a", form(multipart, "c: {style: deepObject}"), `{"k":1}`, `c[k]()1 `},
		{v3, "/a", form(multipart, "c: {contentType: text/csv}"), `["a,b","c"]`, `c(text/csv)a,b c(text/csv)c `},
		{v2, "/a", "parameters: [{name: c, in: formData, type: array}]", `[1,2]`, "c=1,2"},
		{v2, "/a", "parameters: [{name: c, in: formData, type: array, collectionFormat: multi}]", `[1,2]`, "c=1&c=2"},
		{v2, "/a", "parameters: [{name: c, in: query, type: array, collectionFormat: tsv}]", `[1,2]`, "?c=1%092"},
		{v2, "/a", "parameters: [{name: c, in: header, type: array, collectionFormat: pipes}]", `[1,2]`, "1|2"},
	} {
		if got := sent(t, c[0], c[1], c[2], `{"c":`+c[3]+`}`); got != c[4] {
			t.Errorf("%s sends %s as %s, want %s", c[2], c[3], got, c[4])
		}
	}
}
