// Package paging reads all the pages of a tool's reply, and makes one result of them.
package paging

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/throttle"
)

const (
	defaultMax = 100
	// maxWaits bounds how often one page is asked for again after the tool said that it is busy.
	maxWaits = 4
	minWait  = 250 * time.Millisecond
)

// Rules are a tool's pages key. The zero Rules follow Link headers, and keep the reply's shape.
type Rules struct {
	// Next is an expression for the next page's cursor or, if there is no Arg, for its address.
	Next string `json:"next"`
	// Arg is the argument that takes the cursor.
	Arg string `json:"arg"`
	// Items is an expression for a page's list.
	Items string `json:"items"`
	Max   int    `json:"max"`
	// Follow is false for a tool that is to give only the page that was asked for.
	Follow *bool `json:"follow"`
}

// Lists reports whether the result is the list of all items, whatever shape a page has.
func (r Rules) Lists() bool { return r.Next != "" || r.Items != "" }

// Off reports whether only one page is read.
func (r Rules) Off() bool { return r.Follow != nil && !*r.Follow }

// A Reader reads the pages of one tool, which must be a read.
type Reader struct {
	Rules
	// Page makes one call, as tool.Linked does.
	Page func(ctx context.Context, args json.RawMessage, link string) (tool.Page, error)
	// Limiter spaces out the pages after the first, which has had its turn.
	Limiter  *throttle.Limiter
	Redactor *secret.Redactor
}

// A request names one page.
type request struct{ args, link string }

// Read returns the last page, with the result of them all.
func (r Reader) Read(ctx context.Context, args json.RawMessage) (tool.Page, error) {
	page, err := r.Page(ctx, args, "")
	switch {
	case err != nil || r.Off():
		return page, err
	case page.Partial && page.Next == "" && r.Next == "":
		return page, tool.Errorf(tool.Failed, "the service sent only a part of its answer, as its status or Content-Range says, and no link to the rest: add pages to the tool's config")
	case page.Next == "" && !r.Lists():
		return page, nil
	}
	all := collection{Reader: r}
	at := request{args: string(args)}
	seen := map[request]bool{}
	for {
		seen[at] = true
		next, err := r.next(page, at)
		if err = cmp.Or(all.add(page, json.RawMessage(at.args)), err); err != nil {
			return page, tool.Errorf(tool.Failed, "page %d: %w", len(seen), err)
		}
		switch limit := cmp.Or(r.Max, defaultMax); {
		case next == nil:
			page.Result, err = all.result(page)
			return page, err
		case seen[*next]:
			return page, tool.Errorf(tool.Failed, "page %d leads back to a page that was already read: check the tool's pages", len(seen))
		case len(seen) >= limit:
			return page, tool.Errorf(tool.Failed, "there are more than %d pages: ask for less or for larger pages, or raise the tool's pages.max", limit)
		}
		at = *next
		if page, err = r.later(ctx, at); err != nil {
			return page, fmt.Errorf("page %d: %w", len(seen)+1, err)
		}
	}
}

// next returns the request for the page after this one, or nil at the end.
func (r Reader) next(page tool.Page, at request) (*request, error) {
	if r.Next == "" {
		if page.Next == "" {
			return nil, nil
		}
		return &request{at.args, page.Next}, nil
	}
	cursor, err := r.eval(r.Next, page, json.RawMessage(at.args))
	if err != nil {
		return nil, fmt.Errorf("pages.next: %w", err)
	}
	switch {
	case cursor == nil && page.Next != "":
		return nil, errors.New("pages.next found nothing in this page, but the Link header points to a next page: correct pages.next, or remove it to follow the link")
	case empty(cursor):
		return nil, nil
	case string(cursor) == "true":
		return nil, errors.New("pages.next gave true, and must give the cursor itself, as in result.has_more ? result.cursor : null")
	}
	if r.Arg == "" {
		if json.Unmarshal(cursor, &at.link) != nil || !address.MatchString(at.link) {
			return nil, errors.New("pages.next gave no address: add pages.arg, the argument that takes the cursor")
		}
		return &at, nil
	}
	args, err := tool.Fields(json.RawMessage(at.args))
	if err != nil {
		return nil, err
	}
	args[r.Arg] = cursor
	return &request{args: string(rawjson.MustEncode(args))}, nil
}

// later reads a page after the first. It waits out a busy tool, since a new
// attempt would start from the first page and meet the same limit.
func (r Reader) later(ctx context.Context, at request) (tool.Page, error) {
	for waits := 0; ; {
		if held := r.Limiter.Admit(ctx, throttle.Call{Retry: true}); held != nil {
			if !sleep(ctx, held.RetryAfter) {
				return tool.Page{}, tool.Errorf(tool.Failed, "the tool's rate_limit leaves no time to read all pages: raise its timeout")
			}
			continue
		}
		page, err := r.Page(ctx, json.RawMessage(at.args), at.link)
		outcome, wait := tool.Classify(err)
		if outcome != tool.Busy || waits == maxWaits || !sleep(ctx, max(wait, minWait<<waits)) {
			return page, err
		}
		waits++
	}
}

// sleep returns false, at once if it can, when the wait would outlast ctx.
func sleep(ctx context.Context, wait time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait || ctx.Err() != nil {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
