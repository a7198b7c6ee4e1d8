package tool

import (
	"context"
	"encoding/json"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// A Page is one reply of a tool, with what the tool said beside the result.
type Page struct {
	Result json.RawMessage
	// Headers holds an HTTP reply's headers, by their names in lower case.
	Headers map[string]string
	// Next is the address of the next page, if the reply links to one.
	Next string
	// Partial is true if the reply's status says that there is more.
	Partial bool
}

// Scope is what succeeds_if and pages see: result, headers and args. Each passes through mask, unless that is nil.
func (p Page) Scope(args json.RawMessage, mask func(json.RawMessage) json.RawMessage) plan.Scope {
	values := map[string]json.RawMessage{"result": p.Result, "args": args, "headers": json.RawMessage("{}")}
	if p.Headers != nil {
		values["headers"] = rawjson.MustEncode(p.Headers)
	}
	return plan.Scope{Lookup: func(name string) (json.RawMessage, error) {
		if mask == nil {
			return values[name], nil
		}
		return mask(values[name]), nil
	}}
}

// A Linked tool has replies with headers, and pages that have addresses.
type Linked interface {
	Tool
	// Page makes one attempt at a call. A link, if there is one, replaces the address that args would give.
	Page(ctx context.Context, args json.RawMessage, link string) (Page, error)
}
