package config

import (
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/internal/tool/paging"
	"github.com/planward/planward/plan"
)

// checkReplies checks the keys that say how a tool's replies are read.
func (l *loader) checkReplies(key []string, s Settings) {
	if s.SucceedsIf != "" {
		l.addError(plan.CheckReplyTest(s.SucceedsIf), below(key, "succeeds_if")...)
	}
	l.checkHeaderName(below(key, "idempotency_header"), s.IdempotencyHeader)
	for _, name := range s.ReplyHeaders {
		l.checkHeaderName(below(key, "reply_headers"), name)
	}
	if s.Pages.Lists() && len(s.ReplyHeaders) > 0 {
		l.fault(below(key, "reply_headers"), "with pages the result is a list, which has no place for headers: remove one of the two keys")
	}
	l.checkPages(below(key, "pages"), s.Pages)
}

func (l *loader) checkPages(key []string, p paging.Rules) {
	for field, expr := range map[string]string{"next": p.Next, "items": p.Items} {
		if expr != "" {
			l.addError(plan.CheckReplyExpr(expr, nil), below(key, field)...)
		}
	}
	switch {
	case p.Max < 0:
		l.fault(below(key, "max"), "must be 1 or more")
	case p.Arg != "" && p.Next == "":
		l.fault(key, "arg needs next, which finds the cursor in a page, as in next: result.next_cursor")
	case p.Off() && p != paging.Rules{Follow: p.Follow}:
		l.fault(key, "follow: false reads only one page, so no other key of pages applies: remove the other keys")
	}
}

func (l *loader) checkHeaderName(key []string, name string) {
	if name != "" {
		l.addError(httptool.CheckHeaders(map[string]string{name: ""}), key...)
	}
}
