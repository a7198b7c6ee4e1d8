package lessons

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/search/fulltext"
)

const (
	maxPicked = 5
	// maxAlike keeps one tool that fails often from crowding out the rest.
	maxAlike = 2
)

// Pick returns the few lessons to show a planner. They concern only the available tools.
// Those from the goals most like this one come first, then a person's, then the newest.
func Pick(all []wire.Lesson, goal string, available []string) ([]wire.Lesson, error) {
	fitting := slices.DeleteFunc(slices.Clone(all), func(l wire.Lesson) bool {
		return slices.ContainsFunc(l.Tools, func(name string) bool { return !slices.Contains(available, name) })
	})
	slices.SortFunc(fitting, func(a, b wire.Lesson) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), b.At.Compare(a.At), cmp.Compare(a.ID, b.ID))
	})
	texts := make([]string, len(fitting))
	for i, l := range fitting {
		texts[i] = l.Goal + " " + strings.Join(l.Tools, " ")
	}
	order, err := fulltext.Order(goal, texts)
	if err != nil {
		return nil, err
	}
	var picked []wire.Lesson
	alike := map[string]int{}
	for _, i := range order {
		l := fitting[i]
		group := l.Kind + " " + strings.Join(l.Tools, " ")
		if alike[group]++; alike[group] <= maxAlike && len(picked) < maxPicked {
			picked = append(picked, l)
		}
	}
	return picked, nil
}

func weight(l wire.Lesson) int {
	if l.Kind == wire.LessonEdit || l.Kind == wire.LessonFeedback {
		return 1
	}
	return 0
}
