package config

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAValueInAQueryArrivesWhole(t *testing.T) {
	for value, want := range map[string]string{
		"ab+cd/ef==&x=1#{y} z": "ab+cd/ef==&x=1#{y} z",
		"ab%2Bcd-encoded":      "ab+cd-encoded",
		"100%+more-than-that":  "100%+more-than-that",
	} {
		t.Setenv("VALUE", value)
		t.Setenv("REST", "a=1&b=2")
		c := mustParse(t, `tools: {t: {http: {url: "http://127.0.0.1/x?k=${VALUE}&${REST}", headers: {X-Raw: "${REST}"}}}}`)
		address, err := url.Parse(c.Tools["t"].HTTP.URL)
		if err != nil {
			t.Fatal(err)
		}
		sent, _, _ := strings.Cut(strings.TrimPrefix(address.RawQuery, "k="), "&")
		if q := address.Query(); q.Get("k") != want || q.Get("b") != "2" || len(q) != 3 || c.Tools["t"].HTTP.Headers["X-Raw"] != "a=1&b=2" {
			t.Errorf("%q is sent as %s", value, address)
		}
		if !slices.Contains(c.Secrets(), want) || !slices.Contains(c.Secrets(), sent) {
			t.Errorf("%q and %q should be secrets: %q", want, sent, c.Secrets())
		}
	}
}

func TestAnEditorsMCPFile(t *testing.T) {
	dir := t.TempDir()
	const servers = `{
	// Line comments, /* and others */
	"servers": {
		/* "old": {"command": "old"},
		*/
		"files": {"command": "files", "args": ["${workspaceFolder}/in", "https://x.example//a,]",],},
		"self": {"command": "/usr/local/bin/planward", "args": ["--config", "a.yaml", "mcp"]},
		MORE
	},
}`
	write(t, filepath.Join(dir, "mcp.json"), strings.Replace(servers, "MORE", "", 1))
	c, err := Parse([]byte("mcp_file: mcp.json"), dir)
	if err != nil {
		t.Fatal(err)
	}
	if len(c.MCP) != 1 || !slices.Equal(c.MCP["files"].Args, []string{dir + "/in", "https://x.example//a,]"}) {
		t.Errorf("servers: %+v", c.MCP)
	}
	write(t, filepath.Join(dir, "mcp.json"), strings.Replace(servers, "MORE", `"asks": {"command": "x", "env": {"KEY": "${input:key}"}}`, 1))
	if _, err := Parse([]byte("mcp_file: mcp.json"), dir); err == nil || !strings.Contains(err.Error(), "mcp.json:8") || !strings.Contains(err.Error(), "${env:NAME}") {
		t.Errorf("an editor's input gives %v", err)
	}
}
