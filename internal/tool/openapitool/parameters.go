package openapitool

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
)

// inputs gathers the arguments of one operation, and where each of them goes.
type inputs struct {
	*reader
	properties object
	required   []any
	endpoint   httptool.Endpoint
	arguments  []argument
}

func (in *inputs) add(name string, schema node, required bool) {
	if in.properties[name] = schema; required {
		in.required = append(in.required, name)
	}
}

// parameters returns an operation's own parameters, and those of its path that it does not replace.
func (r *reader) parameters(item, op node) (all []node) {
	for _, owner := range []node{op, item} {
		if _, ok := owner.get("parameters").value.([]any); !ok && owner.has("parameters") {
			r.fail("its parameters are not a list")
		}
		for _, p := range owner.list("parameters") {
			p = r.resolve(p)
			switch place := p.text("in"); {
			case place != "body" && (p.text("name") == "" || !slices.Contains([]string{"path", "query", "header", "cookie", "formData"}, place)):
				r.fail("the parameter %q has no name, or no known place under in", p.text("name"))
			case find(all, place, p.text("name")).value == nil:
				all = append(all, p)
			}
		}
	}
	return all
}

func find(parameters []node, place, name string) node {
	for _, p := range parameters {
		if p.text("in") == place && p.text("name") == name {
			return p
		}
	}
	return node{}
}

// ownHeaders are never a plan's to set.
var ownHeaders = []string{"accept", "content-type", "content-length", "authorization", "idempotency-key", "host"}

// addParameters gives path parameters the first choice of names.
func (in *inputs) addParameters(parameters []node) {
	in.endpoint.Path = map[string]httptool.Style{}
	for _, name := range in.endpoint.Placeholders() {
		p := find(parameters, "path", name)
		in.add(name, in.parameterSchema(p), true)
		in.endpoint.Path[name] = in.style(p, "simple")
	}
	for _, p := range parameters {
		param := httptool.Param{Arg: p.text("name"), In: p.text("in"), Name: p.text("name")}
		switch {
		case param.In == "query" || param.In == "cookie":
			param.Style = in.style(p, "form")
		case param.In == "header" && !slices.Contains(ownHeaders, strings.ToLower(param.Name)):
			param.Style = in.style(p, "simple")
		default:
			continue
		}
		if in.properties[param.Arg] != nil {
			param.Arg = param.In + "_" + param.Name
		}
		in.add(param.Arg, in.parameterSchema(p), p.flag("required"))
		in.endpoint.Params = append(in.endpoint.Params, param)
		in.arguments = append(in.arguments, argument{Arg: param.Arg, In: param.In, Name: param.Name, about: p.text("description")})
	}
}

var (
	styles = []string{"simple", "label", "matrix", "form", "deepObject", "spaceDelimited", "pipeDelimited"}
	// collectionFormats holds the styles of version 2.0, but for csv and multi.
	collectionFormats = map[string]string{"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
)

// style reads a parameter or an entry of a body's encoding. usual is the default style in its place.
func (r *reader) style(p node, usual string) httptool.Style {
	if r.swagger {
		format := p.text("collectionFormat")
		return httptool.Style{Name: cmp.Or(collectionFormats[format], usual), Explode: format == "multi"}
	}
	if types := p.get("content").keys(); len(types) > 0 {
		return httptool.Style{ContentType: types[0]}
	}
	style := httptool.Style{Name: cmp.Or(p.text("style"), usual), AllowReserved: p.flag("allowReserved")}
	if !slices.Contains(styles, style.Name) {
		r.fail("%q is not a style", style.Name)
	}
	style.Explode = p.flag("explode") || !p.has("explode") && style.Name == "form"
	return style
}

func (r *reader) parameterSchema(p node) node {
	schema := node{value: object{"type": "string"}}
	switch types := p.get("content").keys(); {
	case len(types) > 0:
		// A plan may give the value, or text that it has encoded itself.
		schema = node{value: object{"anyOf": []any{p.get("content").get(types[0]).get("schema"), schema}}}
	case p.has("schema"):
		schema = r.resolve(p.get("schema"))
	case p.has("type"):
		// In version 2.0, a parameter is its own schema.
		schema = p
	}
	fields, _ := schema.value.(object)
	described := object{}
	maps.Copy(described, fields)
	described["description"], described["readOnly"] = cmp.Or(p.text("description"), schema.text("description")), false
	return node{value: described, file: schema.file}
}
