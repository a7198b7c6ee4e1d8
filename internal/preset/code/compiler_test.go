package code

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/clip"
)

var allSignatures = flag.Bool("all-signatures", os.Getenv("CI") == "true", "compare lint with the compiler on all 20 signatures")

// signatures lists functions of real modules, as "file symbol". The first of each runs by default.
var signatures = map[string][]string{
	"go.uber.org/zap": {
		"global.go ReplaceGlobals", "logger.go NewNop", "logger.go Logger.Named", "logger.go Logger.Sugar", "field.go Int64", "field.go Namespace",
		"options.go AddCallerSkip", "level.go NewAtomicLevelAt", "zaptest/observer/observer.go ObservedLogs.AllUntimed", "zapcore/write_syncer.go AddSync",
	},
	"github.com/spf13/cobra": {
		"command.go Command.CommandPath", "command.go Command.Name", "command.go Command.Root", "command.go Command.PersistentFlags", "command.go Command.SetOut",
		"command.go Command.IsAvailableCommand", "args.go NoArgs", "args.go ExactArgs", "cobra.go WriteStringAndCheck", "doc/md_docs.go GenMarkdown",
	},
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// scratch copies a module that this one depends on.
func scratch(t testing.TB, module string) *world {
	t.Helper()
	source, err := goCommand(".", "list", "-m", "-f", "{{.Dir}}", module)
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(source)))
	if out, err := goCommand(dir, "list", "-deps", "-test", "./..."); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(out)
		}
		t.Skipf("what the tests of %s import cannot be had: %s", module, clip.To(out, 500))
	}
	return open(t, dir, "")
}

// withParameter returns a function with one more parameter, and a twin that keeps
// the old ones. The twin's name is as long, so that using it moves no column.
func withParameter(w *world, path, symbol, parameter string) (changed, twin string) {
	text, fset := w.read(path), token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, 0)
	must(w.t, err)
	decls := gosrc.Decls(file)
	fn := decls[slices.IndexFunc(decls, func(d gosrc.Decl) bool { return d.Name == symbol })].Node.(*ast.FuncDecl)
	between := func(from, to token.Pos) string { return text[fset.Position(from).Offset:fset.Position(to).Offset] }
	if fn.Type.Params.NumFields() > 0 {
		parameter = ", " + parameter
	}
	return between(fn.Pos(), fn.Type.Params.Closing) + parameter + between(fn.Type.Params.Closing, fn.End()),
		between(fn.Pos(), fn.Name.End()-1) + "Q" + between(fn.Name.End(), fn.Body.Pos()) + "{ panic(0) }"
}

var position = regexp.MustCompile(`([\w/.-]+\.go):(\d+):(\d+): `)

// rejected returns every place that the compiler rejects. It stops at the first
// package with errors, so each place that it names is pointed at the twin, and it
// is asked again until all compiles.
func rejected(w *world, name string) (places []string) {
	for {
		out, err := goCommand(w.dir, "list", "-export", "-test", "-gcflags=-e -N -l", "-f", "{{/**/}}", "./...")
		if err == nil {
			return places
		}
		known := len(places)
		for _, m := range position.FindAllStringSubmatch(out, -1) {
			path := filepath.ToSlash(filepath.Clean(m[1]))
			if place := fmt.Sprintf("%s:%s:%s", path, m[2], m[3]); !slices.Contains(places, place) {
				line, _ := strconv.Atoi(m[2])
				column, _ := strconv.Atoi(m[3])
				places = append(places, place)
				useTwin(w, path, line, column, name)
			}
		}
		if len(places) == known {
			w.t.Fatalf("the module still does not compile:\n%s", out)
		}
	}
}

// useTwin renames the use of a function that is nearest around a position.
func useTwin(w *world, path string, line, column int, name string) {
	text, fset := w.read(path), token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, 0)
	must(w.t, err)
	at := fset.File(file.Pos()).LineStart(line) + token.Pos(column-1)
	var use *ast.Ident
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil || at < n.Pos() || at >= n.End() {
			return false
		}
		if call, ok := n.(*ast.CallExpr); ok {
			n = call.Fun
		}
		if selector, ok := n.(*ast.SelectorExpr); ok {
			n = selector.Sel
		}
		if ident, ok := n.(*ast.Ident); ok && ident.Name == name {
			use = ident
		}
		return true
	})
	if use != nil {
		end := fset.Position(use.End()).Offset
		w.write(path, text[:end-1]+"Q"+text[end:])
	}
}

func TestLintNamesExactlyWhatTheCompilerRejects(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	for module, functions := range signatures {
		t.Run(filepath.Base(module), func(t *testing.T) {
			w := scratch(t, module)
			original := w.snapshot()
			if !*allSignatures {
				functions = functions[:1]
			}
			for _, function := range functions {
				path, symbol, _ := strings.Cut(function, " ")
				changed, twin := withParameter(w, path, symbol, "_ struct{}")
				d, findings := w.check(planOf(replace(path, symbol, changed)))
				var named []string
				for _, finding := range findings {
					named = append(named, strings.TrimSuffix(position.FindString(finding.Message), ": "))
				}

				w.make(d.Plan.Steps[0])
				w.write(path, w.read(path)+"\n"+twin+"\n")
				places := rejected(w, member(symbol))
				slices.Sort(named)
				if slices.Sort(places); len(places) == 0 || !slices.Equal(named, places) {
					t.Errorf("%s:\nlint names   %v\nthe compiler %v", symbol, named, places)
				}
				t.Logf("%s: lint names %d places, and the compiler %d", symbol, len(named), len(places))

				for name, state := range w.snapshot() {
					if was := original[name]; state != was {
						must(t, os.WriteFile(name, []byte(was[len("-rw-r--r--"):]), 0o666))
					}
				}
			}
		})
	}
}

// BenchmarkLintAgainstVet times, in turn, lint of a changed signature by a preset
// that has just been opened, go vet with the same change made, and go vet with no
// change since its last run. The new parameter is variadic, so that the module
// still compiles and go vet has to go through all of it.
func BenchmarkLintAgainstVet(b *testing.B) {
	for module, functions := range signatures {
		b.Run(filepath.Base(module), func(b *testing.B) {
			dir := scratch(b, module).dir
			vet := func() time.Duration {
				start := time.Now()
				if out, err := goCommand(dir, "vet", "./..."); err != nil {
					b.Fatal(out)
				}
				return time.Since(start)
			}
			vet()
			path, symbol, _ := strings.Cut(functions[0], " ")
			var lint, changed, unchanged time.Duration
			for b.Loop() {
				w := open(b, dir, "")
				content, _ := withParameter(w, path, symbol, fmt.Sprintf("unused%d ...int", time.Now().UnixNano()))
				start := time.Now()
				steps := w.approved(replace(path, symbol, content))
				lint += time.Since(start)
				undo := w.make(steps...)
				changed += vet()
				unchanged += vet()
				w.make(undo...)
			}
			b.ReportMetric(float64(lint)/float64(b.N), "ns/op")
			b.ReportMetric(float64(lint)/float64(changed), "lint/vet")
			b.ReportMetric(float64(lint)/float64(unchanged), "lint/cached-vet")
		})
	}
}
