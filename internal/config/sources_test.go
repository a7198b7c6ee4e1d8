package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSourcesLoad(t *testing.T) {
	clearEnv(t)
	c := mustParse(t, `
sources: {wiki: {path: pages}}
embeddings: {base_url: "https://example.com", name: m, api_key: first-key}
search: {provider: brave, api_key: second-key, headers: {X-Token: third-key}}`)
	if c.Sources["wiki"].Path != filepath.Join(c.Dir, "pages") || !slices.Equal(c.Secrets(), []string{"first-key", "second-key", "third-key"}) {
		t.Errorf("got %+v with the secrets %v", c.Sources, c.Secrets())
	}
}

func TestSourceFaults(t *testing.T) {
	clearEnv(t)
	t.Setenv("SEARCH_KEY", "example-value")
	for text, want := range map[string]string{
		"search: {provider: brave}":                                    "brave needs a key",
		"search: {provider: searxng}":                                  "searxng needs base_url",
		"sources: {web: {path: x}}\nfetch:":                            "rename this source",
		`sources: {a: {path: x, description: "${SEARCH_KEY}"}}`:        "is a secret",
		"embeddings: {base_url: example.com, name: m}":                 "embeddings.base_url",
		"search: {provider: tavily, api_key: abcdefg, per_second: -1}": "search.per_second",
	} {
		if _, err := Parse([]byte(text), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}
