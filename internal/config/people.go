package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/run/proof"
)

const maxNameBytes = 200

var derivedKeys sync.Map

// keyOf remembers a token's public key, which is slow to derive.
func keyOf(token string) string {
	key, known := derivedKeys.Load(token)
	if !known {
		key = proof.NewSigner(token).Key()
		derivedKeys.Store(token, key)
	}
	return key.(string)
}

// Holder returns the name that a public key proves, or "" if it is nobody's.
func (w Web) Holder(key string) string {
	for name, own := range w.Keys {
		if own == key {
			return name
		}
	}
	for name, token := range w.Tokens {
		if token != "" && keyOf(token) == key {
			return name
		}
	}
	return ""
}

// Names lists, sorted, those who have a token or a key.
func (w Web) Names() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(w.Tokens)), slices.Collect(maps.Keys(w.Keys))))))
}

func validName(name string) bool { return strings.TrimSpace(name) != "" && len(name) <= maxNameBytes }

// checkPeople makes sure that each token and key stands for one name.
func (l *loader) checkPeople() {
	w, holders := l.Web, map[string]string{}
	hold := func(key []string, name, credential string, err error) {
		if !validName(name) {
			l.fault(key, "a token's name is recorded with its decisions, and has 1 to %d bytes: rename it", maxNameBytes)
		}
		if err != nil {
			l.addError(err, key...)
		} else if other, taken := holders[credential]; taken && other != name {
			l.fault(key, "%s has the same token, so planward could not tell who made a decision: give each person a different token", other)
		}
		holders[credential] = name
	}
	hasKeys := len(w.Keys) > 0 || w.Proxy != nil && w.Proxy.Key != ""
	for _, name := range slices.Sorted(maps.Keys(w.Tokens)) {
		credential := w.Tokens[name]
		if hasKeys {
			credential = keyOf(credential)
		}
		hold([]string{"web", "tokens", name}, name, credential, CheckWebToken(w.Tokens[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(w.Keys)) {
		hold([]string{"web", "keys", name}, name, w.Keys[name], proof.CheckKey(w.Keys[name]))
	}
	if p := w.Proxy; p != nil && p.Key != "" {
		hold([]string{"web", "proxy", "key"}, "the proxy", p.Key, proof.CheckKey(p.Key))
	}
}

func (l *loader) checkRules() {
	for group, names := range l.Groups {
		for i, name := range names {
			if !validName(name) || name != strings.TrimSpace(name) {
				l.fault([]string{"groups", group, index(i)}, "write a name of web.tokens or web.keys, or one that web.proxy gives, with no spaces around it")
			}
		}
	}
	for i, rule := range l.Rules {
		if l.addError(rule.Check(), "rules", index(i)); rule.Needs != nil && rule.Needs.Group != "" {
			l.checkGroup(rule.Needs.Group, "rules", index(i), "needs", "group")
		}
	}
}

func (l *loader) checkGroup(name string, key ...string) {
	if _, known := l.Groups[name]; !known {
		l.fault(key, "there is no group %q: add it under groups, as in groups: {%s: [NAME]}. The config has %s",
			name, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(l.Groups)), ", "), "none"))
	}
}
