package tool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

// HeadersField is the field of a result that holds headers of its reply.
const HeadersField = "_headers"

// AnswerHeaders are part of any answer: they say where the new thing is, and when to ask again.
var AnswerHeaders = []string{"location", "operation-location", "retry-after"}

// HeaderField returns a header's name under HeadersField, such as retry_after.
func HeaderField(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }

// WithHeaders returns the result with the page's AnswerHeaders and those that are asked for. A result
// that is no object has no place for them. It goes under "body" if any are asked for, and otherwise stays as it is.
func (p Page) WithHeaders(asked []string) json.RawMessage {
	kept := map[string]string{}
	for _, name := range slices.Concat(AnswerHeaders, asked) {
		if value, ok := p.Headers[strings.ToLower(name)]; ok {
			kept[HeaderField(name)] = value
		}
	}
	if len(asked) == 0 && (len(kept) == 0 || p.Result[0] != '{') {
		return p.Result
	}
	members := []rawjson.Member{rawjson.Pair("body", p.Result)}
	if p.Result[0] == '{' {
		members = rawjson.Members(p.Result)
	}
	// The service's own field of that name is never replaced.
	if rawjson.Lookup(members, HeadersField) != nil {
		return p.Result
	}
	return rawjson.Object(append(members, rawjson.Pair(HeadersField, rawjson.MustEncode(kept)))...)
}

// SchemaWithHeaders returns the schema of what WithHeaders gives, from that of the body.
func SchemaWithHeaders(body json.RawMessage, asked []string) json.RawMessage {
	type object = map[string]json.RawMessage
	var keywords object
	if json.Unmarshal(body, &keywords) != nil || keywords == nil {
		return body
	}
	properties := object{}
	if kind := string(keywords["type"]); kind != "" && !strings.Contains(kind, "object") {
		if len(asked) == 0 {
			return body
		}
		properties["body"] = body
		defs := keywords["$defs"]
		if keywords = (object{"type": rawjson.Quote("object")}); defs != nil {
			keywords["$defs"] = defs
		}
	} else if json.Unmarshal(keywords["properties"], &properties) != nil || properties == nil {
		return body
	}
	headers := object{}
	for _, name := range slices.Concat(AnswerHeaders, asked) {
		headers[HeaderField(name)] = json.RawMessage(`{"type":"string"}`)
	}
	properties[HeadersField] = rawjson.MustEncode(object{"type": rawjson.Quote("object"), "properties": rawjson.MustEncode(headers)})
	keywords["properties"] = rawjson.MustEncode(properties)
	return rawjson.MustEncode(keywords)
}
