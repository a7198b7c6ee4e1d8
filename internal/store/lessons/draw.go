// Package lessons keeps what plans assumed and what was true, and picks the few
// that bear on a new goal.
package lessons

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

const (
	maxTextBytes = 500
	maxGoalBytes = 200
	maxArgsBytes = 250
	maxTools     = 10
)

// Draw turns a run's surprises into lessons.
func Draw(in wire.LearnInput) []wire.Lesson {
	var drawn []wire.Lesson
	for _, s := range in.Surprises {
		l := fromCall(s)
		if s.Tool == "" {
			l = fromVersions(s, in.Plans[s.From], in.Plans[s.To])
		}
		if len(l.Tools) == 0 {
			continue
		}
		l.Tools, l.Assumed, l.Found = l.Tools[:min(len(l.Tools), maxTools)], clip.To(l.Assumed, maxTextBytes), clip.To(l.Found, maxTextBytes)
		l.Kind, l.Goal, l.Run, l.At = s.Kind, clip.To(in.Goal, maxGoalBytes), in.Run, in.At.UTC()
		// The same surprise in another run, or after a crash, is the same lesson.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", append([]string{l.Kind, l.Assumed, l.Found}, l.Tools...)))
		l.ID = hex.EncodeToString(sum[:6])
		drawn = append(drawn, l)
	}
	return drawn
}

func fromCall(s wire.Surprise) wire.Lesson {
	call := describe(s.Tool, s.Args.JSON)
	l := wire.Lesson{Tools: []string{s.Tool}, Found: s.Found}
	switch s.Kind {
	case wire.LessonExpect:
		l.Assumed = "`" + s.Check + "` holds for the result of " + call
	case wire.LessonRequire:
		l.Assumed = "`" + s.Check + "` holds before " + call
	default:
		l.Assumed = call + " succeeds"
	}
	// The check is in Assumed already, and the room is better spent on what was seen.
	if _, seen, ok := strings.Cut(l.Found, "`"+s.Check+"` "); ok && s.Check != "" {
		l.Found = "it " + seen
	}
	return l
}

func fromVersions(s wire.Surprise, before, after *plan.Plan) wire.Lesson {
	if before == nil {
		return wire.Lesson{}
	}
	if after == nil {
		return wire.Lesson{Tools: plan.ToolsOf(before.Steps...), Assumed: "the goal needs " + describeAll(before.Steps), Found: "a person said: " + s.Found}
	}
	var changes []string
	var changed []string
	for _, c := range plan.Diff(before, after) {
		if c.Kind == "step" {
			changes, changed = append(changes, c.String()), append(changed, c.ID)
		}
	}
	among := func(steps []plan.Step) []plan.Step {
		return slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !slices.Contains(changed, step.ID) })
	}
	old := among(before.Steps)
	l := wire.Lesson{Tools: plan.ToolsOf(append(among(after.Steps), old...)...), Assumed: "the goal needs " + describeAll(old)}
	if len(old) == 0 {
		l.Assumed = "the goal needs only " + strings.Join(plan.ToolsOf(before.Steps...), ", ")
	}
	if l.Found = "a person's edit: " + strings.Join(changes, "; "); s.Kind == wire.LessonReview {
		l.Found = strings.TrimSpace("a review changed the plan: " + s.Found + " (" + strings.Join(changes, "; ") + ")")
	}
	return l
}

func describeAll(steps []plan.Step) string {
	var calls []string
	for _, step := range steps {
		if step.Tool != "" {
			calls = append(calls, describe(step.Tool, step.Args))
		} else if body := describeAll(step.Steps); body != "" {
			calls = append(calls, body)
		}
	}
	return strings.Join(calls, ", then ")
}

func describe(tool string, args []byte) string {
	return strings.TrimSpace(tool + " " + clip.To(string(args), maxArgsBytes))
}
