package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/planward/planward/plan"
)

func clearEnv(t *testing.T) {
	for _, name := range []string{keyVariable, urlVariable, modelVariable} {
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEmptyConfigsHaveDefaults(t *testing.T) {
	clearEnv(t)
	for _, text := range []string{"", "\n", "# nothing yet\n", "{}", "approval:\ntools:\n"} {
		if c := mustParse(t, text); c.Approval != (Approval{When: "writes", AllowAuto: true, Refresh: true, RemindAfter: plan.Duration(24 * time.Hour)}) || c.Review != "" || len(c.Models) > 0 {
			t.Errorf("%q gives %+v", text, c)
		}
	}
}

func TestModelFromEnvironment(t *testing.T) {
	for _, c := range []struct{ key, url, name, want, reason string }{
		{"sk-123456", "", "", defaultModel, ""},
		{"sk-123456", "", "other", "other", ""},
		{"", "http://127.0.0.1:8080/v1", "local", "local", ""},
		{"", "http://127.0.0.1:8080/v1", "", "", "PLANWARD_MODEL is not"},
		{"", "", "local", "", "set OPENAI_API_KEY"},
		{"", "", "", "", "no model is configured"},
	} {
		t.Setenv(keyVariable, c.key)
		t.Setenv(urlVariable, c.url)
		t.Setenv(modelVariable, c.name)
		got := mustParse(t, "review: never")
		if reason := got.NoModelReason(); got.Models["default"].Name != c.want || !strings.Contains(reason, c.reason) || (reason == "") != (c.reason == "") {
			t.Errorf("%+v gives %+v, %q", c, got.Models, reason)
		}
		if slices.Contains(got.Secrets(), c.key) != (c.key != "") {
			t.Errorf("%+v has the secrets %q", c, got.Secrets())
		}
	}
}

func TestEnvironment(t *testing.T) {
	clearEnv(t)
	t.Setenv("HOSTILE", "x\"\napproval: {when: first} ${HOME}")
	t.Setenv("STEPS", "7")
	t.Setenv("ACCOUNT", "007")
	c := mustParse(t, `
models:
  default:
    name: m
    api_key: ${OPENAI_API_KEY}
instructions: ${HOSTILE} in ${UNSET_REGION:-eu}, $${literal} for $5
limits: {max_steps: "${STEPS}", max_time: "${STEPS}m"}
tools:
  pay:
    command: [pay]
    fixed:
      count: ${STEPS}
      text: "${STEPS}"
      undo: ${ACCOUNT}
    undo: {tool: pay, args: {id: "${result.id}"}}
    summary: Pay ${args.amount} in ${STEPS}
    once: {key: "args.id + '${x}'", within: "${STEPS}d"}
approval: {refresh: false}
rules: [{tool: pay, deny: "args.note == '${x}'"}]
`)
	pay := c.Tools["pay"]
	for _, pair := range [][2]any{
		{c.Instructions, os.Getenv("HOSTILE") + " in eu, ${literal} for $5"},
		{c.Approval.When, "writes"},
		{*c.Limits.MaxSteps, 7},
		{c.Limits.MaxTime.Std(), 7 * time.Minute},
		{string(pay.Fixed["count"]) + string(pay.Fixed["text"]) + string(pay.Fixed["undo"]), `7"7""007"`},
		{string(pay.Undo.Args), `{"id":"${result.id}"}`},
		{pay.Summary, "Pay ${args.amount} in ${STEPS}"},
		{pay.Once.Key, "args.id + '${x}'"},
		{pay.Once.Within.Std(), 7 * 24 * time.Hour},
		{c.Approval.Refresh, false},
		{c.Rules[0].Deny, "args.note == '${x}'"},
		{c.Models["default"].APIKey, ""},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestEveryFaultIsReportedOnce(t *testing.T) {
	clearEnv(t)
	t.Chdir(t.TempDir())
	write(t, "planward.yml", `tools:
  a:
    efect: read
    http: {url: "${UNSET_SHOP}/a"}
  b: {effect: wirte}
  c: {command: python3 tool.py}
  d: {http: {url: "https://{host}/x"}, timeout: 30}
mcp:
  s: {args: [x]}
approval: {when: never}
`)
	_, err := Load("")
	got, ok := errors.AsType[*Error](err)
	want := []string{
		`planward.yml:3: tools.a.efect: unknown key "efect": did you mean "effect"?`,
		`planward.yml:4: tools.a.http.url: the environment variable UNSET_SHOP is not set`,
		`planward.yml:5: tools.b: the tool does not say how to call it`,
		`planward.yml:5: tools.b.effect: "wirte" is not known: write read or write`,
		`planward.yml:6: tools.c.command: must be a list of arguments`,
		`planward.yml:7: tools.d.http: the url has a {placeholder} in its host`,
		`planward.yml:7: tools.d.timeout: 30 is not a duration`,
		`planward.yml:9: mcp.s: the server needs a command`,
		`planward.yml:10: approval.when: "never" is not known`,
	}
	if !ok || !slices.EqualFunc(got.Faults, want, func(f Fault, start string) bool { return strings.HasPrefix(f.String(), start) }) {
		t.Errorf("got\n%v\nwant\n%s", err, strings.Join(want, "\n"))
	}
}

func TestFaultsHoldNoSecret(t *testing.T) {
	clearEnv(t)
	token := "hunter2-" + strings.Repeat("x", 80)
	t.Setenv("SHOP_TOKEN", token)
	for text, want := range map[string]string{
		"instructions: Use ${SHOP_TOKEN}":                                          "stored in every run's history",
		`tools: {a: {command: [a], description: "${SHOP_TOKEN}"}}`:                 "stored in every run's history",
		`tools: {a: {activity: {task_queue: q}, fixed: {t: "${SHOP_TOKEN}"}}}`:     "stored in a history",
		`tools: {a: {activity: {task_queue: q}, fixed: {to: [{pass: abcdefg}]}}}`:  "fixed.to: is a secret",
		`tools: {a: {activity: {task_queue: q}, fixed: {api_key: abcdefg}}}`:       "own worker read it from its environment",
		`limits: {max_steps: "${SHOP_TOKEN}"}`:                                     "must be a whole number",
		`review: ${SHOP_TOKEN}`:                                                    "is not known",
		`tools: {a: {http: {url: "http://h", headers: "X-Key: hunter2-literal"}}}`: "must be a map",
		`tools: {a: {http: {url: "http://ops:hunter2-p w@h"}}}`:                    "cannot be read",
		`instructions: ${args.id}`:                                                 "write $${",
		`mcpServers: {}`:                                                           "mcp_file",
		`mcp_file: missing.json`:                                                   "no such file",
		`[1, 2]`:                                                                   "must be a map",
	} {
		_, err := Parse([]byte(text), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v, want %q and no secret", text, err, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	clearEnv(t)
	for name, value := range map[string]string{
		"BASE": "https://shop.example.com", "FOLDER": "/srv/inbox", "TENANT": "from-header", "CODE": "from-query", "BOT_TOKEN": "from-path",
	} {
		t.Setenv(name, value)
	}
	c := mustParse(t, `
models:
  default: {name: m, api_key: model-key}
  local: {name: m, api_key: ollama}
tools:
  a:
    http:
      url: ${BASE}/bot${BOT_TOKEN}/a?code=${CODE}&apiKey=named%2Bquery&format=ordinary
      headers: {X-Tenant: "${TENANT}", X-Api-Key: named-header, Accept: application/json, X-Token: short}
    fixed: {currency: ordinary, project_key: ordinary, auth: {password: fixed-password}}
mcp:
  s:
    command: server
    args: ["${FOLDER}", --token, flag-value, --api-key=joined-flag, --verbose, ordinary]
    env: {ROOT: "${FOLDER}", TOKEN_FILE: /run/token, MAX_TOKENS: 1000000, AUTHOR: ordinary, DATABASE_URL: "postgres://app:db-password@db/shop"}
`)
	want := []string{
		"YXBwOmRiLXBhc3N3b3Jk", "db-password", "fixed-password", "flag-value", "from-header", "from-path", "from-query",
		"joined-flag", "model-key", "named%2Bquery", "named+query", "named-header",
	}
	if got := c.Secrets(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestMCPFile(t *testing.T) {
	clearEnv(t)
	t.Setenv("DESK", "desk-token")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "mcp.json"), "\uFEFF"+`{"globalShortcut": "", "mcpServers": {
	"files": {"command": "npx", "args": ["-y", "server"], "env": {"A": "1"}, "alwaysAllow": ["write_file"], "timeout": 60},
	"desk": {"type": "streamable-http", "url": "https://desk.example.com/mcp", "headers": {"Authorization": "Bearer ${env:DESK}"}},
	"off": {"command": "${UNSET_PROGRAM}", "disabled": true},
	"unwanted": {"command": "${UNSET_PROGRAM}"}}}`)
	c, err := Parse([]byte("mcp_file: mcp.json\nmcp:\n  files: {trust_hints: true, env: {B: 2}}\n  unwanted: {disabled: true}"), dir)
	if err != nil {
		t.Fatal(err)
	}
	files := c.MCP["files"]
	if len(c.MCP) != 2 || files.Command != "npx" || !files.TrustHints || files.Env["A"]+files.Env["B"] != "12" || files.Cwd != dir ||
		c.MCP["desk"].Type != "http" || !slices.Contains(c.Secrets(), "desk-token") {
		t.Errorf("servers are %+v, secrets %q", c.MCP, c.Secrets())
	}
	if _, err := Parse([]byte("mcp_file: mcp.json\nmcp: {fils: {trust_hints: true}}"), dir); err == nil ||
		!strings.Contains(err.Error(), "mcp.json has no server of this name") || !strings.Contains(err.Error(), "mcp.json:5: mcp.unwanted.command") {
		t.Errorf("error is %v", err)
	}
}

func TestLoad(t *testing.T) {
	clearEnv(t)
	t.Chdir(t.TempDir())
	dir, _ := os.Getwd()
	if c, err := Load(""); err != nil || c.Path != "" || c.Dir != dir {
		t.Errorf("with no file: %+v, %v", c, err)
	}
	if err := os.Mkdir("shop", 0o700); err != nil {
		t.Fatal(err)
	}
	var windows []byte
	for _, unit := range utf16.Encode([]rune("\uFEFFblobs: store\r\ninstructions: Café\r\n")) {
		windows = append(windows, byte(unit), byte(unit>>8))
	}
	path := filepath.Join("shop", "a.yaml")
	write(t, path, string(windows))
	if c, err := Load(path); err != nil || c.Instructions != "Café" || c.Blobs != filepath.Join(dir, "shop", "store") {
		t.Errorf("with a file: %+v, %v", c, err)
	}
	if DataDir(path) != filepath.Join(dir, "shop", ".planward") || DataDir("") != filepath.Join(dir, ".planward") {
		t.Errorf("data folders are %s and %s", DataDir(path), DataDir(""))
	}
	write(t, "planward.yaml", "")
	write(t, "planward.yml", "")
	write(t, "deep.yaml", strings.Repeat("[", 100_000))
	for path, want := range map[string]string{"": "remove one", "shop": "a folder", "none.yaml": "no such file", "deep.yaml": "64"} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Load(%q) gives %v, want %q", path, err, want)
		}
	}
}
