package openapitool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

// An operation is an Operation before the config has had its say. Its endpoint's URL is only the path.
type operation struct {
	Name, Description string
	Input, Output     []byte
	Endpoint          httptool.Endpoint
	// Server may be relative to where the spec is.
	Server    string
	Arguments []argument
}

// A reader reads the operations of one spec.
type reader struct {
	resolver
	root node
	// swagger is true for version 2.0.
	swagger bool
}

var notWord = regexp.MustCompile(`[^A-Za-z0-9]+`)

func readSpec(ctx context.Context, files *files) (outline, error) {
	tree, err := files.tree(ctx, "")
	if err != nil {
		return outline{}, err
	}
	r := reader{resolver: resolver{ctx: ctx, files: files}, root: node{value: tree}}
	if r.swagger = r.root.has("swagger"); !r.swagger && !r.root.has("openapi") {
		return outline{}, errors.New("it has no openapi or swagger key: give the JSON or YAML spec itself, not the page that shows it")
	}
	read := outline{Unreadable: map[string]string{}, Files: map[string]version{}}
	// leftOut reports whether a fault was met since it was last called, and notes it under a name.
	leftOut := func(name string) bool {
		err := r.err
		if r.err = nil; err != nil {
			read.Unreadable[name] = tool.Excerpt(files.options.Redactor.Text(err.Error()))
		}
		return err != nil
	}
	taken := map[string]bool{}
	for _, path := range r.root.get("paths").keys() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item := r.resolve(r.root.get("paths").get(path))
		leftOut(words(path))
		for _, method := range []string{"get", "head", "post", "put", "patch", "delete"} {
			if !item.has(method) {
				continue
			}
			op := r.resolve(item.get(method))
			name := op.text("operationId")
			if name == "" || taken[name] {
				name = words(method + "_" + path)
			}
			for taken[name] {
				name += "_"
			}
			taken[name] = true
			if made := r.operation(name, strings.ToUpper(method), path, item, op); !leftOut(name) {
				read.Operations = append(read.Operations, made)
			}
		}
	}
	markCredentials(read.Operations, r.keyNames())
	for name, file := range files.fetched {
		read.Files[name] = file.version
	}
	return read, ctx.Err()
}

func words(text string) string { return strings.Trim(notWord.ReplaceAllString(text, "_"), "_") }

func (r *reader) operation(name, method, path string, item, op node) operation {
	made := operation{Name: name, Server: r.server(item, op), Description: strings.TrimSpace(op.text("summary"))}
	if _, ok := op.value.(object); !ok {
		r.fail("it is not an object")
	}
	if op.text("summary") != op.text("description") {
		made.Description = strings.TrimSpace(op.text("summary") + "\n" + op.text("description"))
	}
	path, _, _ = strings.Cut(path, "#")
	in := inputs{reader: r, properties: object{}, endpoint: httptool.Endpoint{URL: path, Method: method, NoBody: true}}
	parameters := r.parameters(item, op)
	in.addParameters(parameters)
	if method != http.MethodGet && method != http.MethodHead {
		in.addBody(r.body(op, parameters))
	}
	probe := in.endpoint
	probe.URL = join("http://host", path)
	if err := probe.Check(); err != nil {
		r.fail("%w", err)
	}
	made.Endpoint, made.Arguments = in.endpoint, in.arguments
	schema := object{"type": "object", "properties": in.properties, "required": in.required, "additionalProperties": false}
	if made.Input = r.standalone(node{value: schema}, true); !compiles(made.Input) {
		r.fail("its parameters do not make a valid JSON Schema")
	}
	output, announces := r.success(op)
	if output.value != nil && method != http.MethodHead {
		made.Output = r.standalone(output, false)
	}
	if announces {
		made.Output = tool.SchemaWithHeaders(made.Output, nil)
		made.Description = strings.TrimSpace(made.Description + "\nA reply's Location and Retry-After are in the result as _headers.location and _headers.retry_after.")
	}
	if !compiles(made.Output) {
		made.Output = nil
	}
	return made
}

func compiles(schema json.RawMessage) bool {
	return plan.Catalog{"t": {Name: "t", Output: schema}}.Check(nil) == nil
}

func (r *reader) server(item, op node) string {
	if r.swagger {
		base := "/" + strings.TrimPrefix(r.root.text("basePath"), "/")
		// A missing host or scheme is the one that served the spec.
		host := cmp.Or(r.root.text("host"), r.files.root.Host)
		if host == "" {
			return base
		}
		return cmp.Or(append(r.root.texts("schemes"), r.files.root.Scheme, "https")...) + "://" + host + base
	}
	servers := slices.Concat(op.list("servers"), item.list("servers"), r.root.list("servers"))
	if len(servers) == 0 {
		return "/"
	}
	address, variables := servers[0].text("url"), servers[0].get("variables")
	for _, name := range variables.keys() {
		port, _ := variables.get(name).get("default").value.(json.Number)
		address = strings.ReplaceAll(address, "{"+name+"}", cmp.Or(variables.get(name).text("default"), string(port)))
	}
	return address
}

// success returns the schema of the operation's 2xx replies, if any has one, and whether one of them answers in its headers.
func (r *reader) success(op node) (schema node, announces bool) {
	var shapes []any
	seen := map[string]bool{}
	responses := op.get("responses")
	for _, status := range responses.keys() {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		response := r.resolve(responses.get(status))
		content := response.get("content")
		if r.swagger {
			content = r.offered(op, "produces", response.get("schema"))
		}
		contentType, encoding := pick(content.keys())
		shape := r.resolve(child(content.get(contentType).get("schema")))
		if encoding == httptool.JSON && shape.value != nil && (shape.target == "" || !seen[shape.target]) {
			shapes, seen[shape.target] = append(shapes, shape), true
		}
		announces = announces || status == "201" && shape.value == nil || slices.ContainsFunc(response.get("headers").keys(), func(name string) bool {
			return slices.Contains(tool.AnswerHeaders, strings.ToLower(name))
		})
	}
	switch len(shapes) {
	case 0:
		return node{}, announces
	case 1:
		return shapes[0].(node), announces
	}
	return node{value: object{"anyOf": shapes}}, announces
}

// offered returns what version 3 calls content, from the consumes or produces of version 2.0.
func (r *reader) offered(op node, key string, schema node) node {
	types := r.root.texts(key)
	if op.has(key) {
		types = op.texts(key)
	}
	if len(types) == 0 {
		types = []string{"application/json"}
	}
	content := object{}
	for _, contentType := range types {
		content[contentType] = object{"schema": schema}
	}
	return node{value: content}
}

// pick returns the content type that suits a tool best.
func pick(types []string) (contentType, encoding string) {
	for _, choice := range [][2]string{
		{"application/json", httptool.JSON}, {"json", httptool.JSON}, {"*/*", httptool.JSON},
		{"x-www-form-urlencoded", httptool.Form}, {"multipart/form-data", httptool.Multipart}, {"", httptool.Text},
	} {
		if slices.Contains(types, choice[0]) {
			return choice[0], choice[1]
		}
		if i := slices.IndexFunc(types, func(t string) bool { return strings.Contains(t, choice[0]) }); i >= 0 {
			return types[i], choice[1]
		}
	}
	return "", ""
}
