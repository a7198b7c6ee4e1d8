package model

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/planward/planward/internal/config/secret"
)

const (
	// A shorter secret is removed only as a whole word: it may be "1" or "x".
	shortSecret = 8
	// A shorter key may be a placeholder, such as "ollama", and so an honest
	// part of a reply.
	realKeyLength = 16
	maxQuoteRunes = 400
)

// secrets removes an endpoint's key and header values from the text that it sends back.
type secrets struct {
	// escaped finds the values however they are escaped, and pattern in either case and however short.
	escaped *secret.Redactor
	pattern *regexp.Regexp
	key     *secret.Redactor
}

func secretsOf(e Endpoint) secrets {
	values := []string{e.APIKey}
	for _, value := range e.Headers {
		// A server that echoes "Bearer abc" may echo only the abc.
		_, credential, _ := strings.Cut(strings.TrimSpace(value), " ")
		values = append(values, strings.TrimSpace(value), strings.TrimSpace(credential))
	}
	var spellings []string
	for _, value := range values {
		if value = strings.ToValidUTF8(value, ""); value != "" {
			spellings = append(spellings, value)
		}
	}
	s := secrets{escaped: secret.NewRedactor(spellings)}
	if len(e.APIKey) >= realKeyLength {
		s.key = secret.NewRedactor([]string{e.APIKey})
	}
	if len(spellings) == 0 {
		return s
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	word := regexp.MustCompile(`^\w(.*\w)?$`)
	for i, spelling := range spellings {
		spellings[i] = regexp.QuoteMeta(spelling)
		if len(spelling) < shortSecret && word.MatchString(spelling) {
			spellings[i] = `\b` + spellings[i] + `\b`
		}
	}
	s.pattern = regexp.MustCompile("(?i)" + strings.Join(spellings, "|"))
	return s
}

// quote makes text from an endpoint fit for a message: one short line of plain
// text. It shortens last, so that no piece of a secret is left at the cut.
func (s secrets) quote(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)
	if s.pattern != nil {
		text = s.pattern.ReplaceAllLiteralString(s.escaped.Text(text), secret.Mask)
	}
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxQuoteRunes {
		return string(runes[:maxQuoteRunes]) + "…"
	}
	return string(runes)
}

// withoutKey keeps a gateway that echoes its request from putting the key in a run.
func (s secrets) withoutKey(text string) string { return s.key.Text(text) }

// jsonWithoutKey drops an opaque value that holds the key: changed, it would be refused.
func (s secrets) jsonWithoutKey(value json.RawMessage) json.RawMessage {
	if s.key.Text(string(value)) != string(value) {
		return nil
	}
	return value
}
