package httptool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	given := maps.Clone(rest)
	params := slices.Clone(e.Params)
	for _, param := range params {
		delete(rest, param.Arg)
	}
	var body []byte
	var contentType string
	if whole := e.takeBody(rest); whole != nil {
		if body, contentType, err = e.encode(whole); err != nil {
			return nil, err
		}
	}
	for name := range rest {
		params = append(params, Param{Arg: name, In: "query", Name: name})
	}
	req, err := http.NewRequestWithContext(ctx, e.method(), address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the arguments do not make a valid url")
	}
	req.Header.Set("Accept", "application/json, */*;q=0.5")
	if contentType != "" {
		req.Header.Set("Content-Type", cmp.Or(e.ContentType, contentType))
	}
	return req, e.place(req, params, given)
}

// place puts arguments in a request's query, headers and cookies, and adds the configured headers.
func (e Endpoint) place(req *http.Request, params []Param, args fields) error {
	slices.SortStableFunc(params, func(a, b Param) int { return cmp.Compare(a.Name, b.Name) })
	placed := map[string][]pair{}
	for _, param := range params {
		value := args[param.Arg]
		if absent(value) {
			continue
		}
		if param.In != "header" {
			pairs, err := param.Style.pairs(param.Name, value)
			if err != nil {
				return err
			}
			placed[param.In] = append(placed[param.In], pairs...)
			continue
		}
		text, err := param.Style.expand(param.Name, value, verbatim)
		if err != nil {
			return err
		}
		if !httpguts.ValidHeaderFieldValue(text) || !httpguts.ValidHeaderFieldName(param.Name) {
			return fmt.Errorf("the argument for the header %q holds a line break or control character", param.Name)
		}
		req.Header.Set(param.Name, text)
	}
	SetHeaders(req, e.Headers)
	if cookies := placed["cookie"]; len(cookies) > 0 {
		req.Header.Set("Cookie", strings.Join(append(req.Header.Values("Cookie"), joinPairs(cookies, "; ", url.PathEscape)), "; "))
	}
	return addQuery(req.URL, placed["query"])
}

func verbatim(text string) string { return text }

// fill returns the URL with its placeholders filled, and takes their arguments out of args.
func (e Endpoint) fill(args fields) (string, error) {
	var address strings.Builder
	query, copied := strings.IndexByte(e.URL+"?", '?'), 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(e.URL, -1) {
		name := e.URL[at[2]:at[3]]
		style, styled := e.Path[name]
		if _, plain := scalar(args[name]); !plain && (!styled || absent(args[name])) {
			return "", fmt.Errorf("the argument %s is part of the url: give it as a string or a number", name)
		}
		escaped, err := style.expand(name, args[name], strictEscape)
		if err != nil {
			return "", err
		}
		if value, _ := url.PathUnescape(escaped); at[0] < query && escapesPath(value) {
			return "", fmt.Errorf("the argument %s is %q, which would change the url's path", name, tool.Excerpt(value))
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

func addQuery(to *url.URL, query []pair) error {
	for configured := range to.Query() {
		for _, p := range query {
			if strings.EqualFold(p.name, configured) {
				return fmt.Errorf("the argument %s is set by the tool's url: leave it out", p.name)
			}
		}
	}
	if to.RawQuery != "" && len(query) > 0 {
		to.RawQuery += "&"
	}
	to.RawQuery = strings.ReplaceAll(to.RawQuery, " ", "%20") + joinPairs(query, "&", strictEscape)
	return nil
}

// takeBody takes the body's arguments out of rest. It returns nil for a request with no body.
func (e Endpoint) takeBody(rest fields) (whole json.RawMessage) {
	switch method := e.method(); {
	case e.Body != "":
		whole = rest[e.Body]
		delete(rest, e.Body)
	case e.NoBody, method == http.MethodGet, method == http.MethodHead, method == http.MethodDelete && e.Encoding == "":
	default:
		whole = rawjson.MustEncode(rest)
		clear(rest)
	}
	return whole
}

// follow points a request at the address of a later page.
func (e Endpoint) follow(req *http.Request, link string) error {
	next, err := req.URL.Parse(link)
	if err != nil {
		return errors.New("the address of the next page cannot be read: set pages.next and pages.arg in the tool's config")
	}
	// The request carries the tool's credentials, and a reply must not choose who gets them.
	if next.Scheme != req.URL.Scheme || !strings.EqualFold(next.Host, req.URL.Host) {
		return fmt.Errorf("the next page is on %s://%s, and links are followed only on the tool's own host: set pages.next and pages.arg in the tool's config", next.Scheme, next.Host)
	}
	// A link may leave out a key that the configured url has in its query.
	_, configured, _ := strings.Cut(e.URL, "?")
	for setting := range strings.SplitSeq(configured, "&") {
		name, _, _ := strings.Cut(setting, "=")
		if name, _ = url.QueryUnescape(name); name != "" && !next.Query().Has(name) && !placeholder.MatchString(setting) {
			next.RawQuery = strings.TrimPrefix(next.RawQuery+"&"+setting, "&")
		}
	}
	next.User, next.RawQuery = req.URL.User, strings.ReplaceAll(next.RawQuery, " ", "%20")
	req.URL = next
	return nil
}
