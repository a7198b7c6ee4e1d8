package yamldoc

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the known name of which name is most likely a misspelling, or
// "" if none is close. Case and separators do not count; the first of equals wins.
func Nearest(name string, known []string) string {
	name = separators.Replace(strings.ToLower(name))
	if name == "" || len(name) > 200 {
		return ""
	}
	limit := min(len(name)/3+1, len(name)/2, 4)
	best, least := "", limit+1
	for _, candidate := range known {
		plain := separators.Replace(strings.ToLower(candidate))
		if len(plain) > 200 {
			continue
		}
		distance := levenshtein.ComputeDistance(name, plain)
		if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(plain)))) {
			// Two letters have changed places, which is one slip.
			distance = 1
		}
		if min(len(name), len(plain)) >= 4 && (strings.Contains(plain, name) || strings.Contains(name, plain)) {
			distance = min(distance, limit)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
