package openapitool

import (
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
)

// A body is what an operation takes, in the one content type that is used. The zero body is none.
type body struct {
	contentType, encoding string
	schema                node
	required              bool
	styles                map[string]httptool.Style
}

func (r *reader) body(op node, parameters []node) body {
	request := r.resolve(op.get("requestBody"))
	content := request.get("content")
	for _, p := range parameters {
		switch p.text("in") {
		case "formData":
			return r.formData(op, parameters)
		case "body":
			request, content = p, r.offered(op, "consumes", p.get("schema"))
		}
	}
	b := body{required: request.flag("required"), styles: map[string]httptool.Style{}}
	b.contentType, b.encoding = pick(content.keys())
	media := content.get(b.contentType)
	b.schema = r.resolve(child(media.get("schema")))
	for _, name := range media.get("encoding").keys() {
		entry := media.get("encoding").get(name)
		contentType, _, _ := strings.Cut(entry.text("contentType"), ",")
		if entry.has("style") || entry.has("explode") || entry.has("allowReserved") {
			b.styles[name] = r.style(entry, "form")
		} else if strings.Contains(contentType, "json") || b.encoding == httptool.Multipart && contentType != "" && !strings.ContainsAny(contentType, "*\r\n") {
			b.styles[name] = httptool.Style{ContentType: contentType}
		}
	}
	return b
}

// formData returns the form that the parameters of version 2.0 describe.
func (r *reader) formData(op node, parameters []node) body {
	b := body{contentType: "application/x-www-form-urlencoded", encoding: httptool.Form, styles: map[string]httptool.Style{}}
	if consumes := r.offered(op, "consumes", node{}); consumes.has("multipart/form-data") && !consumes.has(b.contentType) {
		b.contentType, b.encoding = "multipart/form-data", httptool.Multipart
	}
	properties, required := object{}, []any{}
	for _, p := range parameters {
		if name := p.text("name"); p.text("in") == "formData" {
			properties[name], b.styles[name] = r.parameterSchema(p), r.style(p, "form")
			if p.flag("required") {
				required, b.required = append(required, name), true
			}
		}
	}
	b.schema = node{value: object{"type": "object", "properties": properties, "required": required}}
	return b
}

// addBody makes a body's fields arguments if it can, and otherwise the body itself.
func (in *inputs) addBody(b body) {
	if b.contentType == "" {
		return
	}
	e := &in.endpoint
	e.NoBody, e.Encoding, e.Fields = false, b.encoding, b.styles
	if b.encoding != httptool.Multipart && !strings.Contains(b.contentType, "*") {
		e.ContentType = b.contentType
	}
	if b.encoding == httptool.Text {
		b.schema = node{value: object{"type": "string"}}
	}
	fields := flatObject{properties: map[string]node{}}
	flat := in.gather(&fields, b.schema, 0)
	names := slices.Sorted(maps.Keys(fields.properties))
	for _, name := range names {
		// An object in a multipart body is a JSON part, unless the spec says otherwise.
		if _, stated := b.styles[name]; !stated && b.encoding == httptool.Multipart && in.holdsObjects(fields.properties[name]) {
			e.Fields[name] = httptool.Style{ContentType: "application/json"}
		}
	}
	clashes := func(name string) bool { return in.properties[name] != nil }
	if flat && len(names) > 0 && !slices.ContainsFunc(names, clashes) {
		for _, name := range names {
			in.add(name, fields.properties[name], false)
			if b.encoding != httptool.JSON {
				in.arguments = append(in.arguments, argument{Arg: name, In: "form", Name: name, about: fields.properties[name].text("description")})
			}
		}
		for _, name := range fields.required {
			in.required = append(in.required, name)
		}
		return
	}
	for e.Body = "body"; clashes(e.Body); {
		e.Body = "request_" + e.Body
	}
	in.add(e.Body, b.schema, b.required)
}

func (r *reader) holdsObjects(schema node) bool {
	if schema = r.resolve(schema); schema.has("items") {
		schema = r.resolve(schema.get("items"))
	}
	return schema.has("properties") || slices.Contains(schema.texts("type"), "object")
}

type flatObject struct {
	properties map[string]node
	required   []string
}

// gather merges a plain object and its allOf into to. It returns false for any other schema.
func (r *reader) gather(to *flatObject, schema node, depth int) bool {
	extra, types := schema.get("additionalProperties").value, schema.texts("type")
	if depth > maxDepth || schema.has("oneOf") || schema.has("anyOf") || extra != nil && extra != false || len(types) > 0 && !slices.Contains(types, "object") {
		return false
	}
	for _, part := range schema.list("allOf") {
		if !r.gather(to, r.resolve(part), depth+1) {
			return false
		}
	}
	for _, name := range schema.get("properties").keys() {
		to.properties[name] = child(schema.get("properties").get(name))
	}
	to.required = append(to.required, schema.texts("required")...)
	return true
}
