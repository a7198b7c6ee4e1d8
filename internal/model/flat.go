package model

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/rawjson"
)

const (
	// maxInlinedBytes bounds what references may add to one schema.
	maxInlinedBytes = 64 << 10
	maxSchemaDepth  = 64
)

// flattened returns p with no allOf in its schemas. Gemini refuses the keyword,
// and vLLM's grammar takes one with several parts for "anything".
func flattened(p wire.Prompt) wire.Prompt {
	p.Schema, p.Tools = flatten(p.Schema), slices.Clone(p.Tools)
	for i, tool := range p.Tools {
		p.Tools[i].Input = flatten(tool.Input)
	}
	return p
}

// flatten merges the parts of each allOf into the schema that holds it. What
// cannot be merged is left out, so the result allows all that the original does,
// and perhaps more. Replies and arguments are checked against the original.
func flatten(schema json.RawMessage) json.RawMessage {
	if !bytes.Contains(schema, []byte(`"allOf"`)) {
		return schema
	}
	f := flattener{root: schema, room: maxInlinedBytes}
	return f.schema(schema, 0)
}

type flattener struct {
	root json.RawMessage
	room int
	// open are the references that are being inlined.
	open []string
}

// The keywords that hold schemas: one or a list of them, or one under each name.
var (
	schemaKeywords = strings.Fields("items prefixItems additionalItems contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties anyOf oneOf then else")
	namingKeywords = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
	// A looser schema under these would make the whole stricter.
	negatingKeywords = []string{"not", "if"}
	// These depend on their neighbours, so they cannot move to another schema.
	boundKeywords = strings.Fields("if then else prefixItems additionalItems unevaluatedItems unevaluatedProperties patternProperties minContains maxContains $id $anchor $schema")
)

func (f *flattener) schema(value json.RawMessage, depth int) json.RawMessage {
	if depth > maxSchemaDepth {
		return json.RawMessage("{}")
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil && list != nil {
		for i := range list {
			list[i] = f.schema(list[i], depth+1)
		}
		return encodeList(list)
	}
	keys := readKeys(value)
	if keys == nil {
		return value
	}
	defer func(n int) { f.open = f.open[:n] }(len(f.open))
	keys = f.merged(keys, depth)
	for _, keyword := range negatingKeywords {
		if bytes.Contains(keys.get(keyword), []byte(`"allOf"`)) {
			keys = keys.without(keyword)
		}
	}
	if bytes.Contains(keys.get("oneOf"), []byte(`"allOf"`)) && keys.get("anyOf") == nil {
		// Looser branches may overlap.
		keys[keys.index("oneOf")].Key = "anyOf"
	}
	for i, k := range keys {
		if slices.Contains(schemaKeywords, k.Key) {
			keys[i].Value = f.schema(k.Value, depth+1)
		} else if named := readKeys(k.Value); named != nil && slices.Contains(namingKeywords, k.Key) {
			for j := range named {
				named[j].Value = f.schema(named[j].Value, depth+1)
			}
			keys[i].Value = named.encode()
		}
	}
	return keys.encode()
}

// merged returns keys with the parts of their allOf in its place.
func (f *flattener) merged(keys keyList, depth int) keyList {
	var parts []json.RawMessage
	_ = json.Unmarshal(keys.get("allOf"), &parts)
	keys = keys.without("allOf")
	for _, value := range parts {
		part := readKeys(value)
		if part == nil || depth > maxSchemaDepth {
			continue
		}
		if ref := part.get("$ref"); ref != nil {
			target := f.resolve(ref)
			if target == nil && len(parts) == 1 {
				// A schema that holds itself stays a reference.
				return append(keys.without("$ref"), rawjson.Pair("$ref", ref))
			}
			part = part.without("$ref")
			keys = keys.and(f.merged(keyList{rawjson.Pair("allOf", encodeList([]json.RawMessage{target}))}, depth+1))
		}
		keys = keys.and(f.merged(part, depth+1))
	}
	return keys
}

// resolve returns what a reference within the schema names, or nil if it cannot be inlined.
func (f *flattener) resolve(value json.RawMessage) json.RawMessage {
	var ref string
	_ = json.Unmarshal(value, &ref)
	path, local := strings.CutPrefix(ref, "#/")
	if !local || f.room <= 0 || slices.Contains(f.open, ref) {
		return nil
	}
	target := f.root
	for name := range strings.SplitSeq(path, "/") {
		target = readKeys(target).get(strings.NewReplacer("~1", "/", "~0", "~").Replace(name))
	}
	// Each search has a cost too, so that many small references cannot take long.
	if f.room -= len(target) + 64; f.room < 0 {
		return nil
	}
	f.open = append(f.open, ref)
	return target
}

// A keyList is a JSON object that keeps its order, as llama.cpp's grammar does.
type keyList []rawjson.Member

// readKeys gives nil for a value that is not an object.
func readKeys(value json.RawMessage) keyList { return rawjson.Members(value) }

func (l keyList) index(name string) int {
	return slices.IndexFunc(l, func(k rawjson.Member) bool { return k.Key == name })
}

func (l keyList) get(name string) json.RawMessage { return rawjson.Lookup(l, name) }

func (l keyList) without(name string) keyList {
	return slices.DeleteFunc(l, func(k rawjson.Member) bool { return k.Key == name })
}

// and adds the keywords of another schema. Where both have one that cannot be
// joined, the first stands.
func (l keyList) and(other keyList) keyList {
	if other.get("patternProperties") != nil {
		other = other.without("additionalProperties")
	}
	if other.get("prefixItems") != nil {
		other = other.without("items")
	}
	for _, k := range other {
		i := l.index(k.Key)
		switch {
		case slices.Contains(boundKeywords, k.Key):
		case i < 0:
			l = append(l, k)
		case k.Key == "required":
			var names, more []string
			_, _ = json.Unmarshal(l[i].Value, &names), json.Unmarshal(k.Value, &more)
			for _, name := range more {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
			l[i].Value, _ = json.Marshal(append([]string{}, names...))
		case k.Key == "items":
			l[i].Value = both(l[i].Value, k.Value)
		case k.Key == "properties":
			properties := readKeys(l[i].Value)
			for _, property := range readKeys(k.Value) {
				if j := properties.index(property.Key); j >= 0 {
					properties[j].Value = both(properties[j].Value, property.Value)
				} else {
					properties = append(properties, property)
				}
			}
			l[i].Value = properties.encode()
		}
	}
	return l
}

// both is an allOf, which is merged in its turn.
func both(a, b json.RawMessage) json.RawMessage {
	return rawjson.Object(rawjson.Pair("allOf", encodeList([]json.RawMessage{a, b})))
}

// encode differs from rawjson.Object in that it escapes <, > and & in names, as encodeList does.
func (l keyList) encode() json.RawMessage {
	members := make([][]byte, len(l))
	for i, k := range l {
		name, _ := json.Marshal(k.Key)
		members[i] = slices.Concat(name, []byte(":"), k.Value)
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

func encodeList(values []json.RawMessage) json.RawMessage {
	data, _ := json.Marshal(append([]json.RawMessage{}, values...)) // Each came from valid JSON.
	return data
}
