package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// maxItemChecks bounds the calls of for_each steps that one lint resolves one by one.
const maxItemChecks = 5000

var blobName = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// stored checks where stored arguments stand. Their values are checked when the call is made.
func (l *linter) stored(at *site) {
	switch s := at.StoredArgs; {
	case s == nil:
	case !l.Undo:
		l.fail(at.label, "stored_args", "belongs only to an undo: write the arguments under args")
	case !noArgs(at.Args) || len(at.Verbatim) > 0:
		l.fail(at.label, "stored_args", "cannot be used together with args: remove one of the two")
	case at.ForEach != "" || at.loop != nil || at.Computed() || IsBuiltin(at.Tool):
		l.fail(at.label, "stored_args", "is for a single call of a tool: write the arguments under args")
	case !blobName.MatchString(s.Blob) || s.Item < 1:
		l.fail(at.label, "stored_args", "names no stored value: leave it as the undo wrote it, or write the arguments under args")
	}
}

func (l *linter) args(at *site, tool Tool, knownTool bool) {
	written, err := decodeArgs(at.Template())
	if err != nil {
		l.fail(at.label, "args", "%v", err)
		return
	}
	for _, name := range at.Verbatim {
		if _, given := written[name]; !given {
			l.fail(at.label, "verbatim", "the step has no argument %q%s", excerpt(name), suggest(name, "arguments", sortedKeys(written)))
		}
	}
	broken := map[string]bool{}
	usesItem, varies := false, false
	mapStrings(written, nil, func(path []string, source string) any {
		if len(path) > MaxArgsDepth {
			l.fail(at.label, "args", "nest deeper than the limit of %d levels", MaxArgsDepth)
		}
		if slices.Contains(at.Verbatim, path[0]) {
			return nil
		}
		t, sound := l.template(at, fieldPath(nameArgs, path), source)
		if !sound {
			broken[source] = true
		}
		for _, name := range namesOf(t.expressions()...) {
			usesItem = usesItem || name == nameItem
			varies = varies || name == nameItem || at.loop != nil && l.parents[name] == at.loop.ID
		}
		return nil
	})
	if !knownTool {
		return
	}
	call := l.resolve(at, written, broken, l.guards[at.ID] == "")
	faults := call.checkCall(tool, l.Rules)
	for _, f := range faults {
		l.fail(at.label, fieldPath(nameArgs, f.path), "%s", f.message)
	}
	l.unlistedArgs(at, tool, written, faults)
	if at.Tool == ToolAgent {
		l.agentTools(at, written["tools"])
	}
	if len(broken) > 0 || l.conditionIsFalse(at) {
		return
	}
	if tool.Writes() {
		if at.loop != nil && !varies && at.loop.MaxItems > 1 && !at.repeats() {
			l.fail(at.label, "args", "would make the same write for every item: use item in the arguments, or set repeat: true if that is meant")
		}
		l.repeated(at, call, usesItem, "")
	}
	if usesItem && len(faults) == 0 {
		l.eachItem(at, tool, written)
	}
}

// resolve fills in the templates whose values are known. One that is known to
// fail is a finding if the call is sure to be made, as a `when` may guard it.
func (l *linter) resolve(at *site, written map[string]any, broken map[string]bool, sure bool) partial {
	var call partial
	call.value = mapStrings(written, nil, func(path []string, source string) any {
		t, _ := parseTemplate(source)
		if !broken[source] && !slices.ContainsFunc(t.expressions(), func(x *expression) bool { return !l.knows(x) }) {
			value, err := l.values.expand(source)
			if data, ok := value.(json.RawMessage); ok && err == nil {
				value, err = decodeJSON(data)
			}
			if err == nil {
				return value
			}
			if sure && !l.exhausted() {
				l.fail(at.label, fieldPath(nameArgs, path), "%v", err)
			}
		}
		call.holes = append(call.holes, hole{slices.Clone(path), t != nil && t.whole() == nil})
		return source
	})
	return call
}

// conditions lists the `when` of the step and of its loop.
func (at *site) conditions() []*expression {
	var found []*expression
	if at.When != "" {
		found = append(found, compile(at.When))
	}
	if at.loop != nil && at.loop.When != "" {
		found = append(found, compile(at.loop.When))
	}
	return found
}

func (at *site) repeats() bool { return at.Repeat || at.loop != nil && at.loop.Repeat }

// conditionIsFalse reports whether a `when` is already known to be false.
func (l *linter) conditionIsFalse(at *site) bool {
	return slices.ContainsFunc(at.conditions(), func(x *expression) bool {
		if !l.knows(x) {
			return false
		}
		holds, err := l.values.test(x)
		return err == nil && !holds
	})
}

// eachItem checks the calls of a loop whose list is known, where they are sure to be made.
func (l *linter) eachItem(at *site, tool Tool, written map[string]any) {
	defer delete(l.values.globals, nameItem)
	before := l.errors
	for i, item := range at.loop.items {
		if l.itemChecks--; l.itemChecks < 0 || l.errors > before {
			return
		}
		l.values.globals[nameItem] = jsonAdapter{}.NativeToValue(item)
		if slices.ContainsFunc(at.conditions(), func(x *expression) bool { return !l.knows(x) }) || l.conditionIsFalse(at) {
			continue
		}
		which := fmt.Sprintf("for item %d, ", i+1)
		call := l.resolve(at, written, nil, l.guards[at.ID] == "")
		for _, f := range call.checkCall(tool, l.Rules) {
			l.fail(at.label, fieldPath(nameArgs, f.path), "%s%s", which, f.message)
		}
		if tool.Writes() && len(call.holes) == 0 {
			l.repeated(at, call, false, which)
		}
	}
}

// repeated refuses a write that equals one in the ledger, or one above it in the plan.
func (l *linter) repeated(at *site, call partial, usesItem bool, which string) {
	key := CallHash(at.Tool, appendJSON(nil, call.value))
	if earlier, ok := l.Written[key]; ok && len(call.holes) == 0 && !at.repeats() {
		l.fail(at.label, "args", "%sthis write was already made or tried by step %s, with the same arguments, and must not happen twice: leave it out or, if it failed, correct its arguments", which, earlier)
		return
	}
	if len(call.holes) > 0 {
		key += strconv.Itoa(len(call.holes))
	}
	if usesItem {
		key += compile(at.loop.ForEach).source
	}
	guard := l.guards[at.ID]
	for _, other := range l.writes[key] {
		if theirs := l.guards[other.ID]; guard != "" && theirs != "" && guard != theirs {
			continue
		}
		switch {
		case at.repeats():
		case other == at:
			l.fail(at.label, "args", "%sthis is the same write as for an earlier item: add .distinct() to the list, or set repeat: true if it is meant twice", which)
		default:
			l.fail(at.label, "args", "%sthis is the same write as step %s: remove one, or set repeat: true here if it is meant twice", which, other.label)
		}
		return
	}
	l.writes[key] = append(l.writes[key], at)
}

// unlistedArgs warns of arguments that the schema allows only because it does not forbid them.
func (l *linter) unlistedArgs(at *site, tool Tool, written map[string]any, faults []fault) {
	input := ShapeOf(tool.Input)
	for _, name := range sortedKeys(written) {
		if l.warnings < maxFindings && input.lacks(name) && !slices.ContainsFunc(faults, func(f fault) bool { return hasPrefix(f.path, []string{name}) }) {
			l.warn(at.label, "args."+name, "%s does not list this argument%s", tool.Name, suggest(name, "arguments", sortedKeys(input.fields)))
		}
	}
}

func (l *linter) agentTools(at *site, tools any) {
	if len(expressionsIn(appendJSON(nil, tools))) > 0 {
		l.fail(at.label, "args.tools", "must be a list of tool names written out, so that the approver sees them")
		return
	}
	names, _ := tools.([]any)
	for _, name := range names {
		name, ok := name.(string)
		if !ok || IsBuiltin(name) || l.full() {
			continue
		}
		if tool, err := l.Tools.find(name); err != nil {
			l.fail(at.label, "args.tools", "%v", err)
		} else if tool.Writes() {
			l.fail(at.label, "args.tools", "%s is a write, and an agent may only read: make the write a step of its own", name)
		}
	}
}
