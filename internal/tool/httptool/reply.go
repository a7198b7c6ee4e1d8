package httptool

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

// textType matches the media types that promise text, and no type at all.
var textType = regexp.MustCompile(`^$|^text/|json|[/+]xml$|yaml$|javascript$|urlencoded$`)

// readPage reads a 2xx.
func readPage(resp *http.Response) (page tool.Page, err error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, tool.MaxReplyBytes+1))
	if err != nil {
		return page, tool.Errorf(tool.Doubt, "the reply from %s was cut short: %w", resp.Request.URL.Host, err)
	}
	if len(body) > tool.MaxReplyBytes {
		return page, tool.TooLarge()
	}
	// The client takes this header off what it has unpacked.
	if packed := resp.Header.Get("Content-Encoding"); len(body) > 0 && slices.Contains([]string{"gzip", "deflate", "br", "zstd"}, strings.ToLower(packed)) {
		return page, tool.Errorf(tool.Failed, "the tool ran, but its reply is compressed with %s: send no Accept-Encoding of your own, and have the service honour gzip", packed)
	}
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	text, err := decode(body, resp.Header)
	if err == nil && strings.HasSuffix(mediaType, "json") && breaksOff(text) {
		return page, tool.Errorf(tool.Doubt, "the reply from %s was cut short: its JSON does not end", resp.Request.URL.Host)
	}
	if err != nil {
		if textType.MatchString(mediaType) {
			return page, tool.Errorf(tool.Failed, "the tool ran, but %v: have the service declare the right charset in Content-Type", err)
		}
		text = rawjson.MustEncode(map[string]string{"content_type": mediaType, "base64": base64.StdEncoding.EncodeToString(body)})
	}
	page.Headers = map[string]string{}
	for name, values := range resp.Header {
		page.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if page.Next = nextLink(page.Headers["link"]); page.Next != "" {
		// A link that cannot be read stays as it is, and fails when it is followed.
		if next, err := resp.Request.URL.Parse(page.Next); err == nil {
			page.Next = next.String()
		}
	}
	page.Partial = (resp.StatusCode == http.StatusPartialContent || endsEarly(page.Headers["content-range"])) && resp.Request.Header.Get("Range") == ""
	page.Result, err = tool.Result(text)
	return page, err
}

// breaksOff reports whether a text is the start of a JSON object or list. A reply with no length gives no other sign of a lost connection.
func breaksOff(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// endsEarly reports whether a Content-Range, such as "items 0-24/319", stops before the last item.
func endsEarly(contentRange string) bool {
	var last, total int
	_, rest, _ := strings.Cut(contentRange, "-")
	_, err := fmt.Sscanf(rest, "%d/%d", &last, &total)
	return err == nil && total > 0 && last < total-1
}

// decode returns a body as UTF-8, from the charset that its header declares.
func decode(body []byte, header http.Header) ([]byte, error) {
	_, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if label := params["charset"]; label != "" && len(body) > 0 {
		charset, err := htmlindex.Get(label)
		if err != nil {
			return nil, fmt.Errorf("its reply is in the unknown charset %q", label)
		}
		// The index takes ASCII for Windows-1252, as browsers do. It is as much a part of UTF-8, which is checked below.
		if charset != unicode.UTF8 && !strings.HasSuffix(strings.ToLower(label), "ascii") {
			// A decoder puts U+FFFD where it cannot read the bytes.
			body, _, err = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body)
			if err != nil || bytes.Contains(body, []byte("\uFFFD")) {
				return nil, fmt.Errorf("its reply is not text in %s, the charset that it declares", label)
			}
		}
	}
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return nil, errors.New("its reply is not UTF-8 text")
	}
	return body, nil
}

// The parts of a Link header, by RFC 8288. Commas and semicolons may stand inside <…> and "…".
var (
	linkValue     = regexp.MustCompile(`<([^>]*)>((?:"(?:\\.|[^"\\])*"|[^",<])*)`)
	linkParameter = regexp.MustCompile(`;\s*([^\s;=]+)\s*=\s*("(?:\\.|[^"\\])*"|[^;]*)`)
)

// nextLink returns the target of a Link header's rel="next", or "".
func nextLink(header string) string {
	for _, link := range linkValue.FindAllStringSubmatch(header, -1) {
		parameters := map[string]string{}
		for _, p := range linkParameter.FindAllStringSubmatch(link[2], -1) {
			parameters[strings.ToLower(p[1])] = strings.ToLower(strings.Trim(p[2], `"' `))
		}
		// Some services link from the last page too, and mark that link with results="false".
		if slices.Contains(strings.Fields(parameters["rel"]), "next") && parameters["results"] != "false" {
			return strings.TrimSpace(link[1])
		}
	}
	return ""
}
