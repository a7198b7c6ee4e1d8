package extract

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const listLevels = 9

type wordValue struct {
	Val string `xml:"val,attr"`
}

// A listPlace puts a paragraph or a style in a list.
type listPlace struct {
	List  wordValue `xml:"numId"`
	Level wordValue `xml:"ilvl"`
}

type wordStyle struct {
	ID    string    `xml:"styleId,attr"`
	Name  wordValue `xml:"name"`
	Place listPlace `xml:"pPr>numPr"`
}

type listLevel struct {
	Level   uint      `xml:"ilvl,attr"`
	Start   wordValue `xml:"start"`
	Restart wordValue `xml:"startOverride"`
	Format  wordValue `xml:"numFmt"`
	Pattern wordValue `xml:"lvlText"`
}

// A sequence is a definition of levels, with its count at each. Several lists may continue one.
type sequence struct {
	levels  [listLevels]listLevel
	counts  [listLevels]int
	started [listLevels]bool
}

type wordList struct {
	*sequence
	// restarts apply when the list is first used.
	restarts []listLevel
}

// wordLists works out the numbers of clauses and list items, which a file does not store.
type wordLists struct {
	styles map[string]wordStyle
	lists  map[string]*wordList
}

func readLists(archive *officeArchive) *wordLists {
	var styles struct {
		List []wordStyle `xml:"style"`
	}
	var numbering struct {
		Sequences []struct {
			ID     string      `xml:"abstractNumId,attr"`
			Levels []listLevel `xml:"lvl"`
		} `xml:"abstractNum"`
		Lists []struct {
			ID       string      `xml:"numId,attr"`
			Sequence wordValue   `xml:"abstractNumId"`
			Restarts []listLevel `xml:"lvlOverride"`
		} `xml:"num"`
	}
	archive.table("word/styles.xml", &styles)
	archive.table("word/numbering.xml", &numbering)
	l := &wordLists{styles: map[string]wordStyle{}, lists: map[string]*wordList{}}
	for _, style := range styles.List {
		l.styles[style.ID] = style
	}
	sequences := map[string]*sequence{}
	for _, s := range numbering.Sequences {
		sequences[s.ID] = &sequence{}
		for _, level := range s.Levels {
			sequences[s.ID].levels[min(level.Level, listLevels-1)] = level
		}
	}
	for _, list := range numbering.Lists {
		if s := sequences[list.Sequence.Val]; s != nil {
			l.lists[list.ID] = &wordList{s, list.Restarts}
		}
	}
	return l
}

// styleName is the same in every language, as a style's id is not.
func (l *wordLists) styleName(id string) string {
	return strings.ToLower(strings.ReplaceAll(cmp.Or(l.styles[id].Name.Val, id), " ", ""))
}

// next counts a paragraph and returns its label, such as "2.1." or "-", or "" if it is in no list.
func (l *wordLists) next(style string, place listPlace) string {
	inherited := l.styles[style].Place
	list := l.lists[cmp.Or(place.List.Val, inherited.List.Val)]
	if list == nil {
		return ""
	}
	for _, restart := range list.restarts {
		if start, err := strconv.Atoi(restart.Restart.Val); err == nil && restart.Level < listLevels {
			list.counts[restart.Level], list.started[restart.Level] = start-1, true
		}
	}
	list.restarts = nil
	depth, _ := strconv.Atoi(cmp.Or(place.Level.Val, inherited.Level.Val))
	depth = min(max(depth, 0), listLevels-1)
	clear(list.started[depth+1:])
	label := Line(list.levels[depth].Pattern.Val, maxTitle)
	for i, level := range list.levels[:depth+1] {
		if !list.started[i] {
			list.counts[i], _ = strconv.Atoi(level.Start.Val)
		} else if i == depth {
			list.counts[i]++
		}
		list.started[i] = true
		label = strings.ReplaceAll(label, fmt.Sprint("%", i+1), formatNumber(list.counts[i], level.Format.Val))
	}
	if list.levels[depth].Format.Val == "bullet" {
		return "-"
	}
	return label
}

func formatNumber(n int, format string) string {
	var text string
	switch {
	case n < 1 || n > 399:
		return strconv.Itoa(n)
	case strings.HasSuffix(format, "Letter"):
		text = strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case strings.HasSuffix(format, "Roman"):
		ones := strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ",")
		text = strings.Repeat("c", n/100) + strings.NewReplacer("i", "x", "v", "l", "x", "c").Replace(ones[n/10%10]) + ones[n%10]
	default:
		return strconv.Itoa(n)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
