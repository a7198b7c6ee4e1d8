package toolbox

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
)

// A reply is a body, after any number of "Name: value" lines. Status is among those.
type replyByURI = map[string]string

func serveReplies(t *testing.T, replies replyByURI) (string, *atomic.Int32) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		reply, ok := replies[r.RequestURI]
		if !ok {
			http.NotFound(w, r)
			return
		}
		lines, status := strings.Split(reply, "\n"), http.StatusOK
		w.Header().Set("Content-Type", "application/json")
		for _, line := range lines[:len(lines)-1] {
			if name, value, _ := strings.Cut(line, ": "); name == "Status" {
				_, _ = fmt.Sscan(value, &status)
			} else {
				w.Header().Set(name, value)
			}
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, lines[len(lines)-1])
	}))
	t.Cleanup(server.Close)
	return server.URL, &calls
}

func callOnly(t *testing.T, text, name string) (string, error) {
	t.Helper()
	box, err := open(t, text)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	made, _ := box.Tool(name)
	result, err := made.Call(t.Context(), nil)
	return string(result), err
}

func TestReplies(t *testing.T) {
	const (
		read   = "effect: read, "
		cursor = read + "pages: {next: result.meta.next, arg: c, items: result.data, max: 2}"
		link   = "Link: </?p=2>; rel=\"next\"\n"
		more   = `{"data":[1.10],"meta":{"next":"x"}}`
	)
	elsewhere, strays := serveReplies(t, nil)
	for _, c := range []struct {
		name, keys string
		replies    replyByURI
		// want is the result, or a part of the error.
		want    string
		outcome tool.Outcome
		calls   int32
	}{
		{"a declared charset", read, replyByURI{"/": "Content-Type: application/json;charset=ISO-8859-15\n\"Wei\xdf \xa4\""}, `"Weiß €"`, tool.OK, 1},
		{"a byte order mark", read, replyByURI{"/": "Content-Type: text/plain; charset=utf-16\n\xfe\xff\x00a\x00\xe9"}, `{"text":"aé"}`, tool.OK, 1},
		{"a charset in an error", read, replyByURI{"/": "Status: 400\nContent-Type: text/plain; charset=latin1\nung\xfcltig"}, "ungültig", tool.Refused, 1},
		{"an undeclared charset", read, replyByURI{"/": "\"Wei\xdf\""}, "not UTF-8", tool.Failed, 1},
		{"a wrong charset", read, replyByURI{"/": "Content-Type: text/plain; charset=shift_jis\na\x81"}, "not text in shift_jis", tool.Failed, 1},
		{"an unknown charset", read, replyByURI{"/": "Content-Type: text/plain; charset=runes\na"}, `"runes"`, tool.Failed, 1},
		{"an image", read, replyByURI{"/": "Content-Type: image/png\n\x89PNG"}, `{"base64":"iVBORw==","content_type":"image/png"}`, tool.OK, 1},

		{"a location", "output: {additionalProperties: false}", replyByURI{"/": "Status: 202\nLocation: /7\nRetry-After: 3\n"}, `{"_headers":{"location":"/7","retry_after":"3"}}`, tool.OK, 1},
		{"headers that are asked for", read + "reply_headers: [ETag]", replyByURI{"/": "ETag: v1\n[1]"}, `{"body":[1],"_headers":{"etag":"v1"}}`, tool.OK, 1},
		{"a 403 for now", "", replyByURI{"/": "Status: 403\nRetry-After: 3\n"}, "403", tool.Busy, 1},
		{"a spent rate limit", "", replyByURI{"/": "Status: 403\nX-RateLimit-Remaining: 0\n"}, "403", tool.Busy, 1},

		{"a success", "succeeds_if: result.ok", replyByURI{"/": `{"ok":true}`}, `{"ok":true}`, tool.OK, 1},
		{"ok false", "idempotent: true, succeeds_if: result.ok", replyByURI{"/": `{"ok":false,"error":"no_room"}`}, "no_room", tool.Failed, 1},
		{"no ok at all", "succeeds_if: result.ok", replyByURI{"/": `sign in`}, "cannot be evaluated", tool.Failed, 1},
		{"against the output", "output: {required: [id]}", replyByURI{"/": `{}`}, "may have had its effect", tool.Failed, 1},

		{"links", read, replyByURI{"/": "Link: </a,b>; title=\"x, rel=next\"; rel=prev, </?p=2>; rel=\"last next\"\n[1]", "/?p=2": "[2]"}, `[1,2]`, tool.OK, 2},
		{"links between objects", read, replyByURI{"/": link + `{"n":2,"rows":[1]}`, "/?p=2": `{"n":2,"rows":[2]}`}, `{"n":2,"rows":[1,2]}`, tool.OK, 2},
		{"pages that differ beside their list", read, replyByURI{"/": link + `{"n":1,"rows":[1]}`, "/?p=2": `{"n":2,"rows":[2]}`}, `{"n":2,"rows":[1,2],"_pages":[{"n":1},{"n":2}]}`, tool.OK, 2},
		{"a linked page that failed", read, replyByURI{"/": link + `{"ok":false,"rows":[]}`, "/?p=2": `{"ok":true,"rows":[2]}`}, "page 1: the page reports an error", tool.Failed, 1},
		{"a page with an error", cursor, replyByURI{"/": more, "/?c=x": `{"data":null,"error":"boom"}`}, "boom", tool.Failed, 2},
		{"a page with no errors", cursor, replyByURI{"/": `{"data":[1],"errors":[ ],"ok":true}`}, `[1]`, tool.OK, 1},
		{"a misspelt cursor beside a link", cursor, replyByURI{"/": link + `{"data":[1]}`}, "Link header points to a next page", tool.Failed, 1},
		{"a header in capitals", read + `pages: {next: "headers['X-Next']", arg: p}`, replyByURI{"/": "X-Next: 2\n[1]", "/?p=2": "[2]"}, `[1,2]`, tool.OK, 2},
		{"a part of a range", read, replyByURI{"/": "Content-Range: items 0-0/9\n[1]"}, "only a part", tool.Failed, 1},
		{"a whole range", read, replyByURI{"/": "Content-Range: 0-0/1\n[1]"}, `[1]`, tool.OK, 1},
		{"JSON that breaks off", read, replyByURI{"/": `{"data":[1,2,`}, "cut short", tool.Doubt, 1},
		{"a packed reply", read, replyByURI{"/": "Content-Encoding: deflate\nx\x9c"}, "compressed with deflate", tool.Failed, 1},
		{"more than ASCII", read, replyByURI{"/": "Content-Type: text/plain; charset=us-ascii\né"}, `{"text":"é"}`, tool.OK, 1},
		{"links between two lists", read, replyByURI{"/": link + `{"a":[1],"b":[]}`}, "not clear which list", tool.Failed, 1},
		{"links with items", read + "pages: {items: result.a}", replyByURI{"/": link + `{"a":[1],"b":[]}`, "/?p=2": `{"a":[2]}`}, `[1,2]`, tool.OK, 2},
		{"links in a circle", read, replyByURI{"/": link + "[1]", "/?p=2": link + "[2]"}, "leads back", tool.Failed, 2},
		{"links switched off", read + "pages: {follow: false}", replyByURI{"/": link + "[1]"}, `[1]`, tool.OK, 1},
		{"a link from a write", "", replyByURI{"/": link + "[1]"}, `[1]`, tool.OK, 1},
		{"a link to another host", read, replyByURI{"/": "Link: <" + elsewhere + ">; rel=next\n[1]"}, "own host", tool.Refused, 1},
		{"a part with no link", read, replyByURI{"/": "Status: 206\n[1]"}, "only a part", tool.Failed, 1},

		{"an absent cursor", cursor, replyByURI{"/": more, "/?c=x": `{"data":[9007199254740993],"meta":null}`}, `[1.10,9007199254740993]`, tool.OK, 2},
		{"an empty cursor", cursor, replyByURI{"/": `{"data":null,"meta":{"next":""}}`}, `[]`, tool.OK, 1},
		{"too many pages", cursor, replyByURI{"/": more, "/?c=x": `{"data":[2],"meta":{"next":"y"}}`}, "more than 2 pages", tool.Failed, 2},
		{"a page that breaks", cursor, replyByURI{"/": more, "/?c=x": "Status: 500\n"}, "page 2: HTTP 500", tool.Doubt, 2},
		{"a page with no items", cursor, replyByURI{"/": more, "/?c=x": `{"error":"expired"}`}, "expired", tool.Failed, 2},
		{"a page that is no success", cursor + `, succeeds_if: "size(result.data) > 0"`, replyByURI{"/": more, "/?c=x": `{"data":[]}`}, "page 2", tool.Failed, 2},
		{"an output for the list", cursor + ", output: {type: array, maxItems: 1}", replyByURI{"/": more, "/?c=x": `{"data":[2]}`}, "output schema", tool.Failed, 2},
		{"a slip in next", read + `pages: {next: "result.more ? result.nxt : null", arg: c, items: result.a}`, replyByURI{"/": `{"more":true,"a":[]}`}, "nxt", tool.Failed, 1},
		{"page numbers", read + `pages: {next: "size(result) > 0 ? args.?p.orValue(1) + 1 : null", arg: p}`, replyByURI{"/": "[1]", "/?p=2": "[2]", "/?p=3": "[]"}, `[1,2]`, tool.OK, 3},
		{"an optional cursor", read + `pages: {next: "result.?n", arg: p, items: "result.?a.orValue([])"}`, replyByURI{"/": `{"n":2}`, "/?p=2": `{"a":[2]}`}, `[2]`, tool.OK, 2},
		{"a cursor in a header", read + `pages: {next: "headers['x-next']", arg: p}`, replyByURI{"/": "X-Next: 2\n[1]", "/?p=2": "[2]"}, `[1,2]`, tool.OK, 2},
		{"an address in the body", read + `pages: {next: result.next, items: result.a}`, replyByURI{"/": `{"a":[1],"next":"/b"}`, "/b": `{"a":[2]}`}, `[1,2]`, tool.OK, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			address, calls := serveReplies(t, c.replies)
			got, err := callOnly(t, fmt.Sprintf("tools: {t: {http: {method: GET, url: %q}, %s}}", address, c.keys), "t")
			outcome, _ := tool.Classify(err)
			if outcome != c.outcome || calls.Load() != c.calls || err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %s %s, %v after %d calls; want %s %s after %d", outcome, got, err, calls.Load(), c.outcome, c.want, c.calls)
			}
		})
	}
	if strays.Load() > 0 {
		t.Error("a link was followed to another host")
	}
}

func TestABusyPageIsAskedForAgainWithTheURLsKey(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			w.Header().Set("Link", "<?p=2>; rel=next")
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = fmt.Fprintf(w, `["%s"]`, r.URL.RawQuery)
	}))
	defer server.Close()
	got, err := callOnly(t, `tools: {t: {effect: read, rate_limit: 100/s, http: {method: GET, url: "`+server.URL+`?k=1"}}}`, "t")
	if got != `["k=1","p=2&k=1"]` || calls.Load() != 3 {
		t.Errorf("got %s, %v after %d calls", got, err, calls.Load())
	}
}

func TestPagesOfACommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	const script = `if grep -q after; then echo '{"rows":[2]}'; else echo '{"rows":[1],"next":7}'; fi`
	got, err := callOnly(t, fmt.Sprintf(`tools: {t: {effect: read, command: [sh, -c, %q], pages: {next: result.next, arg: after, items: result.rows}}}`, script), "t")
	if got != "[1,2]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func writeSpec(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "spec.yaml")
	if err := os.WriteFile(path, []byte(`
openapi: 3.0.0
paths:
  /a:
    get:
      operationId: list
      responses: {200: {content: {application/json: {schema: {properties: {next: {}, data: {type: array, items: {type: integer}}}}}}}}
    post: {operationId: pay, parameters: [{name: Cko-Key, in: header, required: true}]}
    put: {operationId: odd, parameters: [$ref: "#/nowhere"]}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSettingsOfOperations(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode([]string{r.Header.Get("Cko-Key"), r.Header.Get("Idempotency-Key")})
	}))
	defer server.Close()
	c, err := config.Parse(fmt.Appendf(nil, `
tools: {pay: {http: {url: %q}, idempotency_header: Cko-Key}}
openapi:
  a: {spec: %q, base_url: %[1]q, idempotency_header: Cko-Key, tools: {odd: {confirm: always}, list: {pages: {next: result.next, arg: c, items: result.data}}}}
`, server.URL, writeSpec(t)), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	box, err := OpenIn(t.Context(), c, t.TempDir(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	for _, name := range []string{"pay", "a_pay"} {
		pay, _ := box.Tool(name)
		if got, err := pay.Call(tool.WithKey(t.Context(), "k1"), nil); string(got) != `["k1",""]` || strings.Contains(string(pay.Spec().Input), "Cko") {
			t.Errorf("%s takes %s and sent %s, %v", name, pay.Spec().Input, got, err)
		}
	}
	if got := string(box.Catalog()["a_list"].Output); got != `{"type":"array","items":{"type":"integer"}}` {
		t.Errorf("plans are told that the list is %s", got)
	}
	offer := Inspect(t.Context(), c, t.TempDir(), nil).Offers[0]
	if len(offer.Tools) != 2 || len(box.LeftOut()) != 1 || len(offer.LeftOut) != 1 || !strings.HasPrefix(offer.LeftOut[0], "odd: $ref #/nowhere") {
		t.Errorf("the spec offers %+v", offer)
	}
}

func TestFaultsInReplySettings(t *testing.T) {
	const command = "tools: {t: {command: [x], effect: read, %s}}"
	api := fmt.Sprintf(`openapi: {a: {spec: %q, base_url: "http://127.0.0.1", tools: %%s}}`, writeSpec(t))
	for _, c := range [][3]string{
		{command, "succeeds_if: reply.ok", "uses reply"},
		{command, "pages: {arg: c}", "arg needs next"},
		{command, "pages: {next: result.n}", "needs next"},
		{command, "pages: {next: result.n, arg: c}, output: {type: object}", "type: array"},
		{command, "pages: {follow: false, max: 2}", "remove the other keys"},
		{command, "idempotency_header: Key", "only an HTTP"},
		{api, "{pay: {idempotency_header: a b}}", "not a header name"},
		{api, "{pay: {pages: {max: 2}}}", "only a read"},
		{api, "{list: {pages: {next: result.nxt, arg: c}}}", `no field "nxt"`},
		{api, "{pay: {undo: {tool: a_list, args: {x: 1}}}}", "x: is not allowed"},
	} {
		parsed, err := config.Parse(fmt.Appendf(nil, c[0], c[1]), t.TempDir())
		if err == nil {
			_, err = OpenIn(t.Context(), parsed, t.TempDir(), nil, nil)
		}
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s gives %v, want %q", c[1], err, c[2])
		}
	}
}
