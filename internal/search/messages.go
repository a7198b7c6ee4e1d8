package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/search/docindex"
	"github.com/planward/planward/internal/tool"
)

const defaultLimit = 5

// Query is the input of a search tool. The web's takes no Mode or Filter.
type Query struct {
	Query  string                     `json:"query"`
	Mode   string                     `json:"mode,omitempty"`
	Filter map[string]json.RawMessage `json:"filter,omitempty"`
	Limit  int                        `json:"limit,omitempty"`
}

// check returns how many results to give.
func (q Query) check(most int) (limit int, err error) {
	switch {
	case strings.TrimSpace(q.Query) == "":
		return 0, tool.Errorf(tool.Refused, "the query is empty: give the words to look for")
	case q.Limit < 0:
		return 0, tool.Errorf(tool.Refused, "the limit must be from 1 to %d", most)
	}
	return min(cmp.Or(q.Limit, defaultLimit), most), nil
}

// Results is the output of a search tool.
type Results struct {
	Results    []Result     `json:"results"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// MoreUnreadable counts the files that Unreadable has no room for.
	MoreUnreadable int `json:"more_unreadable,omitempty"`
}

// A Result is one hit. The get tool takes its ID.
type Result = docindex.Hit

// Unreadable names a file that search could not look in.
type Unreadable = docindex.Unreadable

// Record is the output of a get tool, whose input is {id}.
type Record struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Text  string `json:"text"`

	// These are for documents. Path is within the source, and SHA256 is of that file.
	Source string          `json:"source,omitempty"`
	Fields json.RawMessage `json:"fields,omitempty"`
	Path   string          `json:"path,omitempty"`
	Line   int             `json:"line,omitempty"`
	SHA256 string          `json:"sha256,omitempty"`

	// These are for the web. URL is the address after redirects.
	URL       string `json:"url,omitempty"`
	FetchedAt string `json:"fetched_at,omitempty"`
}

// A lookUp is the input of a get tool. A record's id may be a number in its file, and so in a plan.
type lookUp struct {
	ID json.RawMessage `json:"id"`
}

func (l lookUp) id() (string, error) {
	var text string
	var number json.Number
	if json.Unmarshal(l.ID, &text) != nil && json.Unmarshal(l.ID, &number) == nil {
		text = number.String()
	}
	if text == "" {
		return "", tool.Errorf(tool.Refused, "the id is missing: give that of a search result")
	}
	return text, nil
}

func object(required, properties string) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`, properties, required)
}

func searchInput(most int, more string) json.RawMessage {
	return object(`"query"`, fmt.Sprintf(`"query":{"type":"string","minLength":1,"description":"Plain words."},%s`+
		`"limit":{"type":"integer","minimum":1,"maximum":%d,"default":%d}`, more, most, defaultLimit))
}

func searchOutput(more string) json.RawMessage {
	result := object(`"id","title","snippet","score"`, `"id":{"type":"string"},"title":{"type":"string"},"snippet":{"type":"string"},"score":{"type":"number"}`)
	return object(`"results"`, fmt.Sprintf(`"results":{"type":"array","items":%s}%s`, result, more))
}

func getOutput(required, more string) json.RawMessage {
	return object(`"id","title","text",`+required, `"id":{"type":"string"},"title":{"type":"string"},"text":{"type":"string"},`+more)
}
