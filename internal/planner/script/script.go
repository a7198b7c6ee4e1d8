// Package script compiles a script, in a small subset of Python, into a plan. The
// script is never run: the plan makes the calls that Python would make, in the
// same order and with the same arguments. It is pure: no Temporal and no I/O.
package script

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/plan"
)

// Context is what a script is compiled against.
type Context struct {
	Tools plan.Catalog
	// MaxItems bounds a loop over a list whose length is not known yet.
	MaxItems int
	// Earlier is set when the script revises a plan that has begun.
	Earlier *Earlier
}

// The decisions that a script can make in place of giving a plan.
const (
	// Keep leaves the current plan as it is.
	Keep = "keep"
	// FindTools asks to be shown the tools that match Program.Reason.
	FindTools = "tools"
)

// A Program is a compiled script.
type Program struct {
	// Plan holds the steps that are still to come. It is nil if there is a Decision.
	Plan *plan.Plan
	// Decision is Keep, FindTools, plan.EndDeclined or plan.EndUnreachable.
	Decision string
	// Reason is the text of the script's first line, or of its decision.
	Reason string
	// Names tells a later script what the variables of this one stood for.
	Names []Name

	lines      map[string]int
	answerLine int
}

// heading matches the comment, such as "# change: …", that says what kind of goal the script
// is for. Only a shebang, a docstring and imports may come before it.
var heading = regexp.MustCompile(`(?i)^((?:\s*(?:#!.*|(?:import|from) .*|"""(?:[^"]|"[^"])*"""\r?)\n)*\s*)#+[ \t]*(change|question)[ \t]*(?::[ \t]*([^\r\n]*)|([\r\n]|$))`)

// IntentOf returns what a script's first line says of its goal, or "".
func IntentOf(source string) plan.Intent {
	if m := heading.FindStringSubmatch(source); m != nil {
		return plan.Intent(strings.ToLower(m[2]))
	}
	return ""
}

// Compile returns the program, or else the findings, each with its line. It does not lint the plan.
func Compile(source string, ctx Context) (Program, plan.Findings) {
	intent, reason := IntentOf(source), ""
	if m := heading.FindStringSubmatch(source); m != nil {
		reason, source = strings.TrimSpace(m[3]), m[1]+m[4]+source[len(m[0]):]
	}
	block, findings := syntax.Parse(source)
	if findings != nil {
		return Program{}, findings
	}
	c := newCompiler(ctx)
	c.block(block)
	c.catchRefusal(c.finish)
	if len(c.findings) > 0 {
		return Program{}, c.findings
	}
	p := c.program
	if p.Decision == "" {
		p.Plan.Intent, p.Reason = intent, reason
	}
	return p, nil
}

// CheckSyntax is all that can be checked of a script without its tools. The error is plan.Findings.
func CheckSyntax(source string) error {
	if _, findings := syntax.Parse(source); findings != nil {
		return findings
	}
	return nil
}

// CompileFile is Compile for a script that a person wrote, which must give a plan. The error is plan.Findings.
func CompileFile(source string, ctx Context) (Program, error) {
	p, findings := Compile(source, ctx)
	switch {
	case findings != nil:
		return p, findings
	case p.Decision == plan.EndDeclined || p.Decision == plan.EndUnreachable:
		p.Plan = &plan.Plan{Steps: []plan.Step{{ID: "end", End: p.Decision, Reason: str(p.Reason).template()}}}
	case p.Plan == nil:
		return p, plan.Findings{{Message: "keep and find_tools are replies of the planner, and cannot be in a saved script"}}
	}
	return p, nil
}

// Locate gives lint's findings the lines of the script. It leaves out the ids of
// steps, which the script's author did not choose.
func (p Program) Locate(findings plan.Findings) plan.Findings {
	located := slices.Clone(findings)
	for i := range located {
		f := &located[i]
		switch line := p.lines[f.Step]; {
		case line > 0:
			f.Line, f.Step = line, ""
		case f.Field == "answer":
			f.Line = p.answerLine
		case f.Field == "intent":
			f.Field = ""
		}
		f.Message = inScriptTerms.Replace(f.Message)
	}
	slices.SortStableFunc(located, func(a, b plan.Finding) int { return cmp.Compare(a.Line, b.Line) })
	return located
}

// inScriptTerms rewords the advice that lint gives in the terms of a plan file.
var inScriptTerms = strings.NewReplacer(
	"set repeat: true here", "wrap the call in repeat(…)",
	"set repeat: true", "wrap the call in repeat(…)",
	"use item in the arguments", "use the loop's variable in the arguments",
	"add .distinct() to the list", "go over sorted(set(…))",
	"or for_each for calls that repeat", "or a for loop for calls that repeat",
	"or remove intent", `or write decline("why") or unreachable("why"). Never add a write that the goal does not ask for`,
	"mark the goal as a change", `make the first line "# change: …"`,
)
