package paging

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

// A collection gathers the items of one call's pages.
type collection struct {
	Reader
	items []json.RawMessage
	bytes int
	// field is the one list of a page that is an object, where no rule says what the items are.
	field string
	pages int
	// others holds what each such page has beside that list.
	others []json.RawMessage
}

func (c *collection) add(page tool.Page, args json.RawMessage) error {
	list, err := c.list(page, args)
	if err != nil {
		return err
	}
	if reportsError(page.Result) {
		return fmt.Errorf("the page reports an error, so the list may be incomplete: %s", tool.Excerpt(string(c.Redactor.JSON(page.Result))))
	}
	if c.field != "" {
		c.others = append(c.others, rawjson.Object(c.beside(page)...))
		c.bytes += len(page.Result) - len(list)
	}
	if c.bytes += len(list); c.bytes > tool.MaxReplyBytes {
		return tool.TooLarge()
	}
	if list[0] == '[' {
		c.items = append(c.items, rawjson.Elements(list)...)
	}
	c.pages++
	return nil
}

// reportsError looks at the fields in which services usually say that a call failed. Joining the pages would drop them.
func reportsError(page json.RawMessage) bool {
	return page[0] == '{' && slices.ContainsFunc(rawjson.Members(page), func(m rawjson.Member) bool {
		return (m.Key == "ok" || m.Key == "success") && string(m.Value) == "false" || (m.Key == "error" || m.Key == "errors") && !empty(m.Value) && string(m.Value) != "0"
	})
}

func empty(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", "false", `""`, "[]", "{}"}, strings.Join(strings.Fields(string(value)), ""))
}

func (c *collection) beside(page tool.Page) []rawjson.Member {
	return slices.DeleteFunc(rawjson.Members(page.Result), func(m rawjson.Member) bool { return m.Key == c.field })
}

// list returns a page's items as a JSON list, or null.
func (c *collection) list(page tool.Page, args json.RawMessage) (json.RawMessage, error) {
	if c.Lists() {
		expr := cmp.Or(c.Items, "result")
		list, err := c.eval(expr, page, args)
		if err == nil && (list == nil || list[0] != '[' && list[0] != 'n') {
			err = fmt.Errorf("%s is not a list in the reply %s", expr, tool.Excerpt(string(c.Redactor.JSON(page.Result))))
		}
		if err != nil {
			return nil, fmt.Errorf("pages.items: %w", err)
		}
		return list, nil
	}
	if page.Result[0] == '[' && c.field == "" {
		return page.Result, nil
	}
	// A last page may have no body at all.
	if c.pages > 0 && string(page.Result) == "{}" {
		return json.RawMessage("null"), nil
	}
	if page.Result[0] == '{' {
		lists := slices.DeleteFunc(rawjson.Members(page.Result), func(m rawjson.Member) bool { return m.Value[0] != '[' })
		if len(lists) == 1 && (c.pages == 0 || lists[0].Key == c.field) {
			c.field = lists[0].Key
			return lists[0].Value, nil
		}
	}
	return nil, errors.New("the reply has several pages, and it is not clear which list holds the items: " +
		"name it, as in pages: {items: result.rows}, or read one page with pages: {follow: false}")
}

// result returns all items, in the place where the last page has its own.
func (c *collection) result(last tool.Page) (json.RawMessage, error) {
	list := rawjson.Array(c.items...)
	if c.field == "" {
		return tool.Result(list)
	}
	fields := append(c.beside(last), rawjson.Pair(c.field, list))
	if slices.ContainsFunc(c.others, func(other json.RawMessage) bool { return !bytes.Equal(other, c.others[0]) }) {
		fields = append(fields, rawjson.Pair("_pages", rawjson.Array(c.others...)))
	}
	return tool.Result(rawjson.Object(fields...))
}
