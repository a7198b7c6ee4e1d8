package plan

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// The names that expressions may use beside step ids.
const (
	nameResult = "result"
	nameItem   = "item"
	nameArgs   = "args"
	nameVars   = "vars"
	nameRun    = "run"

	fieldStartedAt = "started_at"
)

// A Scope is what an expression can see.
type Scope struct {
	// Lookup returns the JSON of a name (a step id, result, item or args), or nil if there is none.
	// It is called only for names that the expression uses. Its error comes back wrapped with %w.
	Lookup    func(name string) (json.RawMessage, error)
	Vars      map[string]Var
	StartedAt time.Time

	// decoded holds large values, by their first byte. It is nil unless Cached made the scope.
	decoded map[*byte]ref.Val
}

// Test evaluates a bare expression that must give a boolean.
func (s Scope) Test(expr string) (bool, error) { return s.resolver().test(compile(expr)) }

// Eval evaluates a bare expression to JSON.
func (s Scope) Eval(expr string) (json.RawMessage, error) { return s.resolver().json(compile(expr)) }

// Expand resolves the ${expressions} in the strings of any JSON value, and returns canonical JSON.
func (s Scope) Expand(template json.RawMessage) (json.RawMessage, error) {
	value, err := decodeJSON(template)
	if err != nil {
		return nil, err
	}
	r := s.resolver()
	value = mapStrings(value, nil, func(path []string, source string) (expanded any) {
		if err != nil {
			return nil
		}
		if expanded, err = r.expand(source); err != nil && len(path) > 0 {
			err = fmt.Errorf("%s: %w", excerpt(fieldPath("", path)), err)
		}
		return expanded
	})
	if err != nil {
		return nil, err
	}
	return appendJSON(nil, value), nil
}

// Text resolves a template to text. A value that is not a string is written as JSON.
func (s Scope) Text(template string) (string, error) {
	t, err := parseTemplate(template)
	if err != nil {
		return "", err
	}
	return s.resolver().text(t)
}

// A resolver evaluates any number of expressions in one scope. It looks each
// name up once, and they share one allowance of work and of output.
type resolver struct {
	evaluator
	scope Scope
	// room is how many bytes may still be given out.
	room int
}

func (s Scope) resolver() *resolver {
	return &resolver{evaluator{globals: map[string]ref.Val{}, work: baseWork}, s, maxValueBytes}
}

// load returns a name's value, or nil if it has none.
func (r *resolver) load(name string) (ref.Val, error) {
	if value, ok := r.globals[name]; ok {
		return value, nil
	}
	var data json.RawMessage
	switch {
	case name == nameRun:
		r.globals[name] = jsonAdapter{}.NativeToValue(map[string]any{fieldStartedAt: r.scope.StartedAt.UTC()})
		return r.globals[name], nil
	case name == nameVars:
		values := map[string]any{}
		for name, v := range r.scope.Vars {
			if len(v.Default) > 0 {
				values[name] = v.Default
			}
		}
		data = appendJSON(nil, values)
	case r.scope.Lookup != nil:
		var err error
		if data, err = r.scope.Lookup(name); err != nil {
			return nil, fmt.Errorf("read %s: %w", excerpt(name), err)
		}
	}
	if len(data) == 0 {
		r.globals[name] = nil
		return nil, nil
	}
	r.work += len(data) / 3
	if r.globals[name] = r.scope.decoded[&data[0]]; r.globals[name] != nil {
		return r.globals[name], nil
	}
	value, err := decodeJSON(data)
	if err != nil {
		delete(r.globals, name)
		return nil, fmt.Errorf("read %s: %w", excerpt(name), err)
	}
	r.globals[name] = jsonAdapter{}.NativeToValue(value)
	if r.scope.decoded != nil && name != nameVars && len(data) > 1<<10 {
		r.scope.decoded[&data[0]] = r.globals[name]
	}
	return r.globals[name], nil
}

func (r *resolver) value(x *expression) (ref.Val, error) {
	if x.err != nil {
		return nil, x.err
	}
	for _, used := range x.refs {
		if _, err := r.load(used.name); err != nil {
			return nil, err
		}
	}
	value := r.eval(x.root)
	if r.work < 0 {
		return nil, x.failure(errTooCostly)
	}
	if err, ok := value.(*types.Err); ok {
		return nil, x.failure(err)
	}
	return value, nil
}

func (x *expression) failure(err error) error { return fmt.Errorf("`%s`: %w", excerpt(x.source), err) }

func (r *resolver) test(x *expression) (bool, error) {
	value, err := r.value(x)
	if err != nil {
		return false, err
	}
	if !types.IsBool(value) {
		return false, fmt.Errorf("`%s` gives %s, not true or false: compare it with something", excerpt(x.source), describe(value))
	}
	return value == types.True, nil
}

func (r *resolver) json(x *expression) (json.RawMessage, error) {
	value, err := r.value(x)
	if err != nil {
		return nil, err
	}
	data, err := appendValue(nil, value)
	if err != nil {
		return nil, x.failure(err)
	}
	if r.room -= len(data); r.room < 0 {
		return nil, x.failure(errTooLarge)
	}
	return data, nil
}

func (r *resolver) text(t template) (string, error) {
	var out []byte
	for _, p := range t {
		if p.expr != nil {
			data, err := r.json(p.expr)
			if err != nil {
				return "", err
			}
			if data[0] != '"' || json.Unmarshal(data, &p.text) != nil {
				p.text = string(data)
			}
		}
		out = append(out, p.text...)
	}
	return string(out), nil
}

// expand gives a string, or the json.RawMessage of a template that is one expression.
func (r *resolver) expand(source string) (any, error) {
	t, err := parseTemplate(source)
	if err != nil {
		return nil, err
	}
	if x := t.whole(); x != nil {
		return r.json(x)
	}
	return r.text(t)
}

// scopeOf returns a scope that holds one name.
func scopeOf(name string, value json.RawMessage) Scope {
	return Scope{Lookup: func(asked string) (json.RawMessage, error) {
		if asked == name {
			return value, nil
		}
		return nil, nil
	}}
}
