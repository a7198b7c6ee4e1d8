// Package authserver runs a real authorization server on loopback for tests, with an MCP server that needs its tokens.
package authserver

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// A Server has the reads ticket, search and echo_token, and the write close.
type Server struct {
	// URL is the MCP server's.
	URL    string
	origin string
	t      testing.TB
}

// Start runs a server until the test ends. It needs the npm packages that .ci/run installs.
func Start(t testing.TB) *Server {
	t.Helper()
	// npm links a package's programs in node_modules/.bin.
	modules := filepath.Dir(filepath.Dir(testbed.Need(t, "mcp-server-memory")))
	if _, err := os.Stat(filepath.Join(modules, "oidc-provider")); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("oidc-provider is not in %s", modules)
	}
	cmd := exec.Command(testbed.Need(t, "node"), filepath.Join(testbed.Root(t), "internal", "testing", "authserver", "server.mjs"), modules)
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	origin := testbed.Start(t, cmd).Await(`Serving at (\S+)/\n`)[1]
	return &Server{URL: origin + "/mcp", origin: origin, t: t}
}

// Counts are what the servers have done so far.
type Counts struct{ Refreshes, Writes int }

// Do runs one of the controls in server.mjs, such as "revoke".
func (s *Server) Do(control string) (counts Counts) {
	s.t.Helper()
	_, body := s.read(http.Get(s.origin + "/control/" + control))
	if err := json.Unmarshal([]byte(body), &counts); err != nil {
		s.t.Fatal(err)
	}
	return counts
}

var prompt = regexp.MustCompile(`name="prompt" value="(\w+)"`)

// Visit does what a person does in a browser: it signs in, consents, and follows the redirects.
func (s *Server) Visit(address string) {
	s.t.Helper()
	jar, _ := cookiejar.New(nil) // it fails for no options
	browser := &http.Client{Jar: jar}
	at, page := s.read(browser.Get(address))
	for form := prompt.FindStringSubmatch(page); form != nil; form = prompt.FindStringSubmatch(page) {
		at, page = s.read(browser.PostForm(at, url.Values{"prompt": {form[1]}, "login": {"ada"}, "password": {"any"}}))
	}
}

func (s *Server) read(resp *http.Response, err error) (address, body string) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: HTTP %d, %v: %s", resp.Request.URL, resp.StatusCode, err, data)
	}
	return resp.Request.URL.String(), string(data)
}
