package httptool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"golang.org/x/net/http/httpguts"
)

type fields = map[string]json.RawMessage

func (e Endpoint) request(ctx context.Context, args json.RawMessage) (*http.Request, error) {
	rest, err := tool.Fields(args)
	if err != nil {
		return nil, err
	}
	address, err := e.fill(rest)
	if err != nil {
		return nil, err
	}
	placed := map[string]url.Values{"query": {}, "header": {}, "cookie": {}}
	for _, param := range e.Params {
		flatten(placed[param.In], param, rest[param.Arg])
		delete(rest, param.Arg)
	}
	body, contentType, err := e.body(rest, placed["query"])
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, e.method(), address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the arguments do not make a valid url")
	}
	if err := addQuery(req.URL, placed["query"]); err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json, */*;q=0.5")
	if contentType != "" {
		req.Header.Set("Content-Type", cmp.Or(e.ContentType, contentType))
	}
	for name, values := range placed["header"] {
		value := strings.Join(values, ",")
		if !httpguts.ValidHeaderFieldValue(value) || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("the argument for the header %q holds a line break or control character", name)
		}
		req.Header.Set(name, value)
	}
	SetHeaders(req, e.Headers)
	for name, values := range placed["cookie"] {
		req.AddCookie(&http.Cookie{Name: name, Value: url.PathEscape(strings.Join(values, ","))})
	}
	return req, nil
}

// fill returns the URL with its placeholders filled, and takes their arguments out of args.
func (e Endpoint) fill(args fields) (string, error) {
	var address strings.Builder
	query, copied := strings.IndexByte(e.URL+"?", '?'), 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(e.URL, -1) {
		name := e.URL[at[2]:at[3]]
		value, ok := scalar(args[name])
		if !ok {
			return "", fmt.Errorf("the argument %s is part of the url: give it as a string or a number", name)
		}
		escaped := url.QueryEscape(value)
		if at[0] < query {
			if escapesPath(value) {
				return "", fmt.Errorf("the argument %s is %q, which would change the url's path", name, tool.Excerpt(value))
			}
			escaped = strings.ReplaceAll(escaped, "+", "%20")
		}
		address.WriteString(e.URL[copied:at[0]] + escaped)
		copied = at[1]
	}
	for _, name := range e.Placeholders() {
		delete(args, name)
	}
	return address.String() + e.URL[copied:], nil
}

// escapesPath looks inside the value too, since some servers decode %2F before they resolve dots.
func escapesPath(value string) bool {
	segments := strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	return slices.Contains(segments, "..") || !slices.ContainsFunc(segments, func(s string) bool { return s != "." })
}

func addQuery(to *url.URL, query url.Values) error {
	for configured := range to.Query() {
		for name := range query {
			if strings.EqualFold(name, configured) {
				return fmt.Errorf("the argument %s is set by the tool's url: leave it out", name)
			}
		}
	}
	if to.RawQuery != "" && len(query) > 0 {
		to.RawQuery += "&"
	}
	to.RawQuery = strings.ReplaceAll(to.RawQuery, " ", "%20") + query.Encode()
	return nil
}

// body encodes the arguments that are left, or adds them to the query of a request with no body.
func (e Endpoint) body(rest fields, query url.Values) (body []byte, contentType string, err error) {
	var whole json.RawMessage
	switch method := e.method(); {
	case e.Body != "":
		whole = rest[e.Body]
		delete(rest, e.Body)
	case e.NoBody, method == http.MethodGet, method == http.MethodHead, method == http.MethodDelete && e.Encoding == "":
	default:
		whole, rest = rawjson.MustEncode(rest), nil
	}
	for name, value := range rest {
		flatten(query, Param{Name: name}, value)
	}
	if whole == nil {
		return nil, "", nil
	}
	return encode(e.Encoding, whole)
}

func encode(encoding string, value json.RawMessage) (body []byte, contentType string, err error) {
	if encoding == JSON || encoding == "" {
		return value, "application/json", nil
	}
	if encoding == Text {
		text, ok := scalar(value)
		if !ok {
			return nil, "", errors.New("the body must be a string")
		}
		return []byte(text), "text/plain; charset=utf-8", nil
	}
	form := url.Values{}
	flatten(form, Param{Name: "body", Spread: true}, value)
	if encoding == Form {
		return []byte(form.Encode()), "application/x-www-form-urlencoded", nil
	}
	var out bytes.Buffer
	writer := multipart.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, item := range form[name] {
			err = errors.Join(err, writer.WriteField(name, item))
		}
	}
	err = errors.Join(err, writer.Close())
	return out.Bytes(), writer.FormDataContentType(), err
}

// flatten adds a JSON value as name=a&name=b for a list and name[field]=a for an object. Null is left out.
func flatten(to url.Values, param Param, value json.RawMessage) {
	var items []json.RawMessage
	var object fields
	if text, ok := scalar(value); ok {
		to.Add(param.Name, text)
	} else if json.Unmarshal(value, &items) == nil {
		for i, item := range items {
			name := param.Name
			if _, ok := scalar(item); !ok {
				name = fmt.Sprintf("%s[%d]", name, i)
			}
			flatten(to, Param{Name: name}, item)
		}
		if param.Separator != "" && to.Has(param.Name) {
			to.Set(param.Name, strings.Join(to[param.Name], param.Separator))
		}
	} else if json.Unmarshal(value, &object) == nil {
		for name, field := range object {
			if !param.Spread {
				name = param.Name + "[" + name + "]"
			}
			flatten(to, Param{Name: name}, field)
		}
	}
}

// scalar returns the text of a string, number or boolean.
func scalar(value json.RawMessage) (text string, ok bool) {
	if len(value) == 0 || strings.IndexByte("{[n", value[0]) >= 0 {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}
