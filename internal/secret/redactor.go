// Package secret keeps keys and passwords out of text that is shown or stored.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// MinLength is the length of the shortest secret. A shorter one would match ordinary text.
const MinLength = 6

// Mask stands in for a secret.
const Mask = "[redacted]"

// A Redactor replaces known secrets with Mask. A nil Redactor changes nothing.
type Redactor struct {
	forms    []string
	replacer *strings.Replacer
}

// NewRedactor returns a Redactor for the secrets, as they are written and as
// JSON, URLs and Authorization headers spell them.
func NewRedactor(secrets []string) *Redactor {
	var forms []string
	for _, s := range secrets {
		for _, part := range parts(strings.TrimSpace(s)) {
			if len(part) >= MinLength {
				forms = append(forms, spellings(part)...)
			}
		}
	}
	if len(forms) == 0 {
		return nil
	}
	// Longest first, so that a secret that holds another one goes whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	pairs := make([]string, 0, 2*len(forms))
	for _, form := range forms {
		pairs = append(pairs, form, Mask)
	}
	return &Redactor{forms: forms, replacer: strings.NewReplacer(pairs...)}
}

// parts returns the secret and the credentials inside it, which a server may echo on their own.
func parts(secret string) []string {
	scheme, token, _ := strings.Cut(secret, " ")
	token = strings.TrimSpace(token)
	switch strings.ToLower(scheme) {
	case "bearer", "token":
		return []string{secret, token}
	case "basic":
		pair, err := base64.StdEncoding.DecodeString(token)
		if err != nil {
			return []string{secret, token}
		}
		user, password, _ := strings.Cut(string(pair), ":")
		return []string{secret, token, string(pair), cmp.Or(password, user)}
	}
	return []string{secret}
}

func spellings(secret string) []string {
	forms := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	for _, escapeHTML := range []bool{false, true} {
		quoted := quote(secret, escapeHTML)
		inner := string(quoted[1 : len(quoted)-1])
		forms = append(forms, inner, strings.ReplaceAll(inner, "/", `\/`))
	}
	return forms
}

func quote(text string, escapeHTML bool) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Text returns text without secrets.
func (r *Redactor) Text(text string) string {
	if r == nil || !slices.ContainsFunc(r.forms, func(form string) bool { return strings.Contains(text, form) }) {
		return text
	}
	return r.replacer.Replace(text)
}

// JSON returns a JSON value without secrets. Strings are decoded first, so no
// way of escaping hides one, and a number that is a secret becomes a string.
// Everything else keeps its bytes.
func (r *Redactor) JSON(value json.RawMessage) json.RawMessage {
	if r == nil || len(value) == 0 {
		return value
	}
	if !json.Valid(value) {
		return json.RawMessage(r.Text(string(value)))
	}
	var out []byte
	copied := 0
	for at := 0; at < len(value); {
		end, text, ok := scalarAt(value, at)
		if ok {
			clean := r.Text(text)
			// Part of a longer number is a coincidence, not a leak.
			if clean != text && (value[at] == '"' || clean == Mask) {
				out = append(append(out, value[copied:at]...), quote(clean, false)...)
				copied = end
			}
		}
		at = end
	}
	if out == nil {
		return value
	}
	return append(out, value[copied:]...)
}

// scalarAt reads the string or number that starts at an offset of valid JSON, or skips one byte.
func scalarAt(value []byte, at int) (end int, text string, ok bool) {
	end = at + 1
	switch c := value[at]; {
	case c == '"':
		escaped := false
		for ; value[end] != '"'; end++ {
			if value[end] == '\\' {
				escaped = true
				end++
			}
		}
		end++
		if !escaped {
			return end, string(value[at+1 : end-1]), true
		}
		ok = json.Unmarshal(value[at:end], &text) == nil
		return end, text, ok
	case c == '-' || '0' <= c && c <= '9':
		for end < len(value) && strings.IndexByte("0123456789+-.eE", value[end]) >= 0 {
			end++
		}
		return end, string(value[at:end]), true
	}
	return end, "", false
}
