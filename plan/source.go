package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// Source maps a plan's steps and fields to the lines of its file.
type Source struct {
	root *yamldoc.Node
	// steps holds more than one node for an id that is used twice.
	steps map[string][]*yamldoc.Node
}

// Locate returns the findings with Line filled in.
func (s *Source) Locate(f Findings) Findings {
	located := slices.Clone(f)
	if s == nil || s.root == nil {
		return located
	}
	for i, finding := range located {
		switch nodes := s.steps[finding.Step]; {
		case finding.Line > 0:
		case finding.Step == "":
			located[i].Line = lineOf(s.root, finding.Field, 0)
		case len(nodes) > 0:
			node := nodes[0]
			if finding.Field == "id" {
				node = nodes[len(nodes)-1]
			}
			located[i].Line = lineOf(node, finding.Field, node.Line)
		}
	}
	return located
}

// lineOf follows a field such as args.items[0].id as far as the file has it.
func lineOf(n *yamldoc.Node, field string, line int) int {
	for _, key := range strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		if i := slices.Index(n.Keys, key); i >= 0 {
			n, line = n.Items[i], n.KeyLines[i]
		} else if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items(n)) {
			n, line = n.Items[i], n.Items[i].Line
		} else {
			break
		}
	}
	return line
}
