package evidence

import (
	"strings"

	"github.com/planward/planward/internal/search/fulltext"
)

const (
	// BytesPerToken turns a cap in tokens into one in bytes.
	BytesPerToken = 4
	// passageBytes is the usual size of the passages that a long text is ranked by.
	passageBytes = 600
	// maxTextBytes is how much of a text is looked at.
	maxTextBytes = 4 << 20
)

// Excerpt returns the passages of a text that best match a topic, in the text's
// order and at most so many tokens in all. A text that fits is returned whole.
func Excerpt(text, topic string, tokens int) ([]string, error) {
	room := tokens * BytesPerToken
	if text = strings.TrimSpace(text[:cut(text, maxTextBytes)]); text == "" {
		return nil, nil
	}
	if len(text) <= room {
		return []string{text}, nil
	}
	passages := split(text, min(passageBytes, room/2))
	// A passage should cover the topic, so a word that it repeats counts once.
	keywords := make([]string, len(passages))
	for i, passage := range passages {
		keywords[i] = strings.Join(Keywords(passage), " ")
	}
	// The room that the matches leave goes to the start of the text.
	order, err := fulltext.Order(topic, keywords)
	if err != nil {
		return nil, err
	}
	chosen := make([]bool, len(passages))
	for _, i := range order {
		if size := len(passages[i]); size <= room {
			chosen[i], room = true, room-size
		}
	}
	var out []string
	for i, passage := range passages {
		switch {
		case !chosen[i]:
		case i > 0 && chosen[i-1]:
			out[len(out)-1] += passage
		default:
			out = append(out, passage)
		}
	}
	return out, nil
}

// Start returns as much of a text as fits in so many tokens.
func Start(text string, tokens int) string { return text[:cut(text, tokens*BytesPerToken)] }

// split cuts a text into passages of at most size bytes, between sentences
// where it can.
func split(text string, size int) []string {
	var passages []string
	begin, end := 0, 0
	for _, start := range starts(text) {
		if start-begin > size && end > begin {
			passages, begin = append(passages, text[begin:end]), end
		}
		for end = start; end-begin > size; {
			n := max(1, cut(text[begin:end], size))
			passages, begin = append(passages, text[begin:begin+n]), begin+n
		}
	}
	return append(passages, text[begin:])
}
