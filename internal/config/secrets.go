package config

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config/secret"
)

var (
	wordBreak  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notWord    = regexp.MustCompile(`[^a-z0-9]+`)
	secretWord = regexp.MustCompile(`(^|_)(key|pass|pat|auth|authorization|bearer|cookie|credentials?|sig|signature|jwt|\w+_pwd)(_|$)` +
		`|(apikey|token|secret|password|passwd|passphrase)(_|$)`)
	// notSecret matches names that are about a secret, and keys that open nothing.
	notSecret = regexp.MustCompile(`_(file|path|dir|folder|url|uri|endpoint|host|domain|id|name|user|username|type|mode|method|scheme|provider|header|prefix|limit|ttl|enabled)$` +
		`|(^|_)(project|issue|space|sort|partition|primary|foreign|cache|routing|idempotency|public|object|page)_(key|token)$` +
		`|^google_application_credentials$`)
	webhook = regexp.MustCompile(`(^|_)webhook(_url)?$`)
	// placeholderKeys are what local model servers tell their users to send.
	placeholderKeys = []string{"ollama", "lm-studio", "not-needed", "no-key", "unused", "placeholder", "anything"}
)

func words(name string) string {
	return strings.Trim(notWord.ReplaceAllString(strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_$2")), "_"), "_")
}

func looksSecret(name string) bool {
	name = words(name)
	return webhook.MatchString(name) || secretWord.MatchString(name) && !notSecret.MatchString(name)
}

// mayBeSecret reports whether a fault at a key must not quote the value there.
func (l *loader) mayBeSecret(key string) bool {
	last := key[strings.LastIndex(key, ".")+1:]
	return slices.Contains([]string{"headers", "env", "fixed", "args", "http"}, last) || strings.Contains(key, ".headers") ||
		slices.ContainsFunc(l.expansions, func(e expansion) bool { return joinKey(e.key) == key })
}

func (l *loader) addSecret(value string) {
	if value = strings.TrimSpace(value); len(value) >= secret.MinLength && !slices.Contains(placeholderKeys, value) {
		l.secrets = append(l.secrets, value)
	}
}

func (l *loader) findSecrets() {
	for _, e := range l.expansions {
		inHeader := len(e.key) > 1 && e.key[len(e.key)-2] == "headers" && setting(e.key) != "input" && setting(e.key) != "output"
		if inHeader || looksSecret(e.name) {
			l.addSecret(e.value)
		}
	}
	for _, endpoint := range l.Models {
		l.addSecret(endpoint.APIKey)
		l.addEndpointSecrets(endpoint.BaseURL, endpoint.Headers)
		l.addJSONSecrets(endpoint.ExtraBody)
	}
	for _, t := range l.Tools {
		if t.HTTP != nil {
			l.addEndpointSecrets(t.HTTP.URL, t.HTTP.Headers)
		}
		l.addNamedSecrets(t.Env)
		l.addArgSecrets(t.Command)
		l.addJSONSecrets(t.Fixed)
	}
	for _, server := range l.MCP {
		l.addEndpointSecrets(server.URL, server.Headers)
		l.addNamedSecrets(server.Env)
		l.addArgSecrets(server.Args)
		l.addSecret(server.OAuth.Secret)
		for _, t := range server.Tools {
			l.addJSONSecrets(t.Fixed)
		}
	}
	for _, api := range l.OpenAPI {
		l.addURLSecrets(api.Spec, true)
		l.addEndpointSecrets(api.BaseURL, api.Headers)
		for _, t := range api.Tools {
			l.addJSONSecrets(t.Fixed)
		}
	}
	if e := l.Embeddings; e != nil {
		l.addSecret(e.APIKey)
		l.addEndpointSecrets(e.BaseURL, e.Headers)
	}
	if s := l.Search; s != nil {
		l.addSecret(s.APIKey)
		l.addEndpointSecrets(s.BaseURL, s.Headers)
	}
	l.findDatabaseSecrets()
	l.findNotifySecrets()
	l.findWebSecrets()
	l.findStorageSecrets()
	// A bucket's query holds its region and endpoint, which are no secrets wherever they come from.
	l.addURLSecrets(l.Blobs, false)
	slices.Sort(l.secrets)
	l.secrets = slices.Compact(l.secrets)
	l.checkLeaks()
}

func (l *loader) addEndpointSecrets(address string, headers map[string]string) {
	l.addURLSecrets(address, true)
	l.addNamedSecrets(headers)
}

func (l *loader) addNamedSecrets(values map[string]string) {
	for name, value := range values {
		if looksSecret(name) {
			l.addSecret(value)
		}
		l.addURLSecrets(value, false)
	}
}

// addArgSecrets finds --token VALUE, --token=VALUE and "Authorization: VALUE".
func (l *loader) addArgSecrets(args []string) {
	for i, arg := range args {
		l.addURLSecrets(arg, false)
		if at := strings.IndexAny(arg, "=:"); at > 0 {
			if name := arg[:at]; !strings.Contains(name, " ") && looksSecret(name) {
				l.addSecret(arg[at+1:])
			}
			l.addURLSecrets(arg[at+1:], false)
		} else if strings.HasPrefix(arg, "--") && looksSecret(arg) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && !strings.HasPrefix(arg, "--no-") {
			l.addSecret(args[i+1])
		}
	}
}

func (l *loader) addJSONSecrets(fixed map[string]json.RawMessage) {
	for name, value := range fixed {
		var text string
		var inner map[string]json.RawMessage
		var list []json.RawMessage
		switch {
		case json.Unmarshal(value, &text) == nil:
			l.addNamedSecrets(map[string]string{name: text})
		case json.Unmarshal(value, &inner) == nil:
			l.addJSONSecrets(inner)
		case json.Unmarshal(value, &list) == nil:
			for _, item := range list {
				l.addJSONSecrets(map[string]json.RawMessage{name: item})
			}
		case looksSecret(name):
			l.addSecret(string(value))
		}
	}
}

// addURLSecrets finds a URL's credentials. With fromEnv, any query value that came from the environment is one.
func (l *loader) addURLSecrets(address string, fromEnv bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return
	}
	if parsed.User != nil {
		password, _ := parsed.User.Password()
		if password == "" && strings.HasPrefix(parsed.Scheme, "http") {
			password = parsed.User.Username()
		}
		if l.addSecret(password); len(password) >= secret.MinLength {
			given, _ := parsed.User.Password()
			l.addSecret(base64.StdEncoding.EncodeToString([]byte(parsed.User.Username() + ":" + given)))
		}
	}
	for pair := range strings.SplitSeq(parsed.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		expanded := func(e expansion) bool {
			return e.value != "" && (strings.Contains(value, e.value) || strings.Contains(e.value, pair))
		}
		if looksSecret(name) || fromEnv && words(name) != "api_version" && slices.ContainsFunc(l.expansions, expanded) {
			l.addSecret(value)
			if decoded, err := url.QueryUnescape(value); err == nil {
				l.addSecret(decoded)
			}
		}
	}
}

// checkLeaks refuses a secret that was expanded into text that a run records.
func (l *loader) checkLeaks() {
	redactor := secret.NewRedactor(l.secrets)
	for _, e := range l.expansions {
		if len(e.key) > 0 && l.recorded(e.key) && redactor.Text(e.value) != e.value {
			l.fault(e.key, "${%s} is a secret, and this value is stored in every run's history: pass secrets in headers or env", e.name)
		}
	}
	for name, t := range l.Tools {
		for argument, value := range t.Fixed {
			// Temporal has no way to an activity but through a history.
			if t.Activity != nil && string(redactor.JSON(value)) != string(value) {
				l.fault([]string{"tools", name, "fixed", argument}, "is a secret, and an activity's arguments are stored in a history: "+
					"remove it, and have the activity's own worker read it from its environment; to choose among several secrets, pass a name under fixed, such as account: live")
			}
		}
	}
}

func (l *loader) recorded(key []string) bool {
	switch key[0] {
	case "instructions", "routing":
		return true
	case "models":
		return len(key) == 3 && key[2] == "name"
	case "sources", "search":
		return key[len(key)-1] == "description"
	case "sql":
		// A statement is its tool's description, unless that has another.
		return slices.Contains([]string{"description", "sql"}, key[len(key)-1]) || setting(key) == "input"
	}
	return slices.Contains([]string{"description", "input", "output", "activity"}, setting(key))
}
