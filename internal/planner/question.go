package planner

import "regexp"

var (
	oneQuestion = regexp.MustCompile(`(?i)^\s*(who|whose|what|which|when|where|how (many|much|long|often))\b(?:[^?.!;\n]|\.\S)*\?\s*$`)
	asksAFavour = regexp.MustCompile(`(?i)\b(you|please|about)\b`)
)

// OnlyAsks reports whether a goal is plainly one question and nothing else. A small model may
// call such a goal a change, and must not then be told to add a write. It knows English only,
// so for any other goal the model's own label is trusted.
func OnlyAsks(goal string) bool {
	return oneQuestion.MatchString(goal) && !asksAFavour.MatchString(goal)
}
