package code

import (
	"cmp"
	"context"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gomodule"
	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
)

// An outline is what a Go file declares.
type outline struct {
	defined    map[string]bool
	signatures map[string]gosrc.Signature
}

func outlineOf(name string, f *tree.File) outline {
	file, err := parseGo(name, f)
	if err != nil || !strings.HasSuffix(name, ".go") {
		return outline{}
	}
	return outline{file.Defined(), file.Signatures()}
}

// An effect is what an edit does to the names of its package.
type effect struct {
	*edit
	added, removed []string
	// newSignatures holds the functions and methods whose signatures it changes.
	newSignatures map[string]gosrc.Signature
}

func effectOf(e *edit) effect {
	before, after := outlineOf(e.Path, e.before), outlineOf(e.Path, e.after)
	only := func(a, b outline) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(a.defined)), func(name string) bool { return b.defined[name] })
	}
	maps.DeleteFunc(after.signatures, func(name string, now gosrc.Signature) bool {
		was, existed := before.signatures[name]
		return !existed || was == now
	})
	return effect{e, only(after, before), only(before, after), after.signatures}
}

// member returns the M of T.M.
func member(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func mentions(text, name string) bool {
	return strings.Contains(text, name) && regexp.MustCompile(`(^|[^\pL\pN_])`+regexp.QuoteMeta(name)+`($|[^\pL\pN_])`).MatchString(text)
}

// structure checks the result of the plan as Go.
func (l *linter) structure(ctx context.Context) error {
	if len(l.dirs) == 0 {
		return nil
	}
	module, err := l.loader.Load(l.view)
	if err != nil {
		return err
	}
	var effects []effect
	for _, e := range l.edits {
		effects = append(effects, effectOf(e))
		if p := module.Package(path.Dir(e.Path)); e.isSource() && e.after != nil && (p == nil || !slices.Contains(p.Files(), e.Path)) {
			l.warn(e.step.ID, "args.path", "%s is not part of this module's build, so lint cannot type-check it", e.Path)
		}
	}
	problems, err := module.Check(ctx, l.dirs)
	if err != nil {
		return err
	}
	// A planner that is looking at what went wrong has not yet offered a result.
	if len(l.edits) > 0 || !l.Plan.Open {
		for _, problem := range problems {
			l.blame(problem, effects)
		}
	}
	l.order(effects, module)
	if err := l.implementations(ctx, effects); err != nil {
		return err
	}
	return l.exports(ctx, effects)
}

// blame reports a problem of the result at the step that most likely made it.
func (l *linter) blame(p gomodule.Problem, effects []effect) {
	for _, e := range slices.Backward(effects) {
		if e.Path == p.Path && (e.Symbol == p.In || e.tool == toolCreate || e.Old != "") {
			l.fail(e.step.ID, "args", "the result does not type-check: %s", p)
			return
		}
	}
	for _, e := range effects {
		for _, name := range slices.Sorted(maps.Keys(e.newSignatures)) {
			if mentions(p.Message, member(name)) {
				l.fail(e.step.ID, "args", "changes the signature of %s, and %s has no step: %s", name, cmp.Or(p.In, p.Path), p)
				return
			}
		}
		for _, name := range e.removed {
			if mentions(p.Message, member(name)) {
				l.fail(e.step.ID, "args", "removes %s, and %s has no step: %s", name, cmp.Or(p.In, p.Path), p)
				return
			}
		}
	}
	l.fail("", "steps", "the result does not type-check: %s", p)
}

var unknownName = regexp.MustCompile(`undefined|unknown field|could not import`)

// order reports a step that uses what only a later one declares, unless each needs the other.
func (l *linter) order(effects []effect, module *gomodule.Module) {
	for i, e := range effects {
		text := e.Content + e.New
		for j := i + 1; j < len(effects); j++ {
			later := effects[j]
			needsEarlier := slices.ContainsFunc(effects[i:j], func(between effect) bool {
				return path.Dir(between.Path) == path.Dir(later.Path) &&
					slices.ContainsFunc(between.added, func(name string) bool { return mentions(later.Content+later.New, member(name)) })
			})
			pkg := module.Package(path.Dir(later.Path))
			k := slices.IndexFunc(later.added, func(name string) bool {
				return mentions(text, member(name)) && slices.ContainsFunc(e.problems, func(p gomodule.Problem) bool {
					return p.Path == e.Path && unknownName.MatchString(p.Message) &&
						(mentions(p.Message, member(name)) || pkg != nil && mentions(p.Message, pkg.Name) && mentions(text, pkg.Name+"."+name))
				})
			})
			if k >= 0 && !needsEarlier {
				l.fail(e.step.ID, "args", "uses %s before step %s declares it: move that step above this one", later.added[k], later.step.ID)
			}
		}
	}
}

// implementations reports those that an interface's changed method leaves behind.
// The compiler misses one that is only ever reached by a type assertion.
func (l *linter) implementations(ctx context.Context, effects []effect) error {
	for _, e := range effects {
		for _, name := range slices.Sorted(maps.Keys(e.newSignatures)) {
			if !e.newSignatures[name].Abstract {
				continue
			}
			var found [2][]*gomodule.Symbol
			for i, view := range []*tree.View{l.view.WithoutOverlay(), l.view} {
				index, err := l.index(ctx, view)
				if err != nil {
					return err
				}
				for _, s := range index.Find(path.Dir(e.Path) + "." + name) {
					found[i] = append(found[i], index.Implementations(s)...)
				}
			}
			for _, s := range found[0] {
				kept := slices.ContainsFunc(found[1], func(now *gomodule.Symbol) bool { return now.Name == s.Name && now.Package.Dir == s.Package.Dir })
				handled := slices.ContainsFunc(effects, func(other effect) bool {
					_, changed := other.newSignatures[s.Name]
					return other.Path == s.Place.Path && (changed || slices.Contains(other.removed, s.Name))
				})
				if !kept && !handled {
					l.fail(e.step.ID, "args", "changes the signature of %s, and its implementation %s has no step: %s", name, s.Name, s.Place)
				}
			}
		}
	}
	return nil
}

// exports keeps a plan from deleting what another package refers to, even if it fixes that package too.
func (l *linter) exports(ctx context.Context, effects []effect) error {
	if l.settings.AllowExportedDeletes {
		return nil
	}
	var index *gomodule.Index
	for i, e := range effects {
		dir := path.Dir(e.Path)
		for _, name := range e.removed {
			moved := slices.ContainsFunc(slices.Concat(effects[:i], effects[i+1:]), func(other effect) bool {
				final, _ := l.view.Read(other.Path) // It is in the overlay.
				return path.Dir(other.Path) == dir && slices.Contains(other.added, name) && outlineOf(other.Path, final).defined[name]
			})
			if moved || !token.IsExported(member(name)) {
				continue
			}
			if index == nil {
				var err error
				if index, err = l.index(ctx, l.view.WithoutOverlay()); err != nil {
					return err
				}
			}
			for _, s := range index.Find(dir + "." + name) {
				places := slices.DeleteFunc(index.References(s), func(p gomodule.Place) bool { return path.Dir(p.Path) == dir })
				if len(places) > 0 && s.Place.Path == e.Path {
					l.fail(e.step.ID, "args", "deletes the exported %s, which another package refers to at %s: keep it, or set code.allow_exported_deletes in the config", name, places[0])
				}
			}
		}
	}
	return nil
}
