package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/store/seal"
)

func TestKeysAndRetention(t *testing.T) {
	first, second, fromEnv := seal.Generate(), seal.Generate(), seal.Generate()
	t.Setenv("BOTH", first+", "+second)
	t.Setenv("EMPTY", "")
	t.Setenv(seal.Variable, fromEnv)
	file := filepath.Join(t.TempDir(), "planward.yaml")
	loadKeys := func(text string) (*Config, error) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadOnly(file, "encryption", "retention")
	}
	for text, want := range map[string][]string{
		"":                    {fromEnv},
		"tools: {a: {http: [": {fromEnv},
		`encryption: {keys: ["${BOTH}", "${OLD:-}"]}`:                     {first, second},
		"instructions: ${UNSET}\nencryption: {keys: [\"" + first + "\"]}": {first},
	} {
		c, err := loadKeys(text)
		if err != nil || !slices.Equal(c.Encryption.Keys, want) || len(c.Keys().IDs()) != len(want) || !slices.Contains(c.Secrets(), want[0]) {
			t.Errorf("%q gives the wrong keys, or none: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		"encryption:":            "the first key, which encrypts new data, is missing",
		"encryption: {keys: []}": "the first key, which encrypts new data, is missing",
		`encryption: {keys: ["${EMPTY}", "${BOTH}"]}`:         "the first key, which encrypts new data, is missing",
		`encryption: {keys: ["${UNSET}"]}`:                    "UNSET is not set",
		`encryption: {keys: ["${BOTH}", "${BOTH}"]}`:          "listed twice",
		`encryption: {keys: ["` + first[:40] + `"]}`:          "32 random bytes",
		`encryption: {keys: "` + first + `"}`:                 "must be a list",
		`encryption: {key: "` + first + `"}`:                  "keys",
		`encryption: "` + first + `"`:                         "encryption",
		`encryption: {keys: ["` + first + "\"]}\ntools: {a: ": "planward.yaml",
		"retention: {runs: 5m}":                               "at least 1h",
		"retention: {runs: 0s}":                               "at least 1h",
		"retention: {runs: 4w}":                               "or 30d",
	} {
		if _, err := loadKeys(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), first[:16]) {
			t.Errorf("%q: error = %v, want one with %q and no key", text, err, want)
		}
	}
}
