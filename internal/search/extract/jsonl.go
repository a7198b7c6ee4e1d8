package extract

import (
	"encoding/json"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

// readJSONLines also takes objects that span lines, and one array of objects.
// After a broken record it goes on with the next line that opens an object.
func readJSONLines(text string) Contents {
	var contents Contents
	between := " \t\n\x1e,"
	if whole := strings.TrimSpace(text); strings.HasPrefix(whole, "[") && json.Valid([]byte(whole)) {
		text = strings.Replace(text[:strings.LastIndex(text, "]")], "[", "", 1)
	}
	line := 1
	skip := func(n int) {
		line += strings.Count(text[:n], "\n")
		text = text[n:]
	}
	for {
		if skip(len(text) - len(strings.TrimLeft(text, between))); text == "" {
			return contents
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			contents.fault("line %d: not valid JSON (%v)", line, err)
			next := strings.Index(text, "\n{")
			if next < 0 {
				return contents
			}
			skip(next + 1)
			continue
		}
		// A reply holds the record one level down, and must itself stay within the limit.
		if value[0] != '{' {
			contents.fault("line %d: a record must be a JSON object", line)
		} else if _, err := tool.Result([]byte("[" + string(value) + "]")); err != nil {
			contents.fault("line %d: the record is too large or nests too deeply", line)
		} else {
			contents.add(rawjson.Members(value), line)
		}
		skip(int(decoder.InputOffset()))
	}
}
