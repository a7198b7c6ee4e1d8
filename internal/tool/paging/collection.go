package paging

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
}

func (c *collection) add(page tool.Page, args json.RawMessage) error {
	list, err := c.list(page, args)
	if err != nil {
		return err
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
	return nil, errors.New("the reply has several pages, and it is not clear which list runs through them: " +
		"name it, as in pages: {items: result.rows}, or read one page with pages: {follow: false}")
}

// result returns all items, in the place where the last page has its own.
func (c *collection) result(last tool.Page) (json.RawMessage, error) {
	list := rawjson.Array(c.items...)
	if c.field == "" {
		return tool.Result(list)
	}
	others := slices.DeleteFunc(rawjson.Members(last.Result), func(m rawjson.Member) bool { return m.Key == c.field })
	return tool.Result(rawjson.Object(append(others, rawjson.Pair(c.field, list))...))
}
