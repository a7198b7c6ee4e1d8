package secret

import (
	"slices"
	"unicode/utf8"
)

// A matcher finds forms in one text. Each character of a form may be escaped in a
// way of its own. As a form may itself hold a % or a backslash, every reading of
// the text is followed, and not only the one with all escapes undone.
type matcher struct {
	text string
	// forms are listed under their first byte.
	forms *[256][]string
	// open holds the partial matches, and is kept to save allocations.
	open []partial
}

// A partial is a match of a form's first bytes, which ends at an offset of the text.
type partial struct{ matched, end int }

// longestAt returns the end of the longest form that starts at an offset, or zero.
func (m *matcher) longestAt(at int) (end int) {
	r, ok := literal(m.text, at), true
	for layer := 0; ok && layer <= maxLayers; layer++ {
		if r.char < 256 {
			end = max(end, m.longestOf(m.forms[r.char], r))
		}
		if r.char >= utf8.RuneSelf {
			var encoded [utf8.UTFMax]byte
			utf8.EncodeRune(encoded[:], r.char)
			end = max(end, m.longestOf(m.forms[encoded[0]], r))
		}
		if !beginsEscape(r.char) {
			break
		}
		r, ok = unescape(m.text, r, 0)
	}
	return end
}

func (m *matcher) longestOf(forms []string, first reading) (end int) {
	for _, form := range forms {
		// Most candidates fail at their second byte.
		if first.char < utf8.RuneSelf && first.end < len(m.text) {
			if c := m.text[first.end]; c != form[1] && c != '+' && !beginsEscape(rune(c)) && c < utf8.RuneSelf {
				continue
			}
		}
		end = max(end, m.follow(form, first))
	}
	return end
}

// follow returns the end of the longest match of a form that begins with a reading, or zero.
func (m *matcher) follow(form string, first reading) (end int) {
	m.open = m.open[:0]
	for m.extend(form, 0, first); len(m.open) > 0; {
		// Breadth first, so that two ways to the same partial meet in the list.
		p := m.open[0]
		m.open = slices.Delete(m.open, 0, 1)
		if p.matched == len(form) {
			end = max(end, p.end)
			continue
		}
		if p.end == len(m.text) {
			continue
		}
		r, ok := literal(m.text, p.end), true
		for layer := 0; ok && layer <= maxLayers; layer++ {
			m.extend(form, p.matched, r)
			r, ok = unescape(m.text, r, 0)
		}
	}
	return end
}

// extend adds the partial matches in which a reading is the form's next character.
func (m *matcher) extend(form string, matched int, r reading) {
	// A query spells a space as a plus.
	if next := rune(form[matched]); next == r.char || next == ' ' && r.char == '+' {
		m.add(partial{matched + 1, r.end})
	}
	if char, size := utf8.DecodeRuneInString(form[matched:]); size > 1 && char == r.char {
		m.add(partial{matched + size, r.end})
	}
}

func (m *matcher) add(p partial) {
	if !slices.Contains(m.open, p) {
		m.open = append(m.open, p)
	}
}
