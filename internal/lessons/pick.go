package lessons

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/planward/planward/internal/wire"
)

const (
	maxPicked = 5
	// maxAlike keeps one tool that fails often from crowding out the rest.
	maxAlike = 2
)

// Pick returns the few lessons to show a planner. They concern only tools in hand.
// Those from the goals most like this one come first, then a person's, then the newest.
func Pick(all []wire.Lesson, goal string, inHand []string) []wire.Lesson {
	wanted, likeness := words(goal), map[string]float64{}
	var fitting []wire.Lesson
	for _, l := range all {
		if !slices.ContainsFunc(l.Tools, func(name string) bool { return !slices.Contains(inHand, name) }) {
			fitting, likeness[l.ID] = append(fitting, l), overlap(wanted, words(l.Goal+" "+strings.Join(l.Tools, " ")))
		}
	}
	slices.SortFunc(fitting, func(a, b wire.Lesson) int {
		return cmp.Or(cmp.Compare(likeness[b.ID], likeness[a.ID]), cmp.Compare(weight(b), weight(a)), b.At.Compare(a.At), cmp.Compare(a.ID, b.ID))
	})
	var picked []wire.Lesson
	alike := map[string]int{}
	for _, l := range fitting {
		sort := l.Kind + " " + strings.Join(l.Tools, " ")
		if alike[sort]++; alike[sort] <= maxAlike && len(picked) < maxPicked {
			picked = append(picked, l)
		}
	}
	return picked
}

func weight(l wire.Lesson) int {
	if l.Kind == wire.LessonEdit || l.Kind == wire.LessonFeedback {
		return 1
	}
	return 0
}

// words leaves out the shortest, which say little.
func words(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 3 {
			set[word] = true
		}
	}
	return set
}

// overlap is the share of a goal's words that are in other.
func overlap(goal, other map[string]bool) float64 {
	shared := 0
	for word := range goal {
		if other[word] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(goal), 1))
}
