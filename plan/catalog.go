package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// CheckCall checks resolved arguments against the tool's input schema and the rules that deny a call by its own
// arguments. One that cannot be evaluated denies. For built-in tools it also checks what their schema cannot say.
func CheckCall(tool Tool, args json.RawMessage, rules []Rule) error {
	decoded, err := decodeArgs(args)
	if err != nil {
		return fmt.Errorf("args: %w", err)
	}
	return faultError(nameArgs, partial{value: decoded}.checkCall(tool, rules))
}

// checkCall applies each rule whose arguments are known.
func (p partial) checkCall(tool Tool, rules []Rule) []fault {
	faults := p.check(tool.Input)
	valid := len(faults) == 0
	if valid {
		faults = p.checkBuiltin(tool.Name)
	}
	if tool.Once != nil && valid && len(p.holes) == 0 {
		if _, err := tool.Once.KeyOf(appendJSON(nil, p.value)); err != nil {
			faults = append(faults, fault{message: err.Error()})
		}
	}
	for _, rule := range rules {
		if rule.Tool != tool.Name || !rule.standsAlone() {
			continue
		}
		deny := compile(rule.Deny)
		if slices.ContainsFunc(deny.refs, func(r reference) bool { return !p.known(fieldsOnly(r.path)...) }) {
			continue
		}
		denied, err := scopeOf(nameArgs, appendJSON(nil, p.value)).resolver().test(deny)
		switch {
		case denied:
			faults = append(faults, fault{message: rule.denial()})
		case err != nil && valid:
			faults = append(faults, fault{message: fmt.Sprintf("denied, because a rule cannot be checked: %v", err)})
		}
	}
	return faults
}

// fieldsOnly cuts a path where it enters a list.
func fieldsOnly(path []string) []string {
	if i := slices.IndexFunc(path, func(field string) bool { return field == atIndex || field == atEach }); i >= 0 {
		return path[:i]
	}
	return path
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_./-]{0,199}$`)

// Check reports faults in the catalog and rules themselves: names, schemas that do not compile,
// reconcile (must name a read) and undo targets, their expressions and the names these use.
func (c Catalog) Check(rules []Rule) error {
	var faults []error
	for _, name := range sortedKeys(c) {
		c.checkTool(name, func(field string, err error) {
			if err != nil {
				faults = append(faults, fmt.Errorf("tool %s: %s: %w", printable(excerpt(name)), field, err))
			}
		})
	}
	for i, rule := range rules {
		if err := rule.Check(); err != nil {
			faults = append(faults, fmt.Errorf("rule %d: %w", i+1, err))
			continue
		}
		c.checkRule(rule, func(field string, err error) {
			if err != nil {
				faults = append(faults, fmt.Errorf("rule %d: %s: %w", i+1, field, err))
			}
		})
	}
	return errors.Join(faults...)
}

func (c Catalog) checkTool(name string, report func(field string, err error)) {
	tool := c[name]
	switch builtin, reserved := builtins()[name]; {
	case !toolName.MatchString(name):
		report("name", errors.New("use at most 200 letters, digits and the marks _ . / -"))
	case tool.Name != name:
		report("name", fmt.Errorf("is registered under a name that differs from the tool's own name, %q", excerpt(tool.Name)))
	case reserved && tool.Description != builtin.Description:
		report("name", errors.New("belongs to a built-in tool: choose another"))
	}
	if !slices.Contains([]Effect{"", Read, Write}, tool.Effect) {
		report("effect", fmt.Errorf("must be read or write, not %q", excerpt(string(tool.Effect))))
	}
	report("input", compileSchema(tool.Input).err)
	report("output", compileSchema(tool.Output).err)
	if !ShapeOf(tool.Input).may("object") {
		report("input", errors.New("must describe an object, as arguments have names"))
	}
	summary, err := parseTemplate(tool.Summary)
	report("summary", err)
	if strings.Contains(tool.Summary, "{{") {
		report("summary", errors.New("takes its values as ${args.amount}, and not in double braces"))
	}
	for _, x := range summary.expressions() {
		report("summary", x.checkNames([]string{nameArgs}))
	}
	if o := tool.Once; o != nil {
		if !tool.Writes() {
			report("once", errors.New("only a write tool can have once: remove it, or set effect: write"))
		}
		if o.Within < 0 {
			report("once.within", errors.New("must be more than 0s, or left out to keep a key for ever"))
		}
		if report("once.key", compile(o.Key).checkNames([]string{nameArgs})); compile(o.Key).err == nil && len(Names(o.Key)) == 0 {
			report("once.key", errors.New("uses no argument, so every call would have the same key and only the first would be allowed: write something like args.order_id"))
		}
	}
	if r := tool.Reconcile; r != nil {
		if !tool.Writes() {
			report("reconcile", errors.New("only a write tool can have reconcile: remove it, or set effect: write"))
		}
		if target, ok := c[r.Tool]; ok && target.Writes() {
			report("reconcile.tool", fmt.Errorf("%s must be a read: give it effect: read if it changes nothing", r.Tool))
		}
		c.checkFollowUp("reconcile", r.Tool, r.Args, report, nameArgs)
		report("reconcile.done_if", checkCondition(r.DoneIf, nameArgs, nameResult))
		report("reconcile.done_if", compile(r.DoneIf).checkResult(c[r.Tool]))
	}
	if u := tool.Undo; u != nil {
		if !tool.Writes() {
			report("undo", errors.New("only a write tool can have undo: remove it, or set effect: write"))
		}
		c.checkFollowUp("undo", u.Tool, u.Args, report, nameArgs, nameResult)
		for _, x := range expressionsIn(u.Args) {
			report("undo.args", x.checkResult(tool))
		}
	}
}

// checkResult checks the fields that x reads of result against a tool's output schema.
func (x *expression) checkResult(of Tool) error {
	for _, r := range x.refs {
		if r.name == nameResult {
			if _, err := ShapeOf(of.Output).follow(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFollowUp checks the call that reconciles or undoes a write.
func (c Catalog) checkFollowUp(field, name string, args json.RawMessage, report func(string, error), names ...string) {
	target, err := c.find(name)
	if err == nil && IsBuiltin(name) {
		err = fmt.Errorf("%s is a built-in tool: name one of your own", name)
	}
	report(field+".tool", err)
	decoded, err := decodeArgs(args)
	if err != nil {
		report(field+".args", err)
		return
	}
	var call partial
	call.value = mapStrings(decoded, nil, func(path []string, source string) any {
		t, err := parseTemplate(source)
		report(fieldPath(field+".args", path), err)
		for _, x := range t.expressions() {
			report(fieldPath(field+".args", path), x.checkNames(names))
		}
		if len(t.expressions()) > 0 {
			call.holes = append(call.holes, hole{slices.Clone(path), t.whole() == nil})
		}
		return source
	})
	if compileSchema(target.Input).err == nil {
		report(field+".args", faultError("", call.check(target.Input)))
	}
}

func (c Catalog) find(name string) (Tool, error) {
	if tool, ok := c[name]; ok {
		return tool, nil
	}
	if name == "" {
		return Tool{}, errors.New("is required")
	}
	if needsModel(name) {
		return Tool{}, fmt.Errorf("%s is not available here: it needs a model", name)
	}
	return Tool{}, fmt.Errorf("unknown tool %q%s", excerpt(name), suggest(name, "tools", sortedKeys(c)))
}

// writes reports whether a call of the tool is a write, as that of an unknown one is.
func (c Catalog) writes(name string) bool {
	if tool, ok := c[name]; ok {
		return tool.Writes()
	}
	return builtins()[name].Writes()
}

func checkCondition(source string, names ...string) error {
	x := compile(source)
	if err := x.checkNames(names); err != nil {
		return err
	}
	if kind := x.kind(); kind != "" && kind != "boolean" {
		return notBoolean(x, kind)
	}
	return nil
}

func notBoolean(x *expression, kinds ...string) error {
	return fmt.Errorf("`%s` is %s, not true or false: write a comparison, such as size(x) > 0 or x == \"ok\"", excerpt(x.source), typeWords(kinds...))
}

func (x *expression) checkNames(names []string) error {
	if x.err != nil {
		return x.err
	}
	for _, r := range x.refs {
		if !slices.Contains(names, r.name) && !r.isType() {
			return fmt.Errorf("`%s` uses %s, but only %s can be used here", excerpt(x.source), excerpt(r.name), listed(names))
		}
	}
	return nil
}

func (r reference) isType() bool { return len(r.path) == 0 && typeNames[r.name] != nil }
