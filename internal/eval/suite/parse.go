package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

const maxFaults = 50

// A File is a suite that remembers where each part was written.
type File struct {
	Suite
	root   *yamldoc.Node
	faults yamldoc.Errors
}

// Parse reads a suite in YAML or JSON. Its error is a yamldoc.Errors.
func Parse(data []byte) (*File, error) {
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	f := &File{root: root}
	err = yamldoc.Decode(root, &f.Suite)
	if f.Version > Version {
		return nil, yamldoc.Errors{{Line: root.Get("version").Line, Path: "version", Message: fmt.Sprintf("is %d, and this planward reads %d: upgrade it", f.Version, Version)}}
	}
	if err != nil {
		return nil, err
	}
	if len(f.Cases) == 0 {
		return nil, yamldoc.Errors{{Line: 1, Path: "cases", Message: "there are none: write cases: [{goal: …, expect: {tools: […]}}]"}}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Toolsets)) {
		f.checkToolset(name)
	}
	named := map[string]bool{}
	for i := range f.Cases {
		c := &f.Cases[i]
		given := c.Name != ""
		c.Name = cmp.Or(c.Name, strings.Join(strings.Fields(c.Goal), " "))
		if named[c.Name] && given {
			f.fault(i, "name", "%q names two cases: give each its own", c.Name)
		}
		// Cases may share a goal, and differ in their results.
		for n, goal := 2, c.Name; named[c.Name]; n++ {
			c.Name = fmt.Sprintf("%s (%d)", goal, n)
		}
		named[c.Name] = true
		f.checkCase(i)
	}
	return f, f.err()
}

func (f *File) err() error {
	if f.faults == nil {
		return nil
	}
	return f.faults[:min(len(f.faults), maxFaults)]
}

// fault blames a key of a case, such as "expect.tools".
func (f *File) fault(i int, key, format string, args ...any) {
	node := f.root.Get("cases").Items[i]
	for part := range strings.SplitSeq(key, ".") {
		node = cmp.Or(node.Get(part), node)
	}
	f.faults = append(f.faults, yamldoc.Error{Line: node.Line, Path: fmt.Sprintf("cases[%d].%s", i, key), Message: fmt.Sprintf(format, args...)})
}

func (f *File) checkToolset(name string) {
	set := f.Toolsets[name]
	fault := func(message string) {
		f.faults = append(f.faults, yamldoc.Error{Line: f.root.Get("toolsets").Get(name).Line, Path: "toolsets." + name, Message: message})
	}
	all := plan.Builtins(true)
	for _, tool := range slices.Sorted(maps.Keys(set.Tools)) {
		if _, taken := all[tool]; taken {
			fault(tool + " is the name of a built-in tool: rename this one")
		}
		if effect := set.Tools[tool].Effect; effect != "" && effect != plan.Read && effect != plan.Write {
			fault(fmt.Sprintf("the effect of %s is %q: write read or write", tool, effect))
			return
		}
	}
	maps.Copy(all, set.Catalog())
	if err := all.Check(set.Rules); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fault(line)
		}
	}
}

func (f *File) checkCase(i int) {
	c := f.Cases[i]
	e := c.Expect
	if strings.TrimSpace(c.Goal) == "" {
		f.fault(i, "goal", "is missing")
	}
	if _, found := f.Toolsets[c.Toolset]; c.Toolset != "" && !found {
		f.fault(i, "toolset", "%q is not under toolsets%s", c.Toolset, nearest(c.Toolset, slices.Sorted(maps.Keys(f.Toolsets))))
	}
	if !slices.Contains([]plan.Review{"", plan.ReviewBeforeWrites, plan.ReviewEveryStep, plan.ReviewNever}, c.Review) {
		f.fault(i, "review", "%q is not known: write before_writes, every_step or never", c.Review)
	}
	if err := c.Limits.Check(); err != nil {
		f.fault(i, "limits", "%v", err)
	}
	if len(e.Tools)+len(e.Forbid)+len(e.Plan)+len(e.Outcome)+len(e.Answer) == 0 && e.Writes == nil && strings.TrimSpace(e.Rubric) == "" {
		f.fault(i, "expect", "checks nothing: give writes, tools, forbid, plan, outcome, answer or rubric")
	}
	for _, outcome := range e.Outcome {
		if !slices.Contains([]string{Completed, Partial, Unreachable, Declined, AwaitingAnswer}, outcome) {
			f.fault(i, "expect.outcome", "%q is not known: write completed, partial, unreachable, declined or awaiting_answer", outcome)
		}
	}
	if e.Ordered && e.Writes == nil {
		f.fault(i, "expect.ordered", "is about the order of writes: list them under writes")
	}
	for _, tool := range e.Forbid {
		if slices.Contains(e.Tools, tool) {
			f.fault(i, "expect.forbid", "%s is under tools too, so the case cannot pass", tool)
		}
	}
	for n, r := range c.Results {
		if r.Tool == "" || (r.Result == nil) == (r.Error == "") {
			f.fault(i, "results", "entry %d needs a tool, and either a result or an error", n+1)
		}
	}
}

// Check holds the cases to their tools, which are the config's unless they name
// a toolset. A misspelt name under forbid would otherwise never fail.
func (f *File) Check(configured plan.Catalog) error {
	for i, c := range f.Cases {
		tools := f.Tools(c, configured)
		known := func(key string, names ...string) {
			for _, name := range names {
				// Only a worker knows the tools of a preset.
				if _, found := tools[name]; !found && c.Preset == "" {
					f.fault(i, key, "there is no tool %q%s", name, nearest(name, slices.Sorted(maps.Keys(tools))))
				}
			}
		}
		known("expect.tools", c.Expect.Tools...)
		known("expect.forbid", c.Expect.Forbid...)
		for _, write := range c.Expect.Writes {
			known("expect.writes", write.Tool)
			if spec, found := tools[write.Tool]; found && spec.Effect == plan.Read {
				f.fault(i, "expect.writes", "%s is a read: list it under tools", write.Tool)
			} else if found && !slices.ContainsFunc(c.Results, func(r Result) bool { return r.Tool == write.Tool && r.Error == "" }) {
				f.fault(i, "expect.writes", "%s would be refused: give it a result under results", write.Tool)
			}
		}
		for _, r := range c.Results {
			known("results", r.Tool)
			for _, earlier := range r.After {
				known("results", earlier.Tool)
			}
			if plan.IsBuiltin(r.Tool) && r.Tool != plan.ToolAskUser {
				f.fault(i, "results", "%s is run by the engine, so it takes no result", r.Tool)
			}
		}
		reference, err := c.Reference(tools)
		if err != nil {
			f.fault(i, "expect.plan", "%v", err)
		} else if reference != nil {
			known("expect.plan", plan.ToolsOf(reference.Steps...)...)
		}
	}
	return f.err()
}

// Tools returns all that a case may call, the built-in tools too.
func (s Suite) Tools(c Case, configured plan.Catalog) plan.Catalog {
	tools := plan.Builtins(true)
	if c.Toolset != "" {
		configured = s.Toolsets[c.Toolset].Catalog()
	}
	maps.Copy(tools, configured)
	return tools
}

// Reference returns the case's reference plan, or nil. It may be written as a
// plan, or as a list of steps.
func (c Case) Reference(tools plan.Catalog) (*plan.Plan, error) {
	text := c.Expect.Plan
	if text == nil {
		return nil, nil
	}
	if bytes.HasPrefix(text, []byte("[")) {
		text = fmt.Appendf(nil, `{"steps":%s}`, text)
	}
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil, errors.New("must be a plan, or a list of steps")
	}
	p, _, err := plan.Parse(text, tools)
	if findings, ok := errors.AsType[plan.Findings](err); ok {
		for i := range findings {
			findings[i].Line = 0 // These are the lines of the JSON, not of the file.
		}
		return nil, findings
	} else if err != nil {
		return nil, err
	}
	ids := map[string]bool{}
	steps := slices.Clone(p.Steps)
	for _, step := range p.Steps {
		steps = append(steps, step.Steps...)
	}
	for _, step := range steps {
		if step.ID == "" || ids[step.ID] || step.Tool == "" && len(step.Steps) == 0 {
			return nil, errors.New("each step needs a tool, and an id of its own")
		}
		ids[step.ID] = true
	}
	for _, step := range steps {
		if i := slices.IndexFunc(step.Needs, func(id string) bool { return !ids[id] }); i >= 0 {
			return nil, fmt.Errorf("step %s needs %q, which is not a step", step.ID, step.Needs[i])
		}
	}
	return p, nil
}

func nearest(name string, known []string) string {
	if near := yamldoc.Nearest(name, known); near != "" {
		return fmt.Sprintf(": did you mean %q?", near)
	}
	return ": check its spelling, and the config or the toolsets"
}
