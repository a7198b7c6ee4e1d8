package httptool

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// The encodings of a request's body.
const (
	JSON      = "json"
	Form      = "form"
	Multipart = "multipart"
	// Text sends the string in Endpoint.Body as it is.
	Text = "text"
)

// An Endpoint says how arguments become a request. Those that fill no
// {placeholder} and are not among Params go in the body or, for GET, HEAD and
// DELETE, in the query.
type Endpoint struct {
	URL string
	// Method is POST if empty.
	Method  string
	Headers map[string]string
	Params  []Param
	// Path holds the styles of the placeholders that may take a list or an object, and Fields those of a form's fields.
	Path, Fields map[string]Style
	// IdempotencyHeader is Idempotency-Key if empty.
	IdempotencyHeader string
	// Encoding is JSON if empty. Stating one gives DELETE a body.
	Encoding string
	// ContentType replaces the one that Encoding implies.
	ContentType string
	// Body names the one argument that is the whole body.
	Body string
	// NoBody sends none. With it or with Body, the other arguments go in the query.
	NoBody bool
}

// A Param puts one argument in the query, a header or a cookie.
type Param struct {
	Arg string
	// In is "query", "header" or "cookie".
	In string
	// Name is the name on the wire.
	Name  string
	Style Style
}

var (
	placeholder = regexp.MustCompile(`\{([^{}/?&=]+)\}`)
	methods     = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
)

func (e Endpoint) method() string { return strings.ToUpper(cmp.Or(e.Method, http.MethodPost)) }

// Placeholders returns the names of the arguments that the URL needs.
func (e Endpoint) Placeholders() []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(e.URL, -1) {
		names = append(names, match[1])
	}
	return names
}

// Check reports what is wrong with the endpoint, without quoting its URL or headers.
func (e Endpoint) Check() error {
	if !slices.Contains(methods, e.method()) {
		return fmt.Errorf("%q is not a method: use one of %s", e.Method, strings.Join(methods, ", "))
	}
	if _, rest, _ := strings.Cut(e.URL, "://"); strings.Contains(rest[:strings.IndexAny(rest+"/", "/?")], "{") {
		return errors.New("the url has a {placeholder} in its host, which would let a plan choose the server: put placeholders in the path or query")
	}
	if err := CheckURL(placeholder.ReplaceAllString(e.URL, "x")); err != nil {
		return err
	}
	return CheckHeaders(e.Headers)
}

// CheckURL reports a URL that is not an absolute HTTP one, without quoting it.
func CheckURL(address string) error {
	if address == "" {
		return errors.New("the url is missing: add one such as https://api.example.com/orders")
	}
	if !strings.Contains(address, "://") {
		return errors.New("the url must start with http:// or https:// and a host: add http:// in front of the host")
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return errors.New("the url cannot be read: check its port, and percent-encode spaces and any special characters of a password")
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New("the url must start with http:// or https:// and a host")
	}
	return nil
}

// CheckHeaders reports a header that cannot be sent, without quoting its value.
func CheckHeaders(headers map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q is not a header name: use letters, digits and hyphens", name)
		}
		if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(headers[name])) {
			return fmt.Errorf("the header %s holds a line break or control character: remove it", name)
		}
	}
	return nil
}

func SetHeaders(req *http.Request, headers map[string]string) {
	req.Header.Set("User-Agent", "planward")
	for name, value := range headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
}
