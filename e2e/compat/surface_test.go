package compat

import (
	"encoding/json"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
	"golang.org/x/tools/go/packages"
)

func TestReleasedSurfaceIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		now := surface(t)
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(release, "surface.txt"))))) {
			if _, kept := slices.BinarySearch(now, strings.TrimSpace(line)); !kept {
				t.Errorf("gone or changed: %s", line)
			}
		}
	})
}

// surface lists what programs may rely on: the Go API, the commands with their
// flags, and the keys of each published schema.
func surface(t *testing.T) []string {
	lines := slices.Concat(goAPI(t), commands(t, nil))
	root := testbed.Root(t)
	for _, path := range must(filepath.Glob(filepath.Join(root, "*", "*.schema.json"))) {
		var schema any
		if err := json.Unmarshal(must(os.ReadFile(path)), &schema); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, keys("json "+filepath.Base(path)+" ", schema)...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func goAPI(t *testing.T) (lines []string) {
	loaded := must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: testbed.Root(t)}, "./plan", "./activities", "./workflows"))
	for _, p := range loaded {
		short := func(other *types.Package) string { return other.Name() }
		add := func(name, what string) { lines = append(lines, "go "+p.Name+"."+name+" "+what) }
		for _, name := range p.Types.Scope().Names() {
			object := p.Types.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			if _, isType := object.(*types.TypeName); !isType {
				add(name, types.TypeString(unnamed(object.Type()), short))
				continue
			}
			add(name, "type")
			if s, ok := object.Type().Underlying().(*types.Struct); ok {
				for field := range s.Fields() {
					if field.Exported() {
						add(name+"."+field.Name(), types.TypeString(field.Type(), short))
					}
				}
			}
			holder := object.Type()
			if !types.IsInterface(holder) {
				holder = types.NewPointer(holder)
			}
			for method := range types.NewMethodSet(holder).Methods() {
				if method.Obj().Exported() {
					add(name+"."+method.Obj().Name(), types.TypeString(unnamed(method.Type()), short))
				}
			}
		}
	}
	return lines
}

// unnamed drops the names of a function's parameters, on which no caller relies.
func unnamed(t types.Type) types.Type {
	s, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(s.Params()), strip(s.Results()), s.Variadic())
}

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w, )?(--[a-z-]+)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
)

func commands(t *testing.T, path []string) []string {
	help, _, _ := testbed.Run(t, t.TempDir(), append(slices.Clone(path), "--help")...)
	name := strings.Join(append([]string{"cli planward"}, path...), " ")
	lines := []string{name}
	own, _, _ := strings.Cut(help, "Global Flags:")
	for _, found := range flagLine.FindAllStringSubmatch(own, -1) {
		if lines = append(lines, name+" "+found[2]); found[1] != "" {
			lines = append(lines, name+" "+found[1][:2])
		}
	}
	if _, usage, _ := strings.Cut(help, "Usage:"); strings.Contains(usage, "[command]") {
		for _, found := range commandLine.FindAllStringSubmatch(usage, -1) {
			lines = append(lines, commands(t, append(slices.Clone(path), found[1]))...)
		}
	}
	return lines
}

// keys lists a schema's properties and the values of its enums, each under its place.
func keys(path string, schema any) (lines []string) {
	switch schema := schema.(type) {
	case []any:
		for _, branch := range schema {
			lines = append(lines, keys(path, branch)...)
		}
	case map[string]any:
		for word, value := range schema {
			named, _ := value.(map[string]any)
			switch values, _ := value.([]any); word {
			case "properties", "$defs":
				for name, inner := range named {
					lines = append(append(lines, path+"."+name), keys(path+"."+name, inner)...)
				}
			case "enum":
				for _, choice := range values {
					lines = append(lines, fmt.Sprint(path, "=", choice))
				}
			default:
				lines = append(lines, keys(path, value)...)
			}
		}
	}
	return lines
}
