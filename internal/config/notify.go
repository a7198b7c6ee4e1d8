package config

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
)

// The formats of a notification.
const (
	FormatStandard = "standard"
	FormatSlack    = "slack"
)

const secretPrefix = "whsec_"

// A Target is an endpoint that is told when a run waits for a person, and when it ends.
type Target struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Format is "" for FormatStandard.
	Format string `json:"format"`
	// Groups, if set, limits the target to the gates and questions that need one of these groups.
	Groups []string `json:"groups,omitempty"`
}

// Wants reports whether the target is told of something that needs these groups.
func (t Target) Wants(needed []string) bool {
	return len(t.Groups) == 0 || slices.ContainsFunc(needed, func(group string) bool { return slices.Contains(t.Groups, group) })
}

// ID names the target in a history, where its address must not be.
func (t Target) ID() string {
	sum := sha256.Sum256([]byte(t.Format + " " + t.URL))
	return hex.EncodeToString(sum[:6])
}

// Key returns the signing key, or nil. Standard Webhooks' libraries read a secret
// as base64 with or without its prefix, so only other text is taken as it is.
func (t Target) Key() []byte {
	text, prefixed := strings.CutPrefix(strings.TrimSpace(t.Secret), secretPrefix)
	key, err := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "" || err != nil && prefixed:
		return nil
	case err != nil:
		return []byte(text)
	}
	return key
}

func (l *loader) checkNotify() {
	for i, t := range l.Notify {
		key := []string{"notify", index(i)}
		if t.URL == "" {
			l.fault(key, "url is missing: give the address to post to")
		} else {
			l.addError(httptool.CheckURL(t.URL), below(key, "url")...)
		}
		l.addError(oneOf(t.Format, FormatStandard, FormatSlack), below(key, "format")...)
		for j, group := range t.Groups {
			l.checkGroup(group, below(key, "groups", index(j))...)
		}
		if t.Secret != "" && t.Key() == nil {
			l.fault(below(key, "secret"), "what follows %s must be base64: make one with openssl rand -base64 32", secretPrefix)
		}
		if slices.ContainsFunc(l.Notify[:i], func(other Target) bool { return other.ID() == t.ID() }) {
			l.fault(key, "an earlier entry has the same url and format: remove one")
		}
	}
}

func (l *loader) findNotifySecrets() {
	// A Slack address is its own password. A short path, such as /hooks, is none.
	const tokenLength = 20
	for _, t := range l.Notify {
		l.addSecret(t.Secret)
		l.addURLSecrets(t.URL, true)
		if u, err := url.Parse(t.URL); err == nil && len(u.Path) > tokenLength {
			l.addSecret(t.URL)
		}
	}
}
