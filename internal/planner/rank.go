package planner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/planward/planward/plan"
)

// The usual constants of BM25, and how many words of a description one word of
// a name is worth.
const (
	saturation = 1.2
	lengthBias = 0.75
	nameWeight = 3
)

// An index ranks tools by the words that they share with a query.
type index struct {
	names  []string
	counts []map[string]int
	sizes  []int
	mean   float64
	// spread counts the tools in which each word occurs.
	spread map[string]int
}

func newIndex(tools plan.Catalog) index {
	x := index{spread: map[string]int{}}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		if builtin(name) {
			continue
		}
		source := strings.Repeat(name+" ", nameWeight) + clip(tools[name].Description, maxDescription)
		for _, argument := range members(lookup(members(compact(tools[name].Input)), "properties")) {
			source += " " + argument.key
		}
		list, counts := words(source), map[string]int{}
		for _, word := range list {
			if counts[word]++; counts[word] == 1 {
				x.spread[word]++
			}
		}
		x.names, x.counts, x.sizes = append(x.names, name), append(x.counts, counts), append(x.sizes, len(list))
		x.mean += float64(len(list))
	}
	x.mean = max(1, x.mean/float64(max(1, len(x.names))))
	return x
}

// rank returns the names of all tools but the built-in ones, best first, and
// how many of them match the query at all. A tool that it names comes first.
func (x index) rank(query string) (names []string, matches int) {
	terms := slices.DeleteFunc(words(query), func(word string) bool { return x.spread[word] == 0 })
	slices.Sort(terms)
	terms = slices.Compact(terms)
	named := map[string]bool{}
	for _, token := range strings.FieldsFunc(query, func(r rune) bool { return !inWord(r) && r != '_' && r != '-' }) {
		named[token] = true
	}
	scores := make(map[string]float64, len(x.names))
	for i, name := range x.names {
		if named[name] {
			scores[name] = math.Inf(1)
		}
		norm := saturation * (1 - lengthBias + lengthBias*float64(x.sizes[i])/x.mean)
		for _, term := range terms {
			if count := float64(x.counts[i][term]); count > 0 {
				spread := float64(x.spread[term])
				scores[name] += math.Log1p((float64(len(x.names))-spread+0.5)/(spread+0.5)) * count / (count + norm)
			}
		}
	}
	names = slices.Clone(x.names)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
	return names, len(scores)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// words splits text and identifiers into stems. Each Han or kana character is a
// word, since those scripts have no spaces.
func words(s string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range s {
		alone := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if alone || unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		if alone {
			spaced.WriteByte(' ')
		}
		last = r
	}
	list := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !inWord(r) })
	for i, word := range list {
		for _, suffix := range []string{"s", "ing", "ed", "e", "i", "y"} {
			if len(word) >= len(suffix)+3 {
				word = strings.TrimSuffix(word, suffix)
			}
		}
		list[i] = word
	}
	return list
}

func builtin(name string) bool {
	return slices.Contains([]string{plan.ToolLLM, plan.ToolAgent, plan.ToolSubplan, plan.ToolAskUser, plan.ToolWait}, name)
}
