package follow

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/view"
)

// A Choice is the calls that an approval leaves out, and those left out before that it takes in again.
type Choice struct {
	// Version is the version that the ids refer to. In another version, the same id may be the call for a different
	// item.
	Version         int
	Except, Include []string
}

// SplitIDs returns the ids in some lists with commas. An empty one is kept, for Check to refuse.
func SplitIDs(lists ...string) (ids []string) {
	for _, list := range lists {
		for id := range strings.SplitSeq(list, ",") {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

func (c Choice) Empty() bool { return len(c.Except)+len(c.Include) == 0 }

// Check makes sure that each id names a call of the set, and that the choice can be followed.
func (c Choice) Check(set *changeset.Set) error {
	calls := slices.Concat(set.Calls, set.Others)
	for _, id := range slices.Concat(c.Except, c.Include) {
		if !slices.ContainsFunc(calls, func(call changeset.Call) bool { return changeset.Names(id, call.ID) }) {
			return exit.Usagef("the change set of version %d has no call %q", c.Version, id)
		}
	}
	for _, id := range c.Include {
		named := slices.DeleteFunc(slices.Clone(calls), func(call changeset.Call) bool { return !changeset.Names(id, call.ID) })
		for _, call := range named {
			if slices.ContainsFunc(c.Except, func(other string) bool { return changeset.Names(other, call.ID) }) {
				return exit.Usagef("%s cannot be both left out and included", call.ID)
			}
		}
		if !slices.ContainsFunc(named, func(call changeset.Call) bool { return call.State == changeset.Excepted }) {
			return exit.Usagef("%s has not been left out, and --include only takes back an earlier --except", id)
		}
	}
	return nil
}

// Flags returns the choice as approve takes it.
func (c Choice) Flags() (flags []string) {
	if len(c.Except) > 0 {
		flags = append(flags, "--except", view.Quote(strings.Join(c.Except, ",")))
	}
	if len(c.Include) > 0 {
		flags = append(flags, "--include", view.Quote(strings.Join(c.Include, ",")))
	}
	return flags
}

// note says what an approval does with the choice, which must not be empty.
func (c Choice) note() string {
	var sentences []string
	if len(c.Except) > 0 {
		sentences = append(sentences, "The approval leaves out "+strings.Join(c.Except, ", ")+", and any step that depends on a call that is left out.")
	}
	if len(c.Include) > 0 {
		sentences = append(sentences, "The approval adds back "+strings.Join(c.Include, ", ")+", which was left out earlier and will need a separate approval.")
	}
	return strings.Join(sentences, " ")
}
