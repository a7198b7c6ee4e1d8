package changeset

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// Resolved is a call with its arguments worked out. A gate and the step that makes the call both
// describe it so, and so they agree on its key.
type Resolved struct {
	ID    string
	Tool  plan.Tool
	Rules []plan.Rule
	// Fields are those of the step's template.
	Fields []plan.Field
	Args   json.RawMessage
	Repeat bool
	// Writes maps the names of the writes that the template refers to, to their keys.
	Writes map[string]string
}

// Key identifies the call by its content. An id that an earlier write returns counts as that
// write's key, so the key is the same before and after the id is known.
func (r Resolved) Key() string {
	args, tool := r.Args, r.Tool.Name
	for _, field := range r.idFields() {
		args = plan.Replace(args, field.Path, r.Writes[field.Reference[0]])
		tool += "\x00" + strings.Join(field.Path, "\x00") + "\x00" + field.Source
	}
	if r.Repeat {
		tool += "\x00" + r.ID
	}
	return plan.CallHash(tool, args)
}

// idFields returns the fields that an approval covers unseen: bare references to the id
// that an earlier write returns, in arguments that neither a rule nor the once key reads.
func (r Resolved) idFields() (fields []plan.Field) {
	for _, field := range r.Fields {
		ref := field.Reference
		if len(ref) > 1 && len(field.Path) > 0 && r.Writes[ref[0]] != "" && isID(ref[len(ref)-1]) && !r.judged(field.Path[0]) {
			fields = append(fields, field)
		}
	}
	return fields
}

func (r Resolved) judged(argument string) bool {
	var names []string
	for _, rule := range r.Rules {
		if rule.Tool == r.Tool.Name {
			names = append(names, plan.Names(rule.Condition())...)
		}
	}
	if r.Tool.Once != nil {
		names = append(names, plan.Names(r.Tool.Once.Key)...)
	}
	return slices.Contains(names, "args") || slices.Contains(names, "calls") || slices.Contains(names, "args."+argument)
}

func isID(name string) bool {
	return name == "id" || strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "Id")
}

// marks returns the ways to recognise a call after it has moved or its values have changed,
// the surest first: by the ids of its item, the ids in its arguments, its item, its step with its item, and its arguments.
func marks(c Call) (all []string) {
	add := func(kind string, value json.RawMessage) {
		if value != nil {
			all = append(all, plan.CallHash(c.Tool+"\x00"+kind, value))
		}
	}
	add("item ids", idsOf(c.Item))
	add("ids", idsOf(c.Args))
	add("item", c.Item)
	all = append(all, stepMark(c))
	add("args", c.Args)
	return all
}

// stepMark stands for a call's step and, in a loop, for its item wherever that is in the list.
func stepMark(c Call) string {
	return plan.CallHash(c.Tool+"\x00step "+itemMark(c), rawjson.Quote(itemIndex.ReplaceAllString(c.ID, "[]")))
}

func positionMark(c Call) string { return plan.CallHash(c.Tool+"\x00position", rawjson.Quote(c.ID)) }

// idsOf returns an object's id fields, or nil if it has none.
func idsOf(object json.RawMessage) json.RawMessage {
	ids := slices.DeleteFunc(rawjson.Members(object), func(m rawjson.Member) bool { return !isID(m.Key) })
	if len(ids) == 0 {
		return nil
	}
	return rawjson.Object(ids...)
}

// Brief returns a loop's item as a Call holds it: whole if it is small, and otherwise its short fields.
func Brief(item json.RawMessage) json.RawMessage {
	const maxBytes, maxFieldBytes = 1 << 10, 120
	if item == nil {
		return nil
	}
	if item, _ = plan.Canonical(item); len(item) <= maxBytes {
		return item
	}
	room := maxBytes
	fields := slices.DeleteFunc(rawjson.Members(item), func(m rawjson.Member) bool {
		size := len(m.Key) + len(m.Value)
		if size > maxFieldBytes || size > room && !isID(m.Key) {
			return true
		}
		room -= size
		return false
	})
	return rawjson.Object(append(fields, rawjson.Pair("…", rawjson.Quote("large fields left out, "+plan.CallHash("", item)[:8])))...)
}

// An Exception is a call that a person has left out. It holds until a person lifts it.
type Exception struct {
	// Marks are those of the call that no other call of its change set had.
	Marks []string `json:"marks"`
}

// Exceptions finds the exceptions that hold for a call.
type Exceptions map[string]bool

// Index returns the exceptions, ready to be matched.
func Index(exceptions []Exception) Exceptions {
	index := Exceptions{}
	for _, e := range exceptions {
		for _, mark := range e.Marks {
			index[mark] = true
		}
	}
	return index
}

// Hold reports whether a person has left the call out.
func (e Exceptions) Hold(c Call) bool {
	return len(e) > 0 && slices.ContainsFunc(allMarks(c), func(mark string) bool { return e[mark] })
}

var itemIndex = regexp.MustCompile(`\[\d+\]`)

// allMarks adds those that stand for a place: the call's own, and that of its loop before the items were known.
func allMarks(c Call) []string {
	return append(marks(c), positionMark(c), positionMark(Call{Tool: c.Tool, ID: itemIndex.ReplaceAllString(c.ID, "[?]")}))
}

// Names reports whether what a person typed is the id of a call, or of the loop or the item that it is part of.
func Names(typed, id string) bool {
	rest, ok := strings.CutPrefix(id, typed)
	return ok && (rest == "" || rest[0] == '[' || rest[0] == '.' && strings.HasSuffix(typed, "]"))
}

// Except returns the exceptions after a decision on a whole set, which leaves some of its calls out and takes others in again.
func (s Set) Except(exceptions []Exception, except, include []string) []Exception {
	named := func(typed []string, c Call) bool {
		return slices.ContainsFunc(typed, func(one string) bool { return Names(one, c.ID) })
	}
	calls, lifted := slices.Concat(s.Calls, s.Others), map[string]bool{}
	for _, c := range calls {
		if named(include, c) && !named(except, c) {
			for _, mark := range allMarks(c) {
				lifted[mark] = true
			}
		}
	}
	var kept, removed []Exception
	for _, e := range exceptions {
		if slices.ContainsFunc(e.Marks, func(mark string) bool { return lifted[mark] }) {
			removed = append(removed, e)
		} else {
			kept = append(kept, e)
		}
	}
	before, lost, staying := Index(exceptions), Index(removed), map[string]bool{}
	var leaving []Call
	for _, c := range calls {
		// Calls that were left out may share a mark, such as a customer's id. Including one of them
		// removes the exceptions of all, so each of the others needs a new one.
		held := c.State == Excepted && !named(include, c) && before.Hold(c)
		switch {
		case named(except, c), held && lost.Hold(c):
			leaving = append(leaving, c)
		case !held && c.State != Refused:
			for _, mark := range marks(c) {
				staying[mark] = true
			}
		}
	}
	for _, c := range leaving {
		own := slices.DeleteFunc(marks(c), func(mark string) bool { return staying[mark] })
		if strings.Contains(c.ID, "[?]") {
			own = []string{positionMark(c)}
		} else if staying[stepMark(c)] {
			// Its item is in the list twice, and its arguments may yet change.
			own = append(own, positionMark(c))
		}
		kept = append(kept, Exception{Marks: own})
	}
	return kept
}
