package openapitool

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

var notWord = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (o Options) operations(doc *openapi3.T, location *url.URL) ([]Operation, error) {
	var operations []Operation
	taken := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(doc.Paths.Map())) {
		item := doc.Paths.Value(path)
		byMethod := item.Operations()
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
			op := byMethod[method]
			if op == nil {
				continue
			}
			servers := slices.Concat(item.Servers, doc.Servers)
			if op.Servers != nil {
				servers = slices.Concat(*op.Servers, servers)
			}
			base, err := o.base(servers, location)
			if err != nil {
				return nil, err
			}
			name := op.OperationID
			if name == "" || taken[name] {
				name = strings.Trim(notWord.ReplaceAllString(strings.ToLower(method)+"_"+path, "_"), "_")
			}
			for taken[name] {
				name += "_"
			}
			taken[name] = true
			operations = append(operations, o.operation(name, method, join(base, path), item, op))
		}
	}
	return operations, nil
}

func (o Options) base(servers openapi3.Servers, location *url.URL) (string, error) {
	if o.BaseURL != "" {
		return o.BaseURL, nil
	}
	address := "/"
	if len(servers) > 0 {
		address = servers[0].URL
		for name, variable := range servers[0].Variables {
			address = strings.ReplaceAll(address, "{"+name+"}", variable.Default)
		}
	}
	base, err := location.Parse(address)
	if err != nil || httptool.CheckURL(base.String()) != nil {
		return "", errors.New("the spec does not say where the API is: add base_url")
	}
	return base.String(), nil
}

// join puts a path between a base URL and its query.
func join(base, path string) string {
	base, query, _ := strings.Cut(base, "?")
	path, _, _ = strings.Cut(path, "#")
	address := strings.TrimRight(base, "/") + "/" + strings.TrimPrefix(path, "/")
	switch {
	case query == "":
		return address
	case strings.Contains(path, "?"):
		return address + "&" + query
	}
	return address + "?" + query
}

func (o Options) operation(name, method, address string, item *openapi3.PathItem, op *openapi3.Operation) Operation {
	spec := plan.Tool{Name: name, Description: strings.TrimSpace(op.Summary + "\n" + op.Description), Effect: plan.Write}
	if op.Summary == op.Description {
		spec.Description = strings.TrimSpace(op.Summary)
	}
	endpoint := httptool.Endpoint{URL: address, Method: method, Headers: o.Headers, NoBody: true}
	input := openapi3.NewObjectSchema().WithoutAdditionalProperties()
	addParameters(input, &endpoint, slices.Concat(op.Parameters, item.Parameters))
	if method == http.MethodGet || method == http.MethodHead {
		spec.Effect = plan.Read
	} else if op.RequestBody != nil {
		addBody(input, &endpoint, op.RequestBody.Value)
	}
	spec.Input = o.Redactor.JSON(standalone(input, true))
	if output := success(op); output != nil && method != http.MethodHead {
		spec.Output = o.Redactor.JSON(standalone(output, false))
	}
	spec.Description = o.Redactor.Text(spec.Description)
	return Operation{spec, endpoint}
}

// addParameters takes the first of any two with one name and place, and path parameters before the rest.
func addParameters(input *openapi3.Schema, endpoint *httptool.Endpoint, parameters openapi3.Parameters) {
	for _, name := range endpoint.Placeholders() {
		input.Properties[name] = openapi3.NewStringSchema().NewRef()
		if p := parameters.GetByInAndName(openapi3.ParameterInPath, name); p != nil {
			input.Properties[name] = parameterSchema(p)
		}
		if !slices.Contains(input.Required, name) {
			input.Required = append(input.Required, name)
		}
	}
	for _, ref := range parameters {
		p := ref.Value
		if !slices.Contains([]string{"query", "header", "cookie"}, p.In) || parameters.GetByInAndName(p.In, p.Name) != p || supplied(endpoint, p) {
			continue
		}
		param := httptool.Param{Arg: p.Name, In: p.In, Name: p.Name}
		if input.Properties[param.Arg] != nil {
			param.Arg = p.In + "_" + p.Name
		}
		form := cmp.Or(p.Style, "form") == "form"
		explode := p.Explode == nil && form || p.Explode != nil && *p.Explode
		param.Spread = explode && form && p.In == openapi3.ParameterInQuery
		if !explode {
			param.Separator = cmp.Or(map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}[p.Style], ",")
		}
		input.Properties[param.Arg] = parameterSchema(p)
		if p.Required {
			input.Required = append(input.Required, param.Arg)
		}
		endpoint.Params = append(endpoint.Params, param)
	}
}

// supplied reports whether the config or the engine sets a parameter, so that no plan does.
func supplied(endpoint *httptool.Endpoint, p *openapi3.Parameter) bool {
	if p.In == openapi3.ParameterInHeader {
		ours := append(slices.Collect(maps.Keys(endpoint.Headers)), "Accept", "Content-Type", "Authorization", "Idempotency-Key", "Host")
		return slices.ContainsFunc(ours, func(name string) bool { return strings.EqualFold(name, p.Name) })
	}
	_, query, _ := strings.Cut(endpoint.URL, "?")
	values, _ := url.ParseQuery(query)
	return p.In == openapi3.ParameterInQuery && values.Has(p.Name)
}

func parameterSchema(p *openapi3.Parameter) *openapi3.SchemaRef {
	// A parameter with content in place of a schema is text that the caller has encoded.
	schema := *openapi3.NewStringSchema()
	if p.Schema != nil && p.Schema.Value != nil {
		schema = *p.Schema.Value
	}
	schema.Description, schema.ReadOnly = cmp.Or(p.Description, schema.Description), false
	return schema.NewRef()
}

// addBody makes a body's fields arguments if it can, and otherwise the body itself.
func addBody(input *openapi3.Schema, endpoint *httptool.Endpoint, body *openapi3.RequestBody) {
	contentType, encoding := pick(body.Content)
	if contentType == "" {
		return
	}
	endpoint.NoBody, endpoint.Encoding = false, encoding
	if encoding != httptool.Multipart && !strings.Contains(contentType, "*") {
		endpoint.ContentType = contentType
	}
	schema := &openapi3.Schema{}
	if media := body.Content[contentType]; encoding == httptool.Text {
		schema = openapi3.NewStringSchema()
	} else if media != nil && media.Schema != nil {
		schema = media.Schema.Value
	}
	fields := openapi3.NewObjectSchema()
	clashes := func(name string) bool { return input.Properties[name] != nil }
	if gather(fields, schema, 0) && len(fields.Properties) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(fields.Properties)), clashes) {
		maps.Copy(input.Properties, fields.Properties)
		input.Required = append(input.Required, fields.Required...)
		return
	}
	for endpoint.Body = "body"; clashes(endpoint.Body); {
		endpoint.Body = "request_" + endpoint.Body
	}
	input.Properties[endpoint.Body] = schema.NewRef()
	if body.Required {
		input.Required = append(input.Required, endpoint.Body)
	}
}

// gather merges a plain object and its allOf into to. It returns false for any other schema.
func gather(to, schema *openapi3.Schema, depth int) bool {
	extra := schema.AdditionalProperties
	if depth > maxDepth || len(schema.OneOf)+len(schema.AnyOf) > 0 || extra.Schema != nil || extra.Has != nil && *extra.Has || !schema.Type.Permits("object") {
		return false
	}
	for _, part := range schema.AllOf {
		if !gather(to, part.Value, depth+1) {
			return false
		}
	}
	maps.Copy(to.Properties, schema.Properties)
	to.Required = append(to.Required, schema.Required...)
	return true
}

// pick returns the content type that suits a tool best.
func pick(content openapi3.Content) (contentType, encoding string) {
	types := slices.Sorted(maps.Keys(content))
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

// success returns the schema of the operation's 2xx replies, if any has one.
func success(op *openapi3.Operation) *openapi3.Schema {
	var shapes openapi3.SchemaRefs
	responses := op.Responses.Map()
	for _, status := range slices.Sorted(maps.Keys(responses)) {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		content := responses[status].Value.Content
		if contentType, encoding := pick(content); encoding == httptool.JSON && content[contentType] != nil && content[contentType].Schema != nil {
			shape := content[contentType].Schema
			if !slices.ContainsFunc(shapes, func(known *openapi3.SchemaRef) bool { return known.Value == shape.Value }) {
				shapes = append(shapes, shape)
			}
		}
	}
	switch len(shapes) {
	case 0:
		return nil
	case 1:
		return shapes[0].Value
	}
	return &openapi3.Schema{AnyOf: shapes}
}
