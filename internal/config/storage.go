package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

// minRetention is the least that Temporal takes.
const minRetention = plan.Duration(time.Hour)

// Encryption holds the keys of payloads and blobs.
type Encryption struct {
	// Keys has the key that seals first. Once loaded, each entry is one key.
	Keys []string `json:"keys"`

	keys *seal.Keys
}

// Retention says how long what runs leave is kept.
type Retention struct {
	// Runs counts from the end of an execution. It is nil if unstated.
	Runs *plan.Duration `json:"runs"`
}

// Keys returns the keys of the config, or else of the environment, or nil if
// encryption is off.
func (c *Config) Keys() *seal.Keys {
	if c.Encryption == nil {
		return nil
	}
	return c.Encryption.keys
}

// LoadOnly is Load for only the named top-level keys, such as blobs or encryption. It ignores errors elsewhere,
// such as a tool's unset variable. A file that cannot be parsed is an error only if it contains one of the keys.
func LoadOnly(path string, keys ...string) (*Config, error) {
	path = Find(path)
	l := &loader{Config: &Config{Path: path, Dir: absolute(filepath.Dir(path))}}
	if path != "" {
		text, err := readFile(path)
		if err != nil {
			return nil, &Error{[]Fault{{File: path, Message: err.Error()}}}
		}
		l.decodeKeys(text, keys)
	}
	l.findStorageSecrets()
	l.checkStorage()
	l.resolvePaths()
	if err := l.Errors(l.faults); err != nil {
		return nil, err
	}
	return l.Config, nil
}

// Find returns a path that is given, or else that of the config in the current folder, or "" if there is none.
func Find(path string) string {
	for _, name := range fileNames {
		if _, err := os.Lstat(name); path == "" && !errors.Is(err, fs.ErrNotExist) {
			path = name
		}
	}
	return path
}

func (l *loader) decodeKeys(data []byte, keys []string) {
	whole, err := yamldoc.Parse(data)
	if err != nil {
		// A file that is not text may name any key.
		text, notText := yamldoc.Text(data)
		if notText != nil || slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(text, []byte(key)) }) {
			l.report(l.Path, "", err)
		}
		return
	}
	l.root = &yamldoc.Node{Kind: yamldoc.Map, Line: whole.Line}
	for i, key := range whole.Keys {
		if slices.Contains(keys, key) {
			l.root.Keys, l.root.KeyLines, l.root.Items = append(l.root.Keys, key), append(l.root.KeyLines, whole.KeyLines[i]), append(l.root.Items, whole.Items[i])
		}
	}
	l.expand(l.Path, l.root, nil)
	l.report(l.Path, "", yamldoc.Decode(l.root, l.Config))
}

func (l *loader) checkStorage() {
	if runs := l.Retention.Runs; runs != nil && *runs < minRetention {
		l.fault([]string{"retention", "runs"}, "must be at least 1h: write 30d for 30 days, or leave it out to keep runs")
	}
	switch fromEnv := os.Getenv(seal.Variable); {
	case l.root.Get("encryption") != nil:
		var stated []string
		if l.Encryption != nil {
			stated = l.Encryption.Keys
		}
		l.readKeys(stated, func(i int, problem string) { l.fault([]string{"encryption", "keys", index(i)}, "%s", problem) })
	case fromEnv != "":
		l.readKeys(strings.Split(fromEnv, ","), func(i int, problem string) {
			l.faults = append(l.faults, Fault{Key: seal.Variable + index(i), Message: problem})
		})
	}
}

// readKeys skips an empty entry, such as ${OLD_KEY:-} leaves. An empty first entry is an error: otherwise an
// unset variable would encrypt new data with an old key, or with none.
func (l *loader) readKeys(entries []string, fault func(entry int, problem string)) {
	if len(entries) == 0 || len(splitKeys(entries[0])) == 0 {
		fault(0, "the first key, which encrypts new data, is missing: make one with `planward keys new`, and put it first in the list")
		return
	}
	l.Encryption = &Encryption{keys: new(seal.Keys)}
	for i, entry := range entries {
		for _, text := range splitKeys(entry) {
			l.Encryption.Keys = append(l.Encryption.Keys, text)
			if err := l.Encryption.keys.Add(text); err != nil {
				fault(i, err.Error())
			}
		}
	}
}

func splitKeys(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// findStorageSecrets reads the tree, so that a key in the wrong place is found too.
func (l *loader) findStorageSecrets() {
	texts := []string{os.Getenv(seal.Variable)}
	for nodes := []*yamldoc.Node{l.root.Get("encryption")}; len(nodes) > 0 && nodes[0] != nil; nodes = append(nodes[1:], nodes[0].Items...) {
		if !strings.Contains(nodes[0].Text, "${") {
			texts = append(texts, nodes[0].Text)
		}
	}
	// A short word, such as "true", is no key, and would be blanked wherever it stood.
	const shortest = 16
	for _, text := range splitKeys(strings.Join(texts, ",")) {
		if len(text) >= shortest {
			l.addSecret(text)
		}
	}
}
