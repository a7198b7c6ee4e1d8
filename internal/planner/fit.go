package planner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/tidwall/gjson"
)

const (
	// elided stands for a value of which nothing fits.
	elided = `"…"`
	// maxShortenDepth bounds the work on a deeply nested value.
	maxShortenDepth = 24
	// minItemBytes is the room below which an entry of a list says too little, so
	// that fewer entries are shown instead.
	minItemBytes = 400
)

// A demand is a wish for bytes. When room is short, the demands that cannot be
// met are cut in proportion to their weights.
type demand struct{ need, weight int }

// share divides room so that no demand gets more than it needs, and none is cut
// for the sake of a larger one of the same weight.
func share(room int, demands []demand) []int {
	order := make([]int, len(demands))
	weights := 0
	for i, d := range demands {
		order[i] = i
		weights += d.weight
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Compare(demands[i].need*demands[j].weight, demands[j].need*demands[i].weight)
	})
	room = max(room, 0)
	out := make([]int, len(demands))
	for _, i := range order {
		d := demands[i]
		out[i] = min(d.need, room*d.weight/weights)
		room, weights = room-out[i], weights-d.weight
	}
	return out
}

// shorten returns compact JSON of at most room bytes, or else elided. It keeps
// keys and the start of strings and arrays, so that references can still be
// written, and marks each cut with "…".
func shorten(v json.RawMessage, room int) json.RawMessage { return shortenAt(v, room, 0) }

func shortenAt(v json.RawMessage, room, depth int) json.RawMessage {
	var out json.RawMessage
	switch {
	case len(v) <= max(room, len(elided)):
		return v
	case depth > maxShortenDepth:
	case isString(v):
		out = shortenString(v, room)
	case isArray(v):
		out = shortenArray(v, room, depth)
	case isObject(v):
		out = shortenObject(v, room, depth)
	}
	if out == nil || len(out) > room {
		return json.RawMessage(elided)
	}
	return out
}

func shortenString(v json.RawMessage, room int) json.RawMessage {
	mark := fmt.Sprintf(`…(%d bytes in all)"`, len(v)-2)
	if room < 2*len(mark) {
		mark = `…"`
	}
	end := 1
	for {
		_, width := utf8.DecodeRune(v[end:])
		if v[end] == '\\' {
			width = escapeWidth(v[end:])
		}
		if end+width+len(mark) > room {
			return slices.Concat(v[:end], []byte(mark))
		}
		end += width
	}
}

// escapeWidth returns the length of the escape that s starts with. A surrogate
// pair counts as one.
func escapeWidth(s []byte) int {
	if s[1] != 'u' {
		return 2
	}
	if s[2]|0x20 == 'd' && strings.IndexByte("89abAB", s[3]) >= 0 && bytes.HasPrefix(s[6:], []byte(`\u`)) {
		return 12
	}
	return 6
}

func shortenArray(v json.RawMessage, room, depth int) json.RawMessage {
	items := rawjson.Elements(v)
	mark := func(n int) json.RawMessage { return fmt.Appendf(nil, `"…%d more items"`, n) }
	room -= len("[]") + len(mark(len(items)))
	kept := countFitting(items, room)
	out := shortenAll(items[:kept], room-kept, depth+1)
	if kept < len(items) {
		out = append(out, mark(len(items)-kept))
	}
	return rawjson.Array(out...)
}

// countFitting returns how many of the first values are worth showing in room.
func countFitting(values []json.RawMessage, room int) int {
	used := 0
	for i, v := range values {
		if used += min(len(v), minItemBytes) + 1; used > room && (i > 0 || room <= len(elided)) {
			return i
		}
	}
	return len(values)
}

func shortenObject(v json.RawMessage, room, depth int) json.RawMessage {
	// Keys and values in turn. A key keeps its escapes, which may be there to make it safe.
	var list []json.RawMessage
	for key, value := range gjson.ParseBytes(v).ForEach {
		list = append(list, json.RawMessage(key.Raw), json.RawMessage(value.Raw))
	}
	mark := func(n int) []byte { return fmt.Appendf(nil, `"…":"%d more keys",`, n) }
	// take returns the values that fit if each is given at least so many bytes.
	take := func(room, least int) (values []json.RawMessage, left int) {
		left = room
		for i := 0; i < len(list); i += 2 {
			key := len(list[i]) + len(":,")
			if room -= key + min(len(list[i+1]), least); room < 0 {
				break
			}
			values, left = append(values, list[i+1]), left-key
		}
		return values, left
	}
	count := len(list) / 2
	values, left := take(room-1, len(elided))
	if len(values) < count {
		values, left = take(room-1-len(mark(count)), 40)
	}
	out := []byte{'{'}
	for i, value := range shortenAll(values, left, depth+1) {
		out = append(append(append(append(out, list[2*i]...), ':'), value...), ',')
	}
	if len(values) < count {
		out = append(out, mark(count-len(values))...)
	}
	out[len(out)-1] = '}'
	return out
}

// shortenAll fits values into room between them, which must be enough to elide
// each.
func shortenAll(values []json.RawMessage, room, depth int) []json.RawMessage {
	demands := make([]demand, len(values))
	for i, v := range values {
		least := min(len(v), len(elided))
		demands[i], room = demand{len(v) - least, 1}, room-least
	}
	out := make([]json.RawMessage, len(values))
	for i, extra := range share(room, demands) {
		out[i] = shortenAt(values[i], len(elided)+extra, depth)
	}
	return out
}

// linesSize is the room that fitLines needs to show every line whole.
func linesSize(lines []json.RawMessage) int {
	size := 0
	for _, line := range lines {
		size += len(line) + 1
	}
	return size
}

// fitLines writes one JSON value a line in at most room bytes. If that is too
// little it shows the first ones, shortened, and counts the rest.
func fitLines(lines []json.RawMessage, room int) string {
	kept := len(lines)
	if linesSize(lines) > room {
		room -= len(notShown(len(lines)))
		kept = countFitting(lines, room)
	}
	if room < 0 {
		return "…"
	}
	var out strings.Builder
	for _, line := range shortenAll(lines[:kept], room-kept, 0) {
		out.Write(line)
		out.WriteByte('\n')
	}
	if kept < len(lines) {
		out.WriteString(notShown(len(lines) - kept))
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func notShown(n int) string { return fmt.Sprintf("…%d more not shown", n) }
