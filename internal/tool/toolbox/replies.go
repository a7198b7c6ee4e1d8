package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/paging"
	"github.com/planward/planward/plan"
)

// pagesTimeout is the default limit on reading all the pages of a tool that has the pages key.
const pagesTimeout = plan.Duration(5 * time.Minute)

// replies says how the replies of one tool become its result.
type replies struct {
	succeedsIf string
	pages      paging.Rules
	headers    []string
	// required is the output schema that the user wrote. A source's own schema is not enforced here, because the
	// user cannot fix it.
	required json.RawMessage
	// output is the result's schema, if that differs from the source's.
	output json.RawMessage
}

// readReplies gives an entry the settings about replies, and reports those that do not suit its tool.
func (o *opener) readReplies(e *entry, s config.Settings) {
	fault := func(field, format string, args ...any) {
		o.fault(slices.Concat(e.key, strings.Split(field, ".")), format, args...)
	}
	spec := e.Tool.Spec()
	e.replies = replies{succeedsIf: s.SucceedsIf, pages: s.Pages, headers: s.ReplyHeaders, required: s.Output}
	paged := s.Pages != paging.Rules{} && !s.Pages.Off()
	if paged && spec.Writes() {
		fault("pages", "only a read tool can have pages, because a write is sent only once: remove it, or set effect: read")
	}
	if _, linked := e.Tool.(tool.Linked); !linked {
		if s.IdempotencyHeader != "" {
			fault("idempotency_header", "only an HTTP or OpenAPI tool has headers: remove it")
		}
		if len(s.ReplyHeaders) > 0 {
			fault("reply_headers", "only an HTTP or OpenAPI tool has headers: remove it")
		}
		if paged && s.Pages.Arg == "" {
			fault("pages", "needs next, which finds the cursor in a page, and arg, the argument that takes it")
		}
	}
	if len(s.ReplyHeaders) > 0 {
		e.replies.output = tool.SchemaWithHeaders(spec.Output, s.ReplyHeaders)
	}
	if !s.Pages.Lists() {
		return
	}
	// A misspelt cursor would be absent, and the first page would pass for the whole list.
	if s.Pages.Next != "" {
		if err := plan.CheckReplyExpr(s.Pages.Next, spec.Output); err != nil {
			fault("pages.next", "%v", err)
		}
	}
	var declared struct{ Type string }
	if e.replies.output = s.Output; s.Output == nil {
		e.replies.output = s.Pages.Output(spec.Output)
	} else if json.Unmarshal(s.Output, &declared) == nil && cmp.Or(declared.Type, "array") != "array" {
		fault("output", "with pages the result is the list of all items: write {type: array, items: …}")
	}
}

// describe returns a source's spec as plans must see it.
func (r replies) describe(spec plan.Tool) plan.Tool {
	if r.output != nil {
		spec.Output = r.output
	}
	if r.pages != (paging.Rules{}) && !r.pages.Off() {
		spec.Timeout = cmp.Or(spec.Timeout, pagesTimeout)
		spec.Description = strings.TrimSpace(spec.Description + " One call returns all pages.")
	}
	return spec
}

// answer calls the tool, for as many pages as it has, and checks what comes back.
func (e *entry) answer(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	args, err := tool.Object(args)
	if err != nil {
		return nil, err
	}
	var page tool.Page
	if e.Tool.Spec().Writes() || tool.Key(ctx) != "" {
		page, err = e.page(ctx, args, "")
	} else {
		page, err = paging.Reader{Rules: e.replies.pages, Page: e.page, Limiter: e.limiter, Redactor: e.redactor}.Read(ctx, args)
	}
	if err != nil {
		return nil, err
	}
	if e.replies.required != nil {
		if err := plan.CheckValue(e.replies.required, e.redactor.JSON(page.Result)); err != nil {
			return nil, e.reject(page, fmt.Sprintf("its result does not fit its output schema (%v)", err))
		}
	}
	return page.WithHeaders(e.replies.headers), nil
}

// page makes one call, and tests the reply with succeeds_if.
func (e *entry) page(ctx context.Context, args json.RawMessage, link string) (page tool.Page, err error) {
	if linked, ok := e.Tool.(tool.Linked); ok {
		page, err = linked.Page(ctx, args, link)
	} else {
		page.Result, err = e.Tool.Call(ctx, args)
	}
	if err == nil && len(page.Result) == 0 {
		err = tool.Errorf(tool.Failed, "the tool's result is not JSON")
	}
	if err != nil || e.replies.succeedsIf == "" {
		return page, err
	}
	switch ok, err := page.Scope(args, e.redactor.JSON).Test(e.replies.succeedsIf); {
	case err != nil:
		return page, e.reject(page, fmt.Sprintf("succeeds_if cannot be evaluated (%v)", err))
	case !ok:
		return page, e.reject(page, fmt.Sprintf("succeeds_if is false (%s)", e.replies.succeedsIf))
	}
	return page, nil
}

// reject fails a call that the tool has answered. It is not a refusal: a write may have
// landed, so it must stay in the ledger and keep its once key.
func (e *entry) reject(page tool.Page, why string) error {
	ran := "the tool ran"
	if e.Tool.Spec().Writes() {
		ran = "the write was sent and may have had its effect"
	}
	return tool.Errorf(tool.Failed, "%s, but %s. The reply was %s", ran, why, tool.Excerpt(string(e.redactor.JSON(page.Result))))
}
