package tooltest_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/toolbox"
)

const notification = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"busy"}}`

// flood writes text again and again, until nobody reads.
func flood(w io.Writer, text string) {
	for chunk := []byte(strings.Repeat(text, 1+32<<10/len(text))); ; {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// floodsOnCall is a server's input. A call of the tool pid gets a flood for an answer.
type floodsOnCall struct{ io.ReadCloser }

func (r floodsOnCall) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if text := os.Getenv("TOOLTEST_FLOOD"); text != "" && bytes.Contains(p[:n], []byte(`"name":"pid"`)) {
		flood(os.Stdout, text)
	}
	return n, err
}

// A failure is final, where a time-out would be in doubt and so be tried again.
func wantTooLarge(t *testing.T, endless tool.Tool) {
	t.Helper()
	if said := wantOutcome(t, t.Context(), endless, "{}", tool.Failed); !strings.Contains(said, "32 MiB") {
		t.Errorf("error %q does not name the limit", said)
	}
}

func TestEndlessOutputOfACommandFails(t *testing.T) {
	testbed.SkipIfShort(t, "very large replies")
	box := open(t, fmt.Sprintf("tools: {act: {command: [%q], env: {TOOLTEST_ROLE: flood}, timeout: 2m}}", self(t)))
	wantTooLarge(t, pick(t, box, "act"))
}

func TestEndlessHTTPReplyFails(t *testing.T) {
	testbed.SkipIfShort(t, "very large replies")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { flood(w, "y\n") }))
	defer server.Close()
	wantTooLarge(t, pick(t, open(t, fmt.Sprintf("tools: {act: {http: {url: %q}, timeout: 2m}}", server.URL)), "act"))
}

func TestEndlessOutputOfAnMCPServerFailsTheCallAndNotTheNext(t *testing.T) {
	testbed.SkipIfShort(t, "very large replies")
	for name, text := range map[string]string{"one line": "y", "stray lines": "y\n", "notifications": notification + "\n"} {
		t.Run(name, func(t *testing.T) {
			box := open(t, fmt.Sprintf("mcp: {s: {command: %q, env: {TOOLTEST_ROLE: mcp, TOOLTEST_FLOOD: %q}, timeout: 2m}}", self(t), text))
			wantTooLarge(t, pick(t, box, "s_pid"))
			wantOutcome(t, t.Context(), pick(t, box, "s_picture"), "{}", tool.OK)
		})
	}
}

// floodingGateway answers the requests that hold some words with a flood, and counts them.
func floodingGateway(t *testing.T, words, kind, text string) (url string, floods *atomic.Int32) {
	next, floods := streamable(t, nil), new(atomic.Int32)
	return gateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(words)) {
			next.ServeHTTP(w, r)
			return
		}
		floods.Add(1)
		w.Header().Set("Content-Type", kind)
		flood(w, text)
	})).URL, floods
}

func TestEndlessReplyOfARemoteMCPServerFailsTheCallAndNotTheNext(t *testing.T) {
	testbed.SkipIfShort(t, "very large replies")
	for name, c := range map[string]struct{ kind, text string }{
		"JSON":          {"application/json", " "},
		"one event":     {"text/event-stream", "data: " + strings.Repeat("y", 1000) + "\n"},
		"comments":      {"text/event-stream", ": " + strings.Repeat("y", 1000) + "\n\n"},
		"notifications": {"text/event-stream", "data: " + notification + "\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			url, floods := floodingGateway(t, `"name":"pid"`, c.kind, c.text)
			box := open(t, httpConfig(url, ""))
			wantTooLarge(t, pick(t, box, "s_pid"))
			wantOutcome(t, t.Context(), pick(t, box, "s_picture"), "{}", tool.OK)
			if n := floods.Load(); n != 1 {
				t.Errorf("the call was sent %d times", n)
			}
		})
	}
}

func TestEndlessListOfToolsIsAFaultOfTheConfig(t *testing.T) {
	testbed.SkipIfShort(t, "very large replies")
	url, _ := floodingGateway(t, "tools/list", "application/json", " ")
	loaded, err := config.Parse([]byte(httpConfig(url, "")), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := toolbox.OpenIn(t.Context(), loaded, t.TempDir(), nil, nil); !strings.Contains(fmt.Sprint(err), "65 MiB") {
		t.Errorf("error %q does not name the limit", err)
	}
}
