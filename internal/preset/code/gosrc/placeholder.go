package gosrc

import (
	"go/ast"
	"regexp"
	"strings"
)

var (
	elision = regexp.MustCompile(`(?i)^(\.\.\.|…)|^(your |the )?(code|implementation|logic) (goes )?here|^(implement|fill in) (this|me)\b|^placeholder\.?$|` +
		`^(the )?(rest|remainder) of (the )?\w+( (is|stays|remains))? ?(unchanged|the same|as before|here|omitted|\.\.\.|…|$)|` +
		`^(keep |the )?(existing|previous|other|remaining) \w+( (is|are|stays?|remains?))? ?(unchanged|here|omitted|\.\.\.|…)|^existing code$|^(same as before|unchanged)\.?$`)
	marker     = regexp.MustCompile(`^(TODO|FIXME|XXX)\b`)
	unfinished = regexp.MustCompile(`(?i)^\W*(todo\b|(not (yet )?|un)implemented( yet)?\W*$|implement me)`)
)

// Placeholders returns what stands in for code in the file: a comment that says
// that something is left out, a panic that does, or a function with no body.
func (f *File) Placeholders() []string {
	var found []string
	for _, group := range f.tree.Comments {
		// Only a comment's start counts: prose can wrap anywhere.
		if first := group.List[0].Text; isPlaceholder(strings.TrimSuffix(first[2:], "*/")) {
			found = append(found, first)
		}
	}
	for n := range ast.Preorder(f.tree) {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if n.Body == nil && !strings.Contains(f.Source(Decl{Node: n}), "//go:") {
				found = append(found, "func "+n.Name.Name+" with no body")
			}
		case *ast.CallExpr:
			if name, ok := n.Fun.(*ast.Ident); ok && name.Name == "panic" && len(n.Args) == 1 {
				if text, ok := n.Args[0].(*ast.BasicLit); ok && unfinished.MatchString(text.Value) {
					found = append(found, "panic("+text.Value+")")
				}
			}
		}
	}
	return found
}

func isPlaceholder(comment string) bool {
	comment = strings.TrimSpace(comment)
	return marker.MatchString(comment) || elision.MatchString(comment)
}

var textComment = regexp.MustCompile(`^(#|//|--|;|/\*|<!--)(.*?)(\*/|-->)?$`)

// TextPlaceholders is Placeholders for text in any language, whose comments it guesses.
func TextPlaceholders(text string) []string {
	var found []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if m := textComment.FindStringSubmatch(line); m != nil && isPlaceholder(m[2]) {
			found = append(found, line)
		}
	}
	if whole := strings.TrimSpace(text); whole == "..." || whole == "…" || whole == "TODO" {
		found = append(found, whole)
	}
	return found
}
