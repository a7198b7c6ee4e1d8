package syntax

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzSyntax(f *testing.F) {
	for _, seed := range []string{
		"# note\nfor a, b in xs[1:-1:2]:\n\tif a.n >= 1_000.50e-2 and not b: pay(id=a.id, **b)\n\telif a is not None: continue\n\telse:\n\t\tbreak\n",
		`x: int = [f"{y!s:>4} {{" for y in {1, 2} if y not in (3,)]; return x if x else lambda r: -r ** 2`,
		"import json\r\nassert {'a': r'\\'', \"b\": '''\\x41\\101\\u00e9\n'''}, \\\n .5", "x += 007", "(((", "f'{x:",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		unix := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
		checkLine := func(line int) {
			if line < 1 || line > strings.Count(unix, "\n")+1 {
				t.Fatalf("the script has no line %d", line)
			}
		}
		block, findings := Parse(source)
		if findings != nil {
			if checkLine(findings[0].Line); block != nil || findings[0].Message == "" {
				t.Fatalf("got %v with %+v", block, findings)
			}
		}
		Walk(block, func(s *Stmt) {
			checkLine(s.Line)
			for _, root := range []*Expr{s.Target, s.X, s.Message} {
				root.Walk(func(x *Expr) {
					if checkLine(x.Line); x.Kind == Constant && !json.Valid([]byte(x.Text)) || x.Kind == Dict && len(x.Args)%2 == 1 || !utf8.ValidString(x.Text) {
						t.Fatalf("the tree holds %+v", x)
					}
				})
			}
		})
		if len(source) > MaxBytes/8 {
			return
		}
		if windows, _ := Parse(strings.ReplaceAll(unix, "\n", "\r\n")); !reflect.DeepEqual(windows, block) {
			t.Fatal("the tree depends on the line endings")
		}
		// Python reads Go's escapes in the same way, if the text is UTF-8.
		text := strings.ToValidUTF8(source, "?")
		if block, findings := Parse("x = " + strconv.Quote(text)); findings != nil || block[0].X.Text != text {
			t.Fatalf("the string %q does not read back: %v", text, findings)
		}
	})
}
