package yamldoc

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// parseJSON builds the tree of text that is known to be valid JSON. YAML parsers
// are slower, and refuse some JSON: surrogate pairs, long keys, leading tabs.
func parseJSON(text []byte) (*Node, error) {
	r := jsonReader{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	root := r.value(0)
	if r.faults != nil {
		return nil, r.faults
	}
	return root, nil
}

type jsonReader struct {
	text         []byte
	decoder      *json.Decoder
	offset, line int
	faults       Errors
	stopped      bool
}

func (r *jsonReader) token() json.Token {
	token, _ := r.decoder.Token() // The text is valid.
	end := int(r.decoder.InputOffset())
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	return token
}

func (r *jsonReader) value(depth int) *Node {
	token := r.token()
	n := &Node{Line: r.line, Text: "null"}
	switch token := token.(type) {
	case bool:
		n.Kind, n.Text = Bool, strconv.FormatBool(token)
	case json.Number:
		n.Kind, n.Text = Number, token.String()
	case string:
		n.Kind, n.Text, n.Quoted = String, token, true
	case json.Delim:
		if depth >= MaxDepth {
			r.faults, r.stopped = tooDeep(r.line), true
		}
		n.Kind, n.Text = List, ""
		if token == '{' {
			n.Kind = Map
		}
		seen := map[string]int{}
		for !r.stopped && r.decoder.More() {
			if n.Kind == Map {
				key, _ := r.token().(string)
				if first, ok := seen[key]; ok && len(r.faults) < maxFaults {
					r.faults = append(r.faults, errorAt(r.line, repeatedKey, excerpt(key), first)...)
				}
				seen[key] = r.line
				n.Keys, n.KeyLines = append(n.Keys, key), append(n.KeyLines, r.line)
			}
			n.Items = append(n.Items, r.value(depth+1))
		}
		r.token()
	}
	return n
}
