package evidence

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// leastQuote is the length in bytes below which a match may be chance.
	leastQuote = 10
	// maxQuote bounds a quote, in bytes.
	maxQuote = 1000
	// reach is how far a quote grows on each side to take in its whole sentence.
	reach = 300
)

// sentenceEnd passes over a full stop after an initial or a title, or before a
// lower-case letter or a digit.
var (
	sentenceEnd  = regexp.MustCompile(`[.!?]["'”’)\]]*\s+|[。！？]|\n\s*\n|\n\s*[-*#|]`)
	abbreviation = regexp.MustCompile(`(?:^|[^\pL\pN])(?:\p{Lu}|Mr|Mrs|Ms|Dr|St|Prof|vs|e\.g|i\.e)$`)
)

// starts returns the offset of each sentence, and then the text's length.
func starts(text string) []int {
	offsets := []int{0}
	for _, m := range sentenceEnd.FindAllStringIndex(text, -1) {
		next, _ := utf8.DecodeRuneInString(text[m[1]:])
		switch {
		case text[m[0]] == '\n':
			m[1] = m[0] + 1
		case text[m[0]] == '.' && !strings.Contains(text[m[0]:m[1]], "\n") &&
			(unicode.IsLower(next) || abbreviation.MatchString(text[max(0, m[0]-6):m[0]])):
			continue
		}
		if m[1] < len(text) {
			offsets = append(offsets, m[1])
		}
	}
	return append(offsets, len(text))
}

// fold drops what a faithful copy may change: case, spacing, the shape of
// quotation marks and dashes, and Markdown emphasis. It also returns, for each
// byte of the result, the offset of the character that it came from.
func fold(text string) (string, []int) {
	var out []byte
	var from []int
	for at, r := range text {
		var piece string
		switch {
		case unicode.IsSpace(r):
			if len(out) > 0 && out[len(out)-1] != ' ' {
				piece = " "
			}
		case unicode.Is(unicode.Cf, r), r == '*', r == '`':
		case unicode.Is(unicode.Quotation_Mark, r):
			piece = "'"
		case unicode.Is(unicode.Dash, r):
			piece = "-"
		default:
			piece = strings.ToLower(norm.NFKD.String(string(r)))
		}
		out = append(out, piece...)
		for range len(piece) {
			from = append(from, at)
		}
	}
	return string(out), from
}

// Locate finds a quote in one of the passages. It returns the source's own
// wording, widened to whole sentences, so that a quote cannot drop a "not" or
// a digit at its edge.
func Locate(quote string, passages []string) (string, bool) {
	wanted, _ := fold(quote)
	if wanted = strings.Trim(wanted, " '."); len(wanted) < leastQuote || len(wanted) > maxQuote {
		return "", false
	}
	for _, text := range passages {
		folded, from := fold(text)
		if i := strings.Index(folded, wanted); i >= 0 {
			return widen(text, from[i], from[i+len(wanted)-1]), true
		}
	}
	return "", false
}

// widen returns the sentences that hold the characters from first to last.
func widen(text string, first, last int) string {
	begin, end := 0, len(text)
	for _, start := range starts(text) {
		if start <= first {
			begin = start
		} else if start > last {
			end = start
			break
		}
	}
	var before, after string
	if first-begin > reach {
		begin, before = first-reach, "… "
		for begin < first && !utf8.RuneStart(text[begin]) {
			begin++
		}
		begin += strings.IndexByte(text[begin:first], ' ') + 1
	}
	if end-last > reach {
		end, after = last+cut(text[last:end], reach), " …"
	}
	return before + Line(text[begin:end], end-begin) + after
}
