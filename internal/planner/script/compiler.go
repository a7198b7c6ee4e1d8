package script

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

const (
	maxFindings = 20
	maxSteps    = 20_000
	// maxValueBytes stops an expression from doubling, line after line, without bound.
	maxValueBytes = 2 * syntax.MaxBytes
	maxParts      = 2000
	// maxWrittenBytes bounds all the expressions together, and so the compiler's work.
	maxWrittenBytes = 32 * syntax.MaxBytes
)

// A compiler walks a script once, and adds a step for each thing that it would do.
type compiler struct {
	Context
	// functions maps the name by which a script calls each tool to the tool's own.
	functions map[string]string
	reuse     *reuse

	variables map[string]variable
	// guard is the condition under which the current statement is reached.
	guard *guard
	// loop is the innermost loop or comprehension, and steps those of the plan or of a loop's body.
	loop  *loop
	steps []plan.Step
	// guards holds the condition of every step so far, and so the ids that are taken.
	guards map[string]*guard
	// numbered holds the last number that made each name unique.
	numbered map[string]int
	checks   checks
	answers  []contribution
	folder   constantFolder
	// locals counts the variables of macros so far, and comprehensions those that are open.
	locals, comprehensions int
	written                int

	// line and comment are those of the current statement.
	line    int
	comment string

	program  Program
	findings plan.Findings
}

// A guard is one condition of an if, within those around it.
type guard struct {
	outer     *guard
	condition value
}

// since joins the conditions that have been added to base.
func (g *guard) since(base *guard) value {
	if g == base {
		return yes
	}
	return and(g.outer.since(base), g.condition)
}

// implies reports whether other holds whenever g does.
func (g *guard) implies(other *guard) bool { return g == other || g != nil && g.outer.implies(other) }

// A variable is a value, or the reason why the name cannot be read.
type variable struct {
	value
	refusal string
	// carried is true in a loop that sets the variable, until this round has set it.
	carried bool
	// faulty is true if the line that set it has a finding, which is enough to report.
	faulty bool
	// owned is true for a list that no other variable shares, so that append may change it.
	owned bool
}

func (v variable) readable() bool { return v.refusal == "" && !v.faulty }

func newCompiler(ctx Context) *compiler {
	c := &compiler{
		Context: ctx, functions: map[string]string{}, variables: map[string]variable{}, guards: map[string]*guard{}, numbered: map[string]int{},
		program: Program{Plan: &plan.Plan{}, lines: map[string]int{}},
	}
	for tool, name := range FunctionNames(ctx.Tools) {
		c.functions[name] = tool
	}
	c.loadEarlier()
	return c
}

// refusal stops the current statement. Without a message, its cause has been reported already.
type refusal struct{ message string }

func refuse(format string, args ...any) { panic(refusal{fmt.Sprintf(format, args...)}) }

// catchRefusal turns a refusal into a finding, and reports whether there was none.
func (c *compiler) catchRefusal(compile func()) (ok bool) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			finding := plan.Finding{Line: c.line, Message: r.message}
			if r.message != "" && len(c.findings) < maxFindings && !slices.Contains(c.findings, finding) {
				c.findings = append(c.findings, finding)
			}
		default:
			panic(r)
		}
	}()
	compile()
	return true
}

// withGuard compiles something that is reached only if the condition holds.
func (c *compiler) withGuard(condition value, compile func()) {
	outer := c.guard
	defer func() { c.guard = outer }()
	c.guard = &guard{outer, c.skipSafe(condition, "condition")}
	compile()
}

// inline reports whether the current statement is part of an expression, and so can add no step.
func (c *compiler) inline() bool { return c.loop != nil && !c.loop.calls }

// skipSafe returns v in a form that a call or a condition can use. A step that names a
// skipped step is skipped too. So if v names a step that may be skipped, v is moved
// into a value step, where a skipped step reads as null.
func (c *compiler) skipSafe(v value, name string) value {
	if c.inline() || c.isSkipSafe(v) {
		return v
	}
	return c.valueStep(v, name)
}

func (c *compiler) isSkipSafe(v value) bool {
	return !slices.ContainsFunc(v.names(), func(id string) bool { return !c.guard.implies(c.guards[id]) })
}

func (c *compiler) valueStep(v value, name string) value {
	id := c.add(plan.Step{Value: v.source()}, name)
	named := reference(id, v.kind)
	if v.unordered() {
		named.cel += unorderedMark
	}
	if v.written && v.kind.name == object {
		named.written, named.keys = true, v.keys
		for i, key := range v.keys {
			named.items = append(named.items, member(named, key, v.items[i].kind))
		}
	}
	return named
}

// inOrder refuses a value that would make a call depend on the order of an object's keys.
func inOrder(v value) value {
	if v.unordered() {
		refuse("this depends on the order of an object's keys, which JSON does not keep: put sorted(…) around its keys(), values() or items()")
	}
	return v
}

// when returns the condition of a step that is added here.
func (c *compiler) when() value {
	if c.loop != nil {
		return c.guard.since(c.loop.base)
	}
	return c.guard.since(nil)
}

// add adds a step under the current condition, unless it has run already, and returns its id.
func (c *compiler) add(step plan.Step, name string) string {
	if when := inOrder(c.when()); !when.is(yes) {
		step.When = when.source()
	}
	if c.loop == nil {
		if id := c.reuse.sameStep(step); id != "" {
			return c.reused(id)
		}
	}
	step.ID = c.newID(name)
	c.append(step)
	return step.ID
}

func (c *compiler) append(step plan.Step) {
	if len(c.guards) > maxSteps {
		refuse("the script makes more than the limit of %d steps: use a for loop, or split it", maxSteps)
	}
	if step.Title == "" && step.Value == "" {
		step.Title, c.comment = c.comment, ""
	}
	if c.loop == nil {
		c.reuse.added(step)
	}
	c.steps = append(c.steps, step)
	c.guards[step.ID], c.program.lines[step.ID] = c.guard, c.line
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Identifier turns any text, such as the name of a tool's argument, into a name that a script can use.
func Identifier(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	if name == "" || name[0] >= '0' && name[0] <= '9' {
		name = "_" + name
	}
	return name
}

// newID returns the name, or the name with a number if it is reserved or taken.
func (c *compiler) newID(name string) string {
	name = Identifier(name)
	name = name[:min(len(name), 56)]
	for id := name; ; {
		if _, taken := c.guards[id]; !taken && !plan.Reserved(id) && !slices.Contains(celNames, id) && !c.reuse.holds(id) {
			c.guards[id] = c.guard
			return id
		}
		c.numbered[name] = max(c.numbered[name], 1) + 1
		id = name + "_" + strconv.Itoa(c.numbered[name])
	}
}

// celNames are CEL's namespaces, which a step's id would hide.
var celNames = []string{"math", "lists", "strings", "optional", "cel"}

// read returns the value of a variable.
func (c *compiler) read(name string) value {
	v, ok := c.variables[name]
	switch {
	case v.faulty:
		panic(refusal{})
	case v.refusal != "":
		refuse("%s", v.refusal)
	case ok:
	case c.functions[name] != "":
		refuse("%s is a tool: call it, as in x = %s(…), and use x", name, name)
	case name == "vars":
		refuse("name one of the plan's inputs, as in vars.order")
	case modules[name] != "":
		refuse("%s is not available: %s", name, modules[name])
	case name == "true" || name == "false" || name == "null":
		refuse("write True, False or None in place of %s", name)
	default:
		refuse("%s has no value yet%s", name, didYouMean(name, slices.Sorted(maps.Keys(c.variables)), ": set it first, with a tool's result or a value from the goal"))
	}
	return v.value
}

const writeDates = `dates are strings: write one as in "2026-01-31", add_days(today(), -1) or start_of(today(), "month"), and compare them with < and >`

const useGroupBy = "write for key, items in group_by(xs, key=lambda x: x.field)"

// modules holds what to do in place of the modules that scripts often reach for.
var modules = map[string]string{
	"datetime": writeDates, "date": writeDates, "timedelta": writeDates,
	"time": `to wait, call wait(duration="30s")`,
	"os":   "only the tools can reach files, and a path is a string", "shutil": "only the tools can reach files",
	"json": "call json.loads(text) or json.dumps(value)", "base64": "call base64.b64decode(text) or base64.b64encode(text)",
	"itertools": useGroupBy, "groupby": useGroupBy, "defaultdict": useGroupBy, "Counter": useGroupBy,
	"re":   "use string methods, such as startswith, split and in",
	"math": "use round, abs, min, max and //", "requests": "only the tools can reach services",
}

func didYouMean(name string, known []string, otherwise string) string {
	if near := yamldoc.Nearest(name, known); near != "" {
		return ": did you mean " + near + "?"
	}
	return otherwise
}

// listed joins names for a message, and counts those that it leaves out.
func listed(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
