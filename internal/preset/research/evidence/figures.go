package evidence

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var (
	units    = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tens     = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	ordinals = strings.Fields("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth")
	scales   = map[string]int64{
		"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12,
		"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9,
	}
	// shares are the words that count only before a scale, in quarters.
	shares = map[string]int64{"a": 4, "half": 2, "quarter": 1, "three quarters": 3}

	figurePattern = regexp.MustCompile(`\b(a|half|quarter|three[- ]quarters)(?:(?:[- ]of)?[- ]a)?(` + scaleWord + `+)` +
		`|(?:(\p{Nd}+(?:,\d{3}\b)*(?:\.\d+)?)((?:bn|mn|k|m|b)\b)?` +
		`|\b(` + strings.Join(tens, "|") + `)(?:[- ](` + strings.Join(units[1:10], "|") + `))?\b` +
		`|\b(` + strings.Join(slices.Concat(units, ordinals), "|") + `)\b)` +
		`([- ]and[- ]a[- ]half\b)?(` + scaleWord + `*)`)
)

const scaleWord = `(?:[- ](?:dozen|hundred|thousand|million|billion|trillion)\b)`

// A figure is a number as written, with each value that it may stand for.
type figure struct {
	text   string
	values []string
	// incidental marks a word up to "ten", or an ordinal, which prose uses for its own
	// counting, as in "the two films".
	incidental bool
}

func figures(text string) []figure {
	var all []figure
	for _, m := range figurePattern.FindAllStringSubmatch(strings.ToLower(norm.NFKC.String(text)), -1) {
		share, digits, suffix, ten, unit, word, half := m[1], m[3], m[4], m[5], m[6], m[7], m[8]
		scale := m[2] + m[9]
		f, value := figure{text: m[0]}, new(big.Rat)
		switch {
		case share != "":
			value.SetFrac64(shares[strings.ReplaceAll(share, "-", " ")], 4)
		case ten != "":
			value.SetInt64(int64(20 + 10*slices.Index(tens, ten) + max(0, slices.Index(units, unit))))
		case word != "":
			value.SetInt64(int64(max(slices.Index(units, word), slices.Index(ordinals, word)+1)))
			f.incidental = scale == "" && slices.Index(units, word) <= 10
		default:
			if _, ok := value.SetString(strings.ReplaceAll(digits, ",", "") + "e0"); !ok {
				// Digits of another script are compared as they are written.
				all = append(all, figure{text: m[0], values: []string{digits}})
				continue
			}
		}
		if half != "" {
			value.Add(value, big.NewRat(1, 2))
		}
		if scale == "" {
			// The m of "5m" may be metres.
			f.values, scale = []string{value.RatString()}, suffix
		}
		if scale != "" {
			for _, name := range words(scale) {
				value.Mul(value, big.NewRat(scales[name], 1))
			}
			f.values = append(f.values, value.RatString())
		}
		all = append(all, f)
	}
	return all
}

// Missing returns the figures and addresses of a sentence that none of the
// quotes holds. Figures are compared by value, so "3 million" matches
// "3,000,000". One of names, such as a source's title, may be used as it is.
func Missing(sentence string, quotes, names []string) []string {
	var missing []string
	known := strings.Join(quotes, "\n")
	found := addresses(sentence)
	for _, address := range found {
		if !holdsAddress(known+"\n"+strings.Join(names, "\n"), address) && !slices.Contains(missing, address) {
			missing = append(missing, address)
		}
	}
	// The digits of an address are not figures. One inside a name goes with the name.
	for _, address := range found {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, address) && strings.Contains(sentence, name) }) {
			sentence = strings.Replace(sentence, address, " ", 1)
		}
	}
	for _, name := range names {
		if strings.ContainsFunc(name, unicode.IsLetter) {
			sentence = strings.ReplaceAll(sentence, name, " ")
		}
	}
	held := map[string]bool{}
	for _, f := range figures(known) {
		for _, value := range f.values {
			held[value] = true
		}
	}
	for _, f := range figures(sentence) {
		if !f.incidental && !slices.ContainsFunc(f.values, func(v string) bool { return held[v] }) && !slices.Contains(missing, f.text) {
			missing = append(missing, f.text)
		}
	}
	return missing
}

// Differ reports whether two claims say the same thing with different figures.
func Differ(a, b string) bool {
	if len(Missing(a, []string{b}, nil)) == 0 || len(Missing(b, []string{a}, nil)) == 0 {
		return false
	}
	wording := func(claim string) []string { return stems(figurePattern.ReplaceAllString(strings.ToLower(claim), " ")) }
	first := wording(a)
	return len(first) > 1 && slices.Equal(first, wording(b))
}
