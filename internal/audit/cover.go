package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// This file matches calls to the change sets that people approved. It reads their JSON,
// and takes no notice of the keys that the workflow matches them by.

// A cover holds the calls that people were shown and approved, until writes use them up.
type cover struct {
	// grants are filed by the fingerprints of their calls.
	grants map[string][]*grant
	// shapes holds those of each tool's calls, the smallest first.
	shapes map[string][]shape
	// unread is true if an approved change set could not be read.
	unread bool
}

// A grant is the approval of one call.
type grant struct {
	cover       *cover
	fingerprint string
	// version is the one whose gate showed the call, and earlier the write that it showed beside it.
	version  int
	approval *Approval
	earlier  *changeset.Earlier
}

// A shape lists the places in a call's arguments for ids that earlier writes have yet to return.
type shape [][]string

func newCover() *cover { return &cover{grants: map[string][]*grant{}, shapes: map[string][]shape{}} }

func shapeOf(c changeset.Call) (places shape) {
	for _, id := range c.IDs {
		places = append(places, id.Path)
	}
	return places
}

// add takes the calls of an approved change set. A call that is shown again is still only one call,
// so an equal grant stays only if the set also lists a call as approved before.
func (c *cover) add(set changeset.Set, version int, approval *Approval) {
	standing, standingOfTool := map[string]int{}, map[string]int{}
	for _, call := range set.Others {
		if call.State == changeset.Approved {
			standing[plan.CallHash(call.Tool, call.Args)]++
			standingOfTool[call.Tool]++
		}
	}
	fresh := map[string][]*grant{}
	for _, call := range set.Calls {
		places := shapeOf(call)
		id := places.fingerprint(call.Tool, call.Args)
		fresh[id] = append(fresh[id], &grant{c, id, version, approval, call.Earlier})
		if c.addShape(call.Tool, places); len(places) > 0 {
			// A call that was approved with an id to come may have its id by now, and look like no other.
			standing[id] = standingOfTool[call.Tool]
		}
	}
	for id, grants := range fresh {
		kept := c.grants[id]
		c.grants[id] = slices.Concat(kept[:min(len(kept), standing[id])], grants)
	}
}

func (c *cover) addShape(tool string, places shape) {
	same := func(other shape) bool { return slices.EqualFunc(places, other, slices.Equal) }
	if !slices.ContainsFunc(c.shapes[tool], same) {
		c.shapes[tool] = append(c.shapes[tool], places)
		slices.SortStableFunc(c.shapes[tool], func(a, b shape) int { return len(a) - len(b) })
	}
}

// find returns an unused grant for a call, or nil. ids are the places where it may differ from what was shown.
func (c *cover) find(tool string, args json.RawMessage, ids shape) *grant {
	for _, places := range c.shapes[tool] {
		if !places.within(ids) {
			continue
		}
		if grants := c.grants[places.fingerprint(tool, args)]; len(grants) > 0 {
			return grants[len(grants)-1]
		}
	}
	return nil
}

// use takes the grant that find has just returned out of its cover.
func (g *grant) use() {
	grants := g.cover.grants[g.fingerprint]
	g.cover.grants[g.fingerprint] = grants[:len(grants)-1]
}

func (g *grant) giveBack() { g.cover.grants[g.fingerprint] = append(g.cover.grants[g.fingerprint], g) }

func (s shape) within(other shape) bool {
	for _, path := range s {
		if !slices.ContainsFunc(other, func(p []string) bool { return slices.Equal(p, path) }) {
			return false
		}
	}
	return true
}

// fingerprint is the same for two calls that differ only at the shape's places.
func (s shape) fingerprint(tool string, args json.RawMessage) string {
	if len(s) == 0 {
		return plan.CallHash(tool, args)
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // It was read from JSON.
	for _, path := range s {
		value = blank(value, path)
	}
	rest, _ := json.Marshal(value)
	return plan.CallHash(fmt.Sprintf("%s %q", tool, [][]string(s)), rest)
}

// blank returns the value with null at a path, if it has that path.
func blank(value any, path []string) any {
	if len(path) == 0 {
		return nil
	}
	switch parent := value.(type) {
	case map[string]any:
		if child, ok := parent[path[0]]; ok {
			parent[path[0]] = blank(child, path[1:])
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(parent) {
			parent[i] = blank(parent[i], path[1:])
		}
	}
	return value
}
