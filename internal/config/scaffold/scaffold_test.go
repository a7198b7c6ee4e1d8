package scaffold

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool/toolbox"
)

// start moves to an empty folder, with an empty home and no model.
func start(t *testing.T) (home string) {
	home = t.TempDir()
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "XDG_CONFIG_HOME": home, "OPENAI_API_KEY": "", "OPENAI_BASE_URL": "", "PLANWARD_MODEL": ""} {
		t.Setenv(name, value)
	}
	return home
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func initialize(t *testing.T) (Found, *config.Config, string) {
	t.Helper()
	found, err := WriteConfig("planward.yaml")
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile("planward.yaml")
	c, err := config.Load("")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return found, c, string(text)
}

func TestTheEnvironmentsModelIsKeptAndItsSecretsAreNot(t *testing.T) {
	for _, env := range [][3]string{
		{"sk-SECRET-0123456789", "", ""},
		{"", "http://127.0.0.1:8080/v1", "qwen3:8b"},
		{"sk-SECRET-0123456789", "https://gateway.example/SECRET/v1", "007"},
		{"", "http://[::1]:8080", `odd: "${name}" #1`},
	} {
		start(t)
		for i, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "PLANWARD_MODEL"} {
			t.Setenv(name, env[i])
		}
		before, _ := config.Load("")
		_, c, text := initialize(t)
		got, want := c.Models["default"], before.Models["default"]
		if got.Name != want.Name || got.BaseURL != want.BaseURL || got.APIKey != want.APIKey || !strings.Contains(text, "\nmodels:") || strings.Contains(text, "SECRET") {
			t.Errorf("%q gave %+v from:\n%s", env, got, text)
		}
	}
}

func TestEveryCommentedSettingWorks(t *testing.T) {
	start(t)
	_, _, text := initialize(t)
	schema, _, _ := strings.Cut(strings.TrimPrefix(text, Modeline), "\n")
	if _, err := os.Stat(schema); err != nil {
		t.Error(err)
	}
	write(t, ".mcp.json", `{"mcpServers": {}}`)
	text = regexp.MustCompile(`(?m)^( *)# (  |(?:models|mcp_file|get_order|rules|limits):)`).ReplaceAllString(text, "$1$2")
	c, err := config.Parse([]byte(text), ".")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	box, err := toolbox.OpenIn(t.Context(), c, t.TempDir(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	if box.Source("get_order") != "http" || len(c.Rules) != 1 || len(c.Models) != 1 || c.Limits.MaxSteps == nil {
		t.Errorf("some settings stayed comments:\n%s", text)
	}
}

func TestOnlyAProjectsFileThatLoadsIsLinked(t *testing.T) {
	home := start(t)
	write(t, filepath.Join(home, ".cursor/mcp.json"), `{"mcpServers": {"mine": {"command": "mine"}}}`)
	write(t, ".mcp.json", `{"mcpServers": {"planward": {"command": "planward", "args": ["mcp"]}}}`)
	write(t, "mcp.json", `{"mcpServers": {"keyed": {"command": "x", "env": {"KEY": "${NOT_SET_ANYWHERE}"}}}}`)
	write(t, ".vscode/mcp.json", `{"servers": {"files": {"command": "files"}}} // mine`)
	found, c, _ := initialize(t)
	notes := strings.Join(found.Unlinked, "\n")
	if c.MCPFile != ".vscode/mcp.json" || !slices.Equal(found.Servers, []string{"files"}) || len(c.MCP) != 1 || len(c.Tools) != 0 ||
		!strings.Contains(notes, "NOT_SET_ANYWHERE") || !strings.Contains(notes, home) {
		t.Errorf("found %+v", found)
	}

	t.Chdir(home)
	if found, c, _ = initialize(t); len(c.MCP) > 0 {
		t.Errorf("in the home folder, the user's own servers were linked: %+v", found)
	}
}

func TestAConfigIsNeverReplaced(t *testing.T) {
	for _, name := range []string{"planward.yaml", "planward.yml"} {
		start(t)
		write(t, name, "mine")
		_, err := WriteConfig("planward.yaml")
		text, _ := os.ReadFile(name)
		entries, _ := os.ReadDir(".")
		if _, ok := errors.AsType[*ExistsError](err); !ok || string(text) != "mine" || len(entries) != 1 {
			t.Errorf("beside %s: %v, leaving %v", name, err, entries)
		}
	}
}
