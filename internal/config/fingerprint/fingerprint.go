// Package fingerprint sums up the settings of a config, so that a history can hold
// them and two workers can compare them, without anyone learning an address or a secret.
package fingerprint

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/config"
)

// The keys of a Set, beside those that are a tool source's place in the config, such as "mcp.files".
const (
	// Config covers every key, the rules and limits too.
	Config = "config"
	Models = "models"
	Notify = "notify"
	// People covers the groups, and the tokens and keys that prove names.
	People = "people"
	// Web covers search and fetch, Presets the tools that presets add, and Go those that a program adds.
	Web     = "web"
	Presets = "presets"
	Go      = "go"
)

// A Set holds the fingerprints of one config. Each has the parts that wire.SettingsParts names.
type Set map[string]string

type values = []any

func Of(c *config.Config) Set {
	secrets := anyOf(c.Secrets())
	sum := func(address, fixed, headers any) string { return digest(secrets, address, fixed, headers) }
	set := Set{Config: sum(c, nil, nil), Models: sum(values{c.Models, c.Routing}, nil, nil), Notify: sum(c.Notify, nil, nil), Go: sum(Go, nil, nil)}
	set[People] = sum(values{c.Groups, c.Web.Tokens, c.Web.Keys, c.Web.Proxy}, nil, nil)
	for name, t := range c.Tools {
		switch {
		case t.HTTP != nil:
			set["tools."+name] = sum(values{t.HTTP.URL, t.HTTP.Endpoint().Method}, t.Fixed, withKeyHeader(t.HTTP.Headers, "", t.IdempotencyHeader))
		case t.Activity != nil:
			set["tools."+name] = sum(t.Activity, t.Fixed, nil)
		default:
			set["tools."+name] = sum(values{t.Command, c.Dir}, t.Fixed, t.Env)
		}
	}
	for name, s := range c.MCP {
		// A sign-in's tokens are no part of the config, so neither a refresh nor a new login changes these.
		if s.URL != "" && s.OAuth.ID != "" {
			set["mcp."+name] = sum(s.URL, fixedOf(s.Selection), values{s.Headers, s.OAuth.ID, s.OAuth.Secret})
		} else if s.URL != "" {
			set["mcp."+name] = sum(s.URL, fixedOf(s.Selection), s.Headers)
		} else {
			set["mcp."+name] = sum(values{s.Command, s.Args, s.Cwd}, fixedOf(s.Selection), s.Env)
		}
	}
	for name, api := range c.OpenAPI {
		headers := withKeyHeader(api.Headers, "", api.IdempotencyHeader)
		for operation, t := range api.Tools {
			headers = withKeyHeader(headers, operation, t.IdempotencyHeader)
		}
		set["openapi."+name] = sum(addressOf(api), fixedOf(api.Selection), headers)
	}
	var search, embeddings, paths values
	if s := c.Search; s != nil {
		search = values{s.Provider, s.BaseURL, s.APIKey, s.Headers}
	}
	if e := c.Embeddings; e != nil {
		embeddings = values{e.BaseURL, e.APIKey, e.Headers}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		paths = append(paths, c.Sources[name].Path)
		set["sources."+name] = sum(values{c.Sources[name].Path, embeddings}, nil, nil)
	}
	for _, name := range slices.Sorted(maps.Keys(c.SQL)) {
		d := c.SQL[name]
		// A statement says where its values go, as a URL's path does.
		statements, fixed := map[string]values{}, map[string]any{}
		for write, s := range d.Writes {
			if statements[write] = (values{s.SQL, s.Rows}); len(s.Fixed) > 0 {
				fixed[write] = s.Fixed
			}
		}
		set["sql."+name] = sum(values{d.URL, d.KeysTable, statements}, fixed, nil)
		if d.InResearch() {
			paths = append(paths, d.URL)
		}
	}
	set[Web] = sum(values{Web, search}, nil, nil)
	set[Presets] = sum(values{c.Code.Verify, paths, embeddings, search}, nil, c.Code.Env)
	return set
}

// withKeyHeader counts an idempotency_header among the headers: a write that is sent again under another would be made twice.
func withKeyHeader(headers map[string]string, operation, name string) map[string]string {
	if name == "" {
		return headers
	}
	all := map[string]string{"idempotency_header " + operation: name}
	maps.Copy(all, headers)
	return all
}

func fixedOf(s config.Selection) map[string]any {
	fixed := map[string]any{}
	for name, t := range s.Tools {
		if len(t.Fixed) > 0 {
			fixed[name] = t.Fixed
		}
	}
	return fixed
}

// addressOf returns what says where an API is. Without a base_url, that is its spec.
func addressOf(api config.OpenAPI) any {
	if api.BaseURL != "" {
		return api.BaseURL
	}
	if text, err := os.ReadFile(api.Spec); err == nil {
		return sha256.Sum256(text)
	}
	return api.Spec
}

// digest hashes each part with its secrets taken out, and then those secrets in their order.
func digest(secrets *regexp.Regexp, parts ...any) string {
	var sums []string
	var found []byte
	for _, part := range parts {
		text, _ := json.Marshal(part) // All of it was decoded from JSON.
		if secrets != nil {
			text = secrets.ReplaceAllFunc(text, func(secret []byte) []byte {
				found = append(found, stretch(string(secret))...)
				return []byte{0}
			})
		}
		sums = append(sums, short(text))
	}
	return strings.Join(append(sums, short(found)), ".")
}

// anyOf returns a pattern for the secrets as JSON writes them, or nil if there are none.
func anyOf(secrets []string) *regexp.Regexp {
	if len(secrets) == 0 {
		return nil
	}
	for i, secret := range secrets {
		quoted, _ := json.Marshal(secret)
		secrets[i] = regexp.QuoteMeta(string(quoted[1 : len(quoted)-1]))
	}
	pattern := regexp.MustCompile(strings.Join(secrets, "|"))
	pattern.Longest()
	return pattern
}

var stretched sync.Map

// stretch is a slow hash, which makes it costly to test guesses at a weak password against a history.
func stretch(secret string) []byte {
	const rounds = 50_000
	if known, ok := stretched.Load(secret); ok {
		return known.([]byte)
	}
	sum, _ := pbkdf2.Key(sha256.New, secret, []byte("planward settings fingerprint"), rounds, sha256.Size) // Only a bad length fails.
	stretched.Store(secret, sum)
	return sum
}

// short gives eight hex digits, or none for a part that holds nothing.
func short(text []byte) string {
	if len(text) == 0 || string(text) == "null" || string(text) == "{}" {
		return ""
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}
