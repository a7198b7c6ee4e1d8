package config

import (
	"bytes"
	"errors"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/planward/planward/internal/text/yamldoc"
)

// checkParse wants either a config or a list of problems, and the same answer each time.
func checkParse(t *testing.T, text, dir string) {
	c, err := Parse([]byte(text), dir)
	again, errAgain := Parse([]byte(text), dir)
	if (c == nil) == (err == nil) || !reflect.DeepEqual(err, errAgain) {
		t.Fatalf("got a config: %t, with the errors\n%v\nand then\n%v", c != nil, err, errAgain)
	}
	if err == nil {
		if !reflect.DeepEqual(c.MCP, again.MCP) || c.IgnoredNote() != again.IgnoredNote() {
			t.Fatal("the MCP servers differ from one reading to the next")
		}
		return
	}
	problems, ok := errors.AsType[*Error](err)
	if !ok || len(problems.Faults) == 0 {
		t.Fatalf("the error is a %T", err)
	}
	for _, problem := range problems.Faults {
		if problem.Message == "" || problem.Line < 0 {
			t.Fatalf("got %+v", problem)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{
		"tools:\n  a: {http: 'POST https://example.com/{id}?k=${FUZZ_KEY:-x}', effect: write, timeout: 1d, fixed: {n: 1}, summary: '${args.id}', once: {key: args.id}, pages: {next: result.next}}\n  b: {command: [cat], input: {type: object}}",
		"mcp: {a: &s {command: x, args: [y], env: {K: '$${v}'}}, b: *s}\nopenapi: {c: {spec: c.yaml, headers: {Authorization: Bearer abcdefgh}}}\nrules: [{tool: a, deny: args.n > 1}]",
		"sql: {d: {url: 'sqlite:d.db', writes: {w: {sql: DELETE FROM t, rows: 1}}}}\nsources: {s: {path: docs}}\napproval: {when: first}\nretention: {runs: 30d}\nencryption: {keys: [x]}\nblobs: b",
		"model: {name: m, base_url: 'https://example.com/v1', api_key: k}\nnotify: [{url: 'https://example.com'}]\nweb: {plans: p}\npeople: {ada: {key: 'ed25519:AA'}}\nlimits: {max_replans: 1}",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		// The fuzzer must not choose a file to open.
		if root, err := yamldoc.Parse([]byte(text)); err == nil && root != nil && bytes.Contains(bytes.ToLower(root.JSON()), []byte("mcp_file")) {
			return
		}
		checkParse(t, text, dir)
	})
}

// FuzzMCPFile varies an editor's file, and the mcp key that overrides it.
func FuzzMCPFile(f *testing.F) {
	f.Add(`// comment
{"inputs": [], "mcp": {"excluded": ["c"]}, "servers": {"a": {"command": "x", "args": ["${workspaceFolder}", "${env:FUZZ_KEY:-k}"], "disabledTools": ["t"],},
"b": {"transport": {"type": "streamableHttp", "url": "https://example.com"}, "oauth": {"clientId": "one", "callbackPort": 8080, "scopes": "a b"}}}}`, "{a: {disabled: false}}")
	f.Add(`{"mcpServers": {"a": {"httpUrl": "https://example.com", "enabled": "false", "auth": {"CLIENT_ID": "two"}}, "p": {"command": "planward mcp"}}, "projects": {}}`, "{}")
	f.Add(`{"mcpServers": {"-1": {}}}`, "[]")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, file, overrides string) {
		if root, err := yamldoc.Parse([]byte(overrides)); err == nil && root != nil {
			write(t, filepath.Join(dir, "mcp.json"), file)
			checkParse(t, `{"mcp_file": "mcp.json", "mcp": `+string(root.JSON())+"}", dir)
		}
	})
}
