package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func parseClientFile(t *testing.T, text string) (*Config, error) {
	t.Helper()
	clearEnv(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "mcp.json"), strings.ReplaceAll(text, `"HERE"`, fmt.Sprintf("%q", dir)))
	return Parse([]byte("mcp_file: mcp.json"), dir)
}

func TestAClientsFileSwitchesServersOff(t *testing.T) {
	for _, c := range []struct{ ofServer, ofFile string }{
		{`"disabled": true,`, ""}, {`"enabled": false,`, ""}, {`"enabled": "false", "disabled": false,`, ""}, {`"isActive": false,`, ""},
		{"", `"mcp": {"excluded": ["b"]},`}, {"", `"mcp": {"allowed": ["a"]},`}, {"", `"allowMCPServers": ["a"],`},
		{"", `"disabledMcpjsonServers": ["b"],`}, {"", `"projects": {"HERE": {"disabledMcpServers": ["b"]}},`},
	} {
		loaded, err := parseClientFile(t, fmt.Sprintf(`{%s "mcpServers": {"a": {"command": "x", "enabled": true}, "b": {%s "command": "${UNSET}"}}}`, c.ofFile, c.ofServer))
		if err != nil {
			t.Errorf("%v: %v", c, err)
		} else if names := slices.Collect(maps.Keys(loaded.MCP)); len(names) != 1 || names[0] != "a" || loaded.IgnoredNote() != "" {
			t.Errorf("%v leaves %v, and says %q", c, names, loaded.IgnoredNote())
		}
	}
	for entry, want := range map[string]string{`"enabled": 0`: "enabled: must be true or false", `"disabledTools": {"wipe": true}`: "disabledTools: must be a list"} {
		if _, err := parseClientFile(t, `{"servers": {"a": {"command": "x", `+entry+`}}}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", entry, err, want)
		}
	}
}

func TestEachKeyOfAClientsFileIsHonouredOrNamed(t *testing.T) {
	c, err := parseClientFile(t, `{"inputs": [], "mcp": {"excluded": [], "serverCommand": "x"}, "mcpServers": {
		"code": {"type": "stdio", "command": "x", "envFile": ".env", "dev": {"watch": "*"}},
		"cline": {"transportType": "sse", "url": "https://a.example.com", "autoApprove": [], "timeout": 60},
		"nested": {"transport": {"type": "streamableHttp", "url": "https://a.example.com"}},
		"claude": {"url": "https://a.example.com", "oauth": {"clientId": "one", "callbackPort": 8080, "scopes": "a b"}},
		"cursor": {"url": "https://a.example.com", "auth": {"CLIENT_ID": "two", "CLIENT_SECRET": "cursor-secret"}},
		"gemini": {"httpUrl": "https://a.example.com", "trust": true, "oauth": {"scopes": ["c"], "tokenUrl": "https://b.example.com"}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	const want = "these keys of mcp.json are ignored: inputs, mcp.serverCommand, mcpServers.code.envFile, mcpServers.code.dev, " +
		"mcpServers.cline.autoApprove, mcpServers.cline.timeout, mcpServers.gemini.trust, mcpServers.gemini.oauth.tokenUrl"
	if got := c.IgnoredNote(); got != want {
		t.Errorf("the note is\n%s\nwant\n%s", got, want)
	}
	got := fmt.Sprintln(c.MCP["cline"].Type, c.MCP["nested"].Type, c.MCP["claude"].OAuth, c.MCP["cursor"].OAuth, c.MCP["gemini"].OAuth, c.Secrets())
	if got != "sse http {one  [a b] http://localhost:8080/callback} {two cursor-secret [] } {  [c] } [cursor-secret]\n" {
		t.Errorf("the servers have %s", got)
	}
}
