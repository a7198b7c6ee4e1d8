package script

import (
	"slices"

	"github.com/planward/planward/internal/planner/script/syntax"
)

// isSearch reports whether a loop only looks for its first match, as small models often write:
//
//	for user in users:
//	    if user.name == "Ada":
//	        found = user.id
//	        break
func (c *compiler) isSearch(s *syntax.Stmt) bool {
	if c.loop != nil || s.Target.Kind != syntax.Name || len(s.Body) != 1 {
		return false
	}
	test := s.Body[0]
	last := len(test.Body) - 1
	if test.Kind != syntax.If || len(test.Else) > 0 || last < 1 || test.Body[last].Kind != syntax.Break || c.makesCall(test.X) {
		return false
	}
	return !slices.ContainsFunc(test.Body[:last], func(s *syntax.Stmt) bool { return s.Kind != syntax.Assign || c.makesCall(s.X) })
}

// firstMatch compiles such a loop as a filter, and an if on its first element.
func (c *compiler) firstMatch(s *syntax.Stmt) {
	test := s.Body[0]
	matches := &syntax.Expr{Kind: syntax.Name, Line: s.Line, Text: "matches"}
	for taken := assigned([]*syntax.Stmt{s}); ; matches.Text += "_" {
		if _, set := c.variables[matches.Text]; !set && !slices.Contains(taken, matches.Text) {
			break
		}
	}
	filter := &syntax.Expr{Kind: syntax.Comprehension, Line: s.Line, Text: "[", Args: []*syntax.Expr{s.Target},
		Clauses: []syntax.Clause{{Target: s.Target, Source: s.X, Conditions: []*syntax.Expr{test.X}}}}
	first := &syntax.Expr{Kind: syntax.Index, Line: s.Line, Args: []*syntax.Expr{matches, {Kind: syntax.Constant, Line: s.Line, Text: "0"}}}
	c.assign(&syntax.Stmt{Kind: syntax.Assign, Line: s.Line, Target: matches, X: filter})
	body := append([]*syntax.Stmt{{Kind: syntax.Assign, Line: s.Line, Target: s.Target, X: first}}, test.Body[:len(test.Body)-1]...)
	c.branch(&syntax.Stmt{Kind: syntax.If, Line: test.Line, X: matches, Body: body}, false)
	delete(c.variables, matches.Text)
	c.variables[s.Target.Text] = variable{refusal: s.Target.Text + " belongs to one round of the loop above: set another variable to it before the break"}
}
