package model

import (
	"bytes"
	"encoding/json"
	"strings"
)

// details gathers OpenRouter's reasoning_details. A stream sends one block in
// pieces, with its signature last, and the provider takes back only whole blocks.
type details struct{ blocks []*detail }

type detail struct {
	fields object
	// text is the value of the field textKey, if the block is of a type with text.
	textKey string
	text    strings.Builder
}

var detailTextKeys = map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}

// add takes the details of a reply, or of one event, and returns their text.
func (d *details) add(value json.RawMessage, partial bool) string {
	var pieces []object
	// Any other shape holds nothing that could be sent back.
	_ = json.Unmarshal(value, &pieces)
	var all strings.Builder
	for _, piece := range pieces {
		if piece == nil {
			continue
		}
		if last := len(d.blocks) - 1; !partial || last < 0 || !d.blocks[last].continuesIn(piece) {
			d.blocks = append(d.blocks, &detail{fields: object{}, textKey: detailTextKeys[string(piece["type"])]})
		}
		block := d.blocks[len(d.blocks)-1]
		for key, field := range piece {
			if _, had := block.fields[key]; !had || filled(field) {
				block.fields[key] = field
			}
		}
		var text string
		if block.textKey != "" && json.Unmarshal(piece[block.textKey], &text) == nil {
			block.text.WriteString(text)
			all.WriteString(text)
		}
	}
	return all.String()
}

func filled(value json.RawMessage) bool { return present(value) && string(value) != `""` }

func (b *detail) continuesIn(piece object) bool {
	differs := func(key string) bool {
		return filled(b.fields[key]) && filled(piece[key]) && !bytes.Equal(b.fields[key], piece[key])
	}
	signed := filled(b.fields["signature"]) && filled(piece[b.textKey])
	return b.textKey != "" && !signed && !differs("type") && !differs("index") && !differs("id")
}

// encode returns the whole blocks, or nil if there are none.
func (d *details) encode() json.RawMessage {
	if len(d.blocks) == 0 {
		return nil
	}
	blocks := make([]object, len(d.blocks))
	for i, block := range d.blocks {
		if blocks[i] = block.fields; block.text.Len() > 0 {
			blocks[i].set(block.textKey, block.text.String())
		}
	}
	data, _ := json.Marshal(blocks) // Every field came from valid JSON.
	return data
}
