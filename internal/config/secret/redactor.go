// Package secret keeps keys and passwords out of text that is shown or stored.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

// MinLength is the length of the shortest secret. A shorter one would match ordinary text.
const MinLength = 6

// Mask stands in for a secret.
const Mask = "[redacted]"

// minLineLength is the length of the shortest line of a secret that is masked on its own.
const minLineLength = 32

// A Redactor replaces known secrets with Mask. A nil Redactor changes nothing.
type Redactor struct {
	// forms are listed under their first byte.
	forms [256][]string
}

// NewRedactor returns a Redactor for the secrets. It finds them as they are written
// and in base64, under any mix of the escapes of URLs, JSON, HTML and source code.
func NewRedactor(secrets []string) *Redactor {
	var forms []string
	for _, s := range secrets {
		for _, part := range parts(strings.TrimSpace(s)) {
			if len(part) >= MinLength {
				forms = append(append(forms, part), inBase64(part)...)
			}
		}
	}
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	r := &Redactor{}
	for _, form := range slices.Compact(forms) {
		r.forms[form[0]] = append(r.forms[form[0]], form)
	}
	return r
}

// With returns a Redactor for r's secrets and for more. It is r if there are no more.
func (r *Redactor) With(more []string) *Redactor {
	both := NewRedactor(more)
	if r == nil || both == nil {
		return cmp.Or(both, r)
	}
	for first, forms := range r.forms {
		both.forms[first] = append(both.forms[first], forms...)
		slices.Sort(both.forms[first])
	}
	return both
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
	found := []string{secret}
	// A private key may be logged a line at a time, or with other line endings.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minLineLength {
			found = append(found, line)
		}
	}
	return found
}

// inBase64 returns a secret's encoding and, for each of the three places at which it
// can start within a longer text, the characters that depend on the secret alone.
func inBase64(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(secret))
		forms = append(forms, whole, strings.TrimRight(whole, "="))
		for before := range 3 {
			text := encoding.EncodeToString(append(make([]byte, before), secret...))
			forms = append(forms, text[(8*before+5)/6:8*(before+len(secret))/6])
		}
	}
	return forms
}

// Text returns text without secrets. Secrets that overlap become one Mask.
func (r *Redactor) Text(text string) string {
	if r == nil {
		return text
	}
	m := matcher{text: text, forms: &r.forms}
	var out strings.Builder
	done := 0
	for at := range len(text) {
		if c := text[at]; r.forms[c] == nil && !beginsEscape(rune(c)) {
			continue
		}
		end := m.longestAt(at)
		if end <= done {
			continue
		}
		if at >= done {
			out.WriteString(text[done:at])
			out.WriteString(Mask)
		}
		done = end
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// JSON returns a JSON value without secrets. Each string is redacted on its own, and
// a number that is a secret becomes a string. Everything else keeps its bytes.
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
				out = append(append(out, value[copied:at]...), rawjson.MustEncode(clean)...)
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
