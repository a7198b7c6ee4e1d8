package planfile

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

func parseVars(pairs []string) (map[string]json.RawMessage, error) {
	vars := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, exit.Usagef("--var %s has no name and value: write --var name=value", view.Quote(pair))
		}
		if _, twice := vars[name]; twice {
			return nil, exit.Usagef("--var %s is given twice", view.Quote(name))
		}
		vars[name], _ = json.Marshal(value)
	}
	return vars, nil
}

// readVars adds the values of a file to those that --var has given, which win. It
// returns how each of the file's numbers was spelled.
func readVars(c *console.Console, path string, vars map[string]json.RawMessage) (spellings map[string]string, err error) {
	file, err := readFile(c, path, "vars")
	if err != nil {
		return nil, err
	}
	root, err := yamldoc.Parse(file.Text)
	if faults, ok := errors.AsType[yamldoc.Errors](err); ok {
		var findings plan.Findings
		for _, fault := range faults {
			findings = append(findings, plan.Finding{Line: fault.Line, Message: fault.Message})
		}
		return nil, exit.FileError{File: file.Name, Findings: findings}
	} else if err != nil {
		return nil, err
	}
	if root.Kind != yamldoc.Map && root.Kind != yamldoc.Null {
		return nil, exit.FileError{File: file.Name, Findings: plan.Findings{{Line: root.Line, Message: "a file of vars holds names and values: write each as name: value"}}}
	}
	spellings = map[string]string{}
	for i, name := range root.Keys {
		value := root.Items[i]
		if _, given := vars[name]; given {
			continue
		}
		if value.Kind == yamldoc.Null && value.Text == "" {
			return nil, exit.FileError{File: file.Name, Findings: plan.Findings{{Line: root.KeyLines[i], Field: name, Message: `has no value: give one, write "" or null, or remove the line`}}}
		}
		keepZeros(value)
		if vars[name] = value.JSON(); value.Kind == yamldoc.Number {
			spellings[name] = value.Text
		}
	}
	return spellings, nil
}

// keepZeros makes text of digits such as 007, which as a number would lose some.
func keepZeros(n *yamldoc.Node) {
	if n.Kind == yamldoc.Number && len(n.Text) > 1 && n.Text[0] == '0' && n.Text[1] >= '0' && n.Text[1] <= '9' {
		n.Kind = yamldoc.String
	}
	for _, item := range n.Items {
		keepZeros(item)
	}
}

// respell turns a number from a file of vars back into the text that was written, if the plan needs a string.
// That is the case if the var's default is a string or, with no default, if the string gives fewer lint errors.
func (s *Checked) respell(parsed *plan.Plan) {
	faults := func() int {
		bound, err := parsed.Bind(s.Input.Vars)
		if err != nil || s.Config == nil {
			return 0
		}
		c := s.Context
		c.Limits, _ = plan.ResolveLimits(s.Config.Limits, s.Input.Limits, bound, c.Tools)
		return len(plan.Lint(bound, c).Errors())
	}
	for _, name := range slices.Sorted(maps.Keys(s.spellings)) {
		number, fallback := s.Input.Vars[name], parsed.Vars[name].Default
		text, _ := json.Marshal(s.spellings[name]) // a string always encodes
		if len(fallback) > 0 {
			if fallback[0] == '"' {
				s.Input.Vars[name] = text
			}
		} else if before := faults(); before > 0 {
			if s.Input.Vars[name] = text; faults() >= before {
				s.Input.Vars[name] = number
			}
		}
	}
}
