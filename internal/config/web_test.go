package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWebIsReadWithoutTheSecretsOfTools(t *testing.T) {
	clearEnv(t)
	const web = "web: {tokens: {ops: 0123456789abcdef}, proxy: {header: X-User, from: [127.0.0.1, 10.0.4.0/24]}}\n"
	if c := mustParse(t, web); !slices.Equal(c.Secrets(), []string{"0123456789abcdef"}) {
		t.Errorf("the secrets are %q", c.Secrets())
	}
	path := filepath.Join(t.TempDir(), "planward.yaml")
	if err := os.WriteFile(path, []byte(web+`tools: {a: {http: {url: "${NOT_SET}"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if w, err := LoadWeb(path); err != nil || w.Tokens["ops"] == "" || len(w.Proxy.Ranges()) != 2 {
		t.Errorf("got %+v, %v", w, err)
	}
}

func TestWebFaults(t *testing.T) {
	clearEnv(t)
	for text, want := range map[string]string{
		"{url: review.example.com}":                            "web.url: the url must start with http",
		`{temporal_url: "https://example.com/?a=b"}`:           "takes no query",
		"{tokens: {ops: hunter2}}":                             "at least 16 characters",
		`{tokens: {ops: "hunter2 hunter2 hunter2"}}`:           "remove its spaces",
		"{tokens: {a: hunter2hunter2xx, b: hunter2hunter2xx}}": "web.tokens.b: a has the same token",
		"{proxy: {header: X-User}}":                            "list the proxy's addresses",
		"{proxy: {from: [127.0.0.1]}}":                         "name the header",
		"{proxy: {header: X-User, from: [proxy.local]}}":       "web.proxy.from[0]: give an IP address",
		"{proxy: {header: X-User, from: [0.0.0.0/0]}}":         "would let anyone approve",
	} {
		path := filepath.Join(t.TempDir(), "planward.yaml")
		if err := os.WriteFile(path, []byte("web: "+text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, whole := Load(path)
		_, alone := LoadWeb(path)
		for _, err := range []error{whole, alone} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s gives %v, want %s", text, err, want)
			}
		}
	}
}
