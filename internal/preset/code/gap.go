package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/planward/planward/internal/text/clip"
)

// The kinds of gap between a plan and the repository. Each begins the error of a step that meets it.
const (
	staleFile          = "stale file"
	missingEntity      = "missing entity"
	failedVerification = "failed verification"
)

// A refusal is why a change cannot be made. field is the argument to blame.
type refusal struct{ kind, field, message string }

func (r *refusal) Error() string {
	if r.kind == "" {
		return r.message
	}
	return r.kind + ": " + r.message
}

func refuse(kind, field, format string, args ...any) error {
	return &refusal{kind, field, fmt.Sprintf(format, args...)}
}

// nearest ends a message about an unknown name with the three that are most like it.
func nearest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	name = strings.ToLower(clip.To(name, 200))
	distance := map[string]int{}
	for _, other := range known {
		lower := strings.ToLower(other)
		last := lower[strings.LastIndexAny(lower, "./")+1:]
		distance[other] = min(levenshtein.ComputeDistance(name, lower), levenshtein.ComputeDistance(name, last)+1)
	}
	known = slices.Compact(slices.SortedFunc(slices.Values(known), func(a, b string) int {
		return cmp.Or(distance[a]-distance[b], strings.Compare(a, b))
	}))
	return "; the nearest are " + strings.Join(known[:min(len(known), 3)], ", ")
}
