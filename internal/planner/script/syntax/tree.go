// Package syntax parses the subset of Python in which plans are written. It also
// recognises the rest of Python, so that it can say what to write in its place.
//
// The parser is the project's own because the Python parsers for Go either need cgo
// or take no f-strings.
package syntax

type StmtKind int

// The kinds of statement. Imports, pass and docstrings are dropped by the parser.
const (
	// Evaluate is the expression X alone.
	Evaluate StmtKind = iota
	// Assign is Target = X or, with Op, such as Target += X.
	Assign
	// If runs Body when X is true, and otherwise Else.
	If
	// For runs Body with Target set to each element of X.
	For
	// Assert checks X. Message may be nil.
	Assert
	Break
	Continue
	// Return ends the script. X may be nil.
	Return
)

type Stmt struct {
	Kind StmtKind
	Line int
	// Comment is the text of the comment lines just above it.
	Comment            string
	Op                 string
	Target, X, Message *Expr
	Body, Else         []*Stmt
}

type ExprKind int

// The kinds of expression, with the fields of Expr that each one uses.
const (
	// Name is the variable or function Text.
	Name ExprKind = iota
	// Constant is a number, true, false or null, as the JSON in Text.
	Constant
	// String is Text.
	String
	// Template is an f-string: Args joined together.
	Template
	// Format is Args[0] in an f-string, with the format specification Text.
	Format
	// List is a list or a tuple of Args. Set is a set of them.
	List
	Set
	// Dict has keys and values in turn in Args.
	Dict
	// Field is Args[0].Text.
	Field
	// Index is Args[0][Args[1]].
	Index
	// Slice is Args[0][Args[1]:Args[2]:Args[3]]. A bound that is left out is nil.
	Slice
	// Call calls Args[0] with the rest. Keywords names each of those, or holds "" or "**".
	Call
	// Unary and Binary apply the operator Text to Args. "and", "or" and "not" are among them.
	Unary
	Binary
	// Compare is a chain of comparisons, with Keywords between its Args.
	Compare
	// Choice is Args[1] if Args[0] else Args[2].
	Choice
	// Comprehension gives Args[0] for each round of its Clauses. Text is its opening bracket.
	Comprehension
	// Lambda gives Args[0] for the parameter Text.
	Lambda
)

type Expr struct {
	Kind     ExprKind
	Line     int
	Text     string
	Args     []*Expr
	Keywords []string
	Clauses  []Clause
}

// A Clause is "for Target in Source", with the conditions that follow it.
type Clause struct {
	Target, Source *Expr
	Conditions     []*Expr
}

// Walk visits x and every expression in it. x may be nil.
func (x *Expr) Walk(visit func(*Expr)) {
	if x == nil {
		return
	}
	visit(x)
	for _, arg := range x.Args {
		arg.Walk(visit)
	}
	for _, clause := range x.Clauses {
		clause.Source.Walk(visit)
		for _, condition := range clause.Conditions {
			condition.Walk(visit)
		}
	}
}

// Walk visits each statement, and those in its blocks.
func Walk(block []*Stmt, visit func(*Stmt)) {
	for _, s := range block {
		visit(s)
		Walk(s.Body, visit)
		Walk(s.Else, visit)
	}
}
