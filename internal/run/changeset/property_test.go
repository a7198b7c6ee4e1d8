package changeset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/seeded"
	"github.com/planward/planward/plan"
	"pgregory.net/rapid"
)

func init() { seeded.Defaults(400) }

type object = map[string]any

// A world is a generated plan, with the result of the one read that the plan starts with.
type world struct {
	Rows  []row
	Limit int
	// IDs lists the id fields that each row has: its own "id", a "customer_id" that rows share, both or neither.
	IDs    []string
	Blocks []block
}

type row struct {
	SKU           string
	Customer, Qty int
	Amount        json.Number
	Price         string
}

// A block is one write, a loop of one write ("each"), or a loop with a body of writes ("body").
type block struct {
	Name, Kind string
	Writes     []write
}

type write struct {
	Name, Tool, Note string
	// Amount is "fixed" or, in a loop, "item", "product", "text" or "lines".
	Amount string
	Fixed  json.Number
	// When is "", "limit" or, in a loop, "qty". The value must be above Above.
	When  string
	Above int
	// Link says how it depends on the earlier write On: "", "needs", "ok", "id" or "total".
	Link, On         string
	Customer, Repeat bool
}

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// anyAmount favours a few values, so that calls are often equal, and spells some values in two ways.
var anyAmount = rapid.OneOf(
	rapid.SampledFrom([]json.Number{"0.1", "0.10", "0.2", "5", "5.0", "50e-1", "-5", "0", "9007199254740993", "9007199254740992"}),
	rapid.Map(rapid.StringMatching(`-?[1-9][0-9]{0,7}\.[0-9]{1,4}`), func(text string) json.Number { return json.Number(text) }),
)

// drawWorld makes a world. If distinct is true, no two of its calls are equal, and no loop depends on a write.
// Leaving that write out would hide the loop's calls, and an exception also holds for a call
// with the same tool and item that the set did not list.
func drawWorld(t *rapid.T, distinct bool) world {
	w := world{Limit: rapid.IntRange(0, 4).Draw(t, "limit"), IDs: oneOf(t, "ids", []string{"id", "customer_id"}, []string{"id"}, []string{"customer_id"}, nil)}
	for i := range oneOf(t, "rows", 3, 2, 5, 1, 0) {
		if !distinct {
			i = rapid.IntRange(0, i).Draw(t, "sku")
		}
		w.Rows = append(w.Rows, row{
			SKU: fmt.Sprint("sku", i), Customer: rapid.IntRange(1, 2).Draw(t, "customer"), Qty: rapid.IntRange(1, 4).Draw(t, "qty"),
			Amount: anyAmount.Draw(t, "amount"), Price: oneOf(t, "price", "12.50", "0.10", "-3.333", "00.7"),
		})
	}
	var above []string
	for i := range oneOf(t, "blocks", 2, 3, 4, 1) {
		b := block{Name: fmt.Sprint("b", i), Kind: oneOf(t, "kind", "each", "one", "body")}
		if b.Kind == "body" {
			var siblings []string
			for j := range rapid.IntRange(1, 3).Draw(t, "body") {
				b.Writes = append(b.Writes, drawWrite(t, fmt.Sprint(b.Name, "w", j), true, siblings, distinct))
				siblings = append(siblings, b.Writes[j].Name)
			}
		} else if b.Kind == "each" && distinct {
			b.Writes = []write{drawWrite(t, b.Name, true, nil, distinct)}
		} else {
			b.Writes = []write{drawWrite(t, b.Name, b.Kind == "each", above, distinct)}
		}
		if w.Blocks = append(w.Blocks, b); b.Kind == "one" {
			above = append(above, b.Name)
		}
	}
	return w
}

func drawWrite(t *rapid.T, name string, inLoop bool, earlier []string, distinct bool) write {
	w := write{
		Name: name, Tool: oneOf(t, "tool", "send", "mail"), Note: name, Amount: "fixed", Fixed: anyAmount.Draw(t, "fixed"),
		When: oneOf(t, "when", "", "", "limit"), Above: rapid.IntRange(0, 2).Draw(t, "above"), Repeat: oneOf(t, "repeat", false, false, true),
	}
	if !distinct {
		w.Note = oneOf(t, "note", "x", "x", "<é>")
	}
	if inLoop {
		w.Amount, w.Customer = oneOf(t, "amount", "item", "fixed", "product", "text", "lines"), rapid.Bool().Draw(t, "customer")
		w.When = oneOf(t, "when in a loop", w.When, "qty")
	}
	if len(earlier) > 0 {
		w.Link, w.On = oneOf(t, "link", "id", "needs", "ok", "total", ""), oneOf(t, "on", earlier...)
	}
	if w.Link == "ok" {
		w.When = ""
	}
	return w
}

// args returns the arguments of a write: as the plan states them if r is nil, and otherwise with their values.
func (w write) args(inLoop bool, r *row) object {
	var sku, customer, amount, product, price any = "${item.sku}", "${item.customer}", "${item.amount}", "${item.amount * item.qty}", "${item.price}"
	if r != nil && inLoop {
		sku, customer, amount, price = r.SKU, r.Customer, r.Amount, r.Price
		product = json.Number(new(big.Rat).Mul(exact(r.Amount), big.NewRat(int64(r.Qty), 1)).FloatString(4))
	}
	args := object{"note": w.Note}
	if inLoop {
		args["sku"] = sku
	}
	if w.Customer {
		args["customer_id"] = customer
	}
	if w.Amount == "lines" {
		args["lines"] = []any{object{"amount": amount, "lineId": 7}, object{"amount": w.Fixed}}
	} else {
		args["amount"] = object{"fixed": w.Fixed, "item": amount, "product": product, "text": price}[w.Amount]
	}
	if w.Link == "id" || w.Link == "total" {
		args["ref"] = "${" + w.On + "." + w.Link + "}"
	}
	return args
}

func (w write) step(inLoop bool) plan.Step {
	s := plan.Step{ID: w.Name, Tool: w.Tool, Args: encoded(w.args(inLoop, nil)), Repeat: w.Repeat}
	switch {
	case w.Link == "ok":
		s.When = w.On + ".ok"
	case w.When == "limit":
		s.When = fmt.Sprint("l.limit > ", w.Above)
	case w.When == "qty":
		s.When = fmt.Sprint("item.qty > ", w.Above)
	}
	if w.Link == "needs" {
		s.Needs = []string{w.On}
	}
	return s
}

func (w world) run() Run {
	p := &plan.Plan{Steps: []plan.Step{{ID: "l", Tool: "look"}}}
	for _, b := range w.Blocks {
		s := b.Writes[0].step(b.Kind != "one")
		if b.Kind == "body" {
			s = plan.Step{ID: b.Name}
			for _, inner := range b.Writes {
				s.Steps = append(s.Steps, inner.step(true))
			}
		}
		if b.Kind != "one" {
			s.ForEach, s.MaxItems = "l.rows", 5
		}
		p.Steps = append(p.Steps, s)
	}
	items := []object{}
	for _, r := range w.Rows {
		item := object{"sku": r.SKU, "customer": r.Customer, "qty": r.Qty, "amount": r.Amount, "price": r.Price}
		for _, name := range w.IDs {
			item[name] = object{"id": r.SKU, "customer_id": r.Customer}[name]
		}
		items = append(items, item)
	}
	read := Step{Status: plan.Done, Result: known(encoded(object{"rows": items, "limit": w.Limit}))}
	return Run{Plan: p, Nodes: plan.Analyze(p, tools), Tools: tools, Author: FromModel, Steps: map[string]Step{"l": read}}
}

// An expected call is what the interpreter gives.
type expected struct {
	id, tool string
	args     object
	state    State
	unsure   bool
	// content is equal for two calls exactly if one approval should cover both. It is "" for a call with no key.
	content string
}

// A subject names a write and its item, wherever the item is in the list.
type subject struct{ write, sku string }

// each visits every write of the plan for every item, in order.
func (w world) each(visit func(id string, b block, write write, r row)) {
	for _, b := range w.Blocks {
		if b.Kind == "one" {
			visit(b.Name, b, b.Writes[0], row{})
			continue
		}
		for i, r := range w.Rows {
			for _, write := range b.Writes {
				id := fmt.Sprintf("%s[%d]", b.Name, i)
				if b.Kind == "body" {
					id += "." + write.Name
				}
				visit(id, b, write, r)
			}
		}
	}
}

// interpret is the oracle. It follows docs/changes.md, and uses neither expressions nor hashes.
func (w world) interpret(leftOut map[subject]bool) (calls []expected) {
	latest, sure := map[string]*expected{}, map[string]bool{}
	w.each(func(id string, b block, write write, r row) {
		before := latest[write.On]
		latest[write.Name] = nil
		switch {
		case write.Link != "" && before == nil, leftOut[subject{write.Name, r.SKU}]:
			return
		case write.When == "limit" && w.Limit <= write.Above, write.When == "qty" && r.Qty <= write.Above:
			return
		}
		c := expected{id: id, tool: write.Tool, args: write.args(b.Kind != "one", &r), unsure: write.Link == "ok" || write.Link != "" && before.unsure}
		content := c.tool + byValue(encoded(c.args))
		if write.Link == "id" {
			content += " after (" + before.content + ")"
		}
		if write.Repeat {
			content += " as " + id
		}
		switch {
		case write.Link == "total", write.Link == "id" && before.content == "":
			c.state = Later
		case sure[content] && !c.unsure:
			c.state = Refused
		default:
			c.content, sure[content] = content, sure[content] || !c.unsure
		}
		latest[write.Name], calls = &c, append(calls, c)
	})
	return calls
}

func encoded(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func exact(number json.Number) *big.Rat {
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

// byValue describes JSON so that the order of keys and the spelling of numbers do not matter.
func byValue(data json.RawMessage) string {
	var normal func(any) any
	normal = func(value any) any {
		switch value := value.(type) {
		case json.Number:
			return "number " + exact(value).String()
		case []any:
			for i := range value {
				value[i] = normal(value[i])
			}
		case object:
			for key := range value {
				value[key] = normal(value[key])
			}
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		panic(err)
	}
	return string(encoded(normal(value)))
}

func wantCalls(t *rapid.T, set Set, calls []expected) {
	var got, want []string
	for _, c := range set.InOrder() {
		got = append(got, fmt.Sprintln(c.ID, c.Tool, byValue(c.Args), c.State, c.Unsure, c.Key != ""))
	}
	for _, c := range calls {
		want = append(want, fmt.Sprintln(c.id, c.tool, byValue(encoded(c.args)), c.state, c.unsure, c.content != ""))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
}

func TestASetListsTheCallsThatThePlanGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, false)
		set := Build(w.run()).Set
		wantCalls(t, set, w.interpret(nil))
		if slices.ContainsFunc(set.Calls, func(c Call) bool { return c.State != "" }) || slices.ContainsFunc(set.Others, func(c Call) bool { return c.State == "" }) {
			t.Fatalf("a call is in the wrong list: %s", encoded(set))
		}
	})
}

func TestTotalsCoverEveryCallExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, false)
		type value struct {
			n  *big.Rat
			id string
		}
		count, states := 0, map[State]int{}
		counts, values := map[string]int{}, map[[2]string][]value{}
		for _, c := range w.interpret(nil) {
			if c.state != "" {
				states[c.state]++
				continue
			}
			count, counts[c.tool] = count+1, counts[c.tool]+1
			name, holders := [2]string{c.tool, "amount"}, []any{c.args}
			if lines, ok := c.args["lines"].([]any); ok {
				name[1], holders = "lines[].amount", lines
			}
			for _, holder := range holders {
				values[name] = append(values[name], value{exact(json.Number(fmt.Sprint(holder.(object)["amount"]))), c.id})
			}
		}
		want := map[[2]string]string{}
		for name, all := range values {
			sum, order := new(big.Rat), func(a, b value) int { return a.n.Cmp(b.n) }
			for _, v := range all {
				sum.Add(sum, v.n)
			}
			largest := slices.MaxFunc(all, order)
			want[name] = fmt.Sprintln(sum, slices.MinFunc(all, order).n, largest.n, largest.id)
		}

		whole := Build(w.run()).Set
		most, room := rapid.IntRange(0, 12).Draw(t, "calls"), oneOf(t, "bytes", 1<<20, 2000, 700, 0)
		head := whole.Head(most, room)
		for _, set := range []Set{whole, head, head.Head(1, room)} {
			gotCounts, got := map[string]int{}, map[[2]string]string{}
			for _, total := range set.Tools {
				gotCounts[total.Tool] += total.Count
				for name, r := range total.Numbers {
					got[[2]string{total.Tool, name}] = fmt.Sprintln(exact(r.Sum), exact(r.Min), exact(r.Max), r.Largest)
				}
			}
			if set.Count != count || !maps.Equal(gotCounts, counts) || !maps.Equal(set.States, states) || !maps.Equal(got, want) {
				t.Fatalf("got  %d %v %v %v\nwant %d %v %v %v", set.Count, gotCounts, set.States, got, count, counts, states, want)
			}
			if len(set.Calls)+set.More != count || len(set.Others)+set.MoreOthers != states[Later]+states[Refused] {
				t.Fatalf("it miscounts the calls that it does not list: %s", encoded(set))
			}
		}
		size, shown, all := 0, slices.Concat(head.Calls, head.Others), slices.Concat(whole.Calls, whole.Others)
		for i, c := range shown {
			if size += len(encoded(c)); i >= most || size > room || !reflect.DeepEqual(c, all[i]) {
				t.Fatalf("the head is not the start of the set, or is too large: %s", encoded(head))
			}
		}
		if next := len(shown); next < min(most, len(all)) && size+len(encoded(all[next])) <= room {
			t.Fatalf("the head has room for %s", all[next].ID)
		}
	})
}

func TestASetIsTheSameEachTimeAndSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, false)
		set := Build(w.run()).Set
		first := encoded(set)
		if again := encoded(Build(w.run()).Set); !bytes.Equal(first, again) {
			t.Fatalf("one run gives both\n%s\n%s", first, again)
		}
		var indented bytes.Buffer
		_ = json.Indent(&indented, first, "", "  ") // If it fails, so does Decode.
		decoded, err := Decode(indented.Bytes())
		if err != nil || !bytes.Equal(encoded(decoded), first) || Digest(indented.Bytes()) != Digest(first) {
			t.Fatalf("%s\nreads back as %s, %v", first, encoded(decoded), err)
		}
		wantCalls(t, decoded, w.interpret(nil))
		if len(set.Calls) > 0 {
			decoded.Calls[rapid.IntRange(0, len(set.Calls)-1).Draw(t, "call")].Args = json.RawMessage(`{"other":1}`)
			if Digest(encoded(decoded)) == Digest(first) {
				t.Fatal("the digest does not cover a call's arguments")
			}
		}
	})
}

// changed returns the world with one thing in it drawn again.
func (w world) changed(t *rapid.T) world {
	w.Rows, w.Blocks = slices.Clone(w.Rows), slices.Clone(w.Blocks)
	b := &w.Blocks[rapid.IntRange(0, len(w.Blocks)-1).Draw(t, "block")]
	b.Writes = slices.Clone(b.Writes)
	write, r := &b.Writes[rapid.IntRange(0, len(b.Writes)-1).Draw(t, "write")], &row{}
	if len(w.Rows) > 0 {
		r = &w.Rows[rapid.IntRange(0, len(w.Rows)-1).Draw(t, "row")]
	}
	oneOf(t, "change",
		func() { write.Fixed = anyAmount.Draw(t, "fixed") },
		func() { r.Amount = anyAmount.Draw(t, "amount") },
		func() { write.Tool = "create" },
		func() { write.Note += " " },
		func() { write.Repeat = !write.Repeat },
		func() { r.Customer++ },
		func() { r.Price += "0" },
		func() { slices.Reverse(w.Rows) },
	)()
	return w
}

func TestKeysAreEqualExactlyWhenCallsAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, contents := map[string]string{}, map[string]string{}
		w := drawWorld(t, false)
		for range 3 {
			set, calls := Build(w.run()).Set, w.interpret(nil)
			wantCalls(t, set, calls)
			for i, c := range set.InOrder() {
				content := calls[i].content
				keys[content], contents[c.Key] = cmp.Or(keys[content], c.Key), cmp.Or(contents[c.Key], content)
				if keys[content] != c.Key || contents[c.Key] != content {
					t.Fatalf("%s has the key %s\nIt had the key %s before, and its key stood for %s", content, c.Key, keys[content], contents[c.Key])
				}
			}
			w = w.changed(t)
		}
	})
}

func TestExceptionsHoldForTheirItemsUntilLifted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, true)
		var exceptions []Exception
		leftOut, set := map[subject]bool{}, Build(w.run()).Set
		for range 4 {
			subjects := map[string]subject{}
			w.each(func(id string, _ block, write write, r row) { subjects[id] = subject{write.Name, r.SKU} })
			// pick names a call, its item or its loop, as a person would.
			pick := func(label string, among []Call, leave bool) []string {
				if len(among) == 0 || !oneOf(t, label, true, true, false) {
					return nil
				}
				id := among[rapid.IntRange(0, len(among)-1).Draw(t, "call")].ID
				item, _, _ := strings.Cut(id, ".")
				loop, _, _ := strings.Cut(id, "[")
				typed := oneOf(t, "typed", id, item, loop)
				for _, c := range slices.Concat(set.Calls, set.Others) {
					if c.ID == typed || strings.HasPrefix(c.ID, typed+".") || strings.HasPrefix(c.ID, typed+"[") {
						leftOut[subjects[c.ID]] = leave
					}
				}
				return []string{typed}
			}
			include := pick("include", slices.DeleteFunc(slices.Clone(set.Others), func(c Call) bool { return c.State != Excepted }), false)
			exceptions = set.Except(exceptions, pick("except", set.Calls, true), include)

			w.Rows = rapid.Permutation(w.Rows).Draw(t, "order")
			if slices.Contains(w.IDs, "id") && len(w.Rows) > 0 {
				// An item with an id of its own is recognised with other values too.
				w.Rows[0].Amount = anyAmount.Draw(t, "new amount")
			}
			r := w.run()
			r.Exceptions = exceptions
			set = Build(r).Set
			calls := w.interpret(leftOut)
			if !slices.Equal(w.IDs, []string{"customer_id"}) {
				wantCalls(t, set, calls)
				continue
			}
			// Items whose only id is shared cannot be told apart once their values change. So an exception
			// also holds for its place in the list, and may leave out too much, but never too little.
			for _, c := range set.InOrder() {
				if !slices.ContainsFunc(calls, func(e expected) bool { return e.id == c.ID }) {
					t.Fatalf("%s was left out, and is back", c.ID)
				}
			}
		}
	})
}
