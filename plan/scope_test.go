package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/cel-go/cel"
)

func testScope() Scope {
	s := results(map[string]string{
		"order": `{"item":"kettle","total":19.99,"count":3,"zero":0.0,"id":9007199254740993,"huge":123456789012345678901234567890,
			"none":null,"note":"${order.item}","at":"2026-01-01T00:00:00Z","odd key":1,"lines":[{"p":2.5},{"p":1},{"p":2}]}`,
		"list": `{"z":1,"a":2,"m":3}`,
		"math": `{"n":-1}`,
	})
	s.Vars = map[string]Var{"n": {Default: raw("5")}, "unbound": {}}
	s.StartedAt = time.Date(2026, 1, 11, 0, 0, 0, 0, time.UTC)
	return s
}

func TestEval(t *testing.T) {
	for _, c := range [][2]string{
		{`order.total * order.count`, `59.97`},
		{`[0.1 + 0.2, 12.5 * 2, 7 / 2, 6 / 2, int(7 / 2), 7 % 2, -7.5 % 2, -order.total]`, `[0.3,25,3.5,3,3,1,-1.5,-19.99]`},
		{`order.zero == 0 && order.count == 3.0 && order.total > 19 && 3.0 in [1, 3] && double(order.count) == 3`, `true`},
		{`[order.id, order.id + 2, order.huge, order.huge + 1]`, `[9007199254740993,9007199254740995,123456789012345678901234567890,123456789012345678901234567891]`},
		{`9223372036854775807 + 1`, `9223372036854775808`},
		{`[order.huge > 1, 1 < order.huge, order.huge == order.huge, order.huge >= order.huge, order.huge != order.huge + 1]`, `[true,true,true,true,true]`},
		{`[string(order.huge), string(1000000.5), string(2.0)]`, `["123456789012345678901234567890","1000000.5","2"]`},
		{`list.map(k, k)`, `["a","m","z"]`},
		{`{"z": 1, "a": 2}.transformList(k, v, k + string(v))`, `["a2","z1"]`},
		{`list.transformMap(k, v, v > 1, v * 2)`, `{"a":4,"m":6}`},
		{`order.lines.map(l, l.p).sort()`, `[1,2,2.5]`},
		{`order.lines.sortBy(l, -l.p)`, `[{"p":2.5},{"p":2},{"p":1}]`},
		{`[order.lines.map(l, l.p).sum(), [1, 1.0, "1"].distinct(), order.lines[2 / 2].p]`, `[5.5,[1,"1"],1]`},
		{`[math.ceil(order.count), math.abs(math.n), math.greatest(1, 2.5), math.round(order.total)]`, `[3,1,2.5,20]`},
		{`[order.?no.orValue(1), order.?item.orValue(""), order.?none.deep.orValue(2), order.lines[?9].hasValue(), order.?no]`, `[1,"kettle",2,false,null]`},
		{`[has(order.item), has(order.no), "item" in order, order["odd key"]]`, `[true,false,true,1]`},
		{`{?"a": order.?no, ?"b": order.?count, "c": [?order.?no]}`, `{"b":3,"c":[]}`},
		{`cel.bind(x, [], [x + [1], x + [2]])`, `[[1],[2]]`},
		{`"%s: %.2f".format([order.item.upperAscii(), order.count])`, `"KETTLE: 3.00"`},
		{`run.started_at - timestamp(order.at) > duration("200h")`, `true`},
		{`duration("1d12h") == duration("36h")`, `true`},
		{`[run.started_at, run.started_at.getFullYear(), duration("90s")]`, `["2026-01-11T00:00:00Z",2026,"1m30s"]`},
		{`[vars.n + 1, has(vars.unbound), type(order.item) == string]`, `[6,false,true]`},
	} {
		if got, err := testScope().Eval(c[0]); string(got) != c[1] {
			t.Errorf("%s gave %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

// Outside arithmetic on mixed numbers, the evaluator must agree with CEL's own.
func TestEvalAgreesWithCEL(t *testing.T) {
	env := celLanguage().env
	for _, source := range []string{
		`1 / 0 > 0 || true`, `false && 1 / 0 > 0`, `1 / 0 > 0 && false`, `true && 1 / 0 > 0`, `1 / 0 > 0 || false`, `1 && true`,
		`true ? 1 : 1 / 0`, `1 ? 2 : 3`, `[0, 1].exists(x, 1 / x == 1)`, `[0, 1].all(x, 1 / x == 2)`, `[0, 1].all(x, 1 / x == 1)`,
		`[1, 2, 2].exists_one(x, x == 2)`, `[1, 2, 3].map(x, x > 1, x * 2)`, `[[1], [2, 3]].map(x, x.map(x, x + 1)).flatten()`,
		`[].all(x, false)`, `[5, 6].all(i, v, v - i == 5)`, `[1, 2].transformMapEntry(i, v, {string(v): i})`, `[1].filter(x, x)`,
		`[1, 2][2]`, `[1][-2]`, `{"a": 1}.b`, `{1: "a"}[1]`, `{"a": {"b": [1]}} == {"a": {"b": [1.0]}}`, `null == null`, `1 != "1"`, `1 < "1"`,
		`"a,b".split(",").reverse().join("-")`, `"abc".matches("^a.c$")`, `matches("a", "(")`, `"héllo".size()`, `"abc".substring(1, 9)`,
		`"abc".contains("b") && "abc".startsWith("a") && !"abc".endsWith("a")`, `"aaa".replace("a", "b", 2)`, `" a ".trim().indexOf("a")`,
		`lists.range(4).slice(1, 3) + [9]`, `["b", "a"].sort()`, `[1, "a"].sort()`, `[3, 4].first().value()`, `[].last().orValue(0)`,
		`optional.none().or(optional.of(2)).optMap(x, x + 1)`, `optional.none().value()`, `int("12") + int(2.9)`, `int("x")`, `bool("true")`,
		`timestamp("2026-01-01T00:00:00Z") + duration("1h")`, `timestamp("2026-01-01T00:00:00Z").getHours("+02:00")`, `duration("1h").getMinutes()`,
		`b"a" + b"b"`, `size(1)`, `size()`, `math.least([3, 1])`, `strings.quote("a\n")`, `dyn(1) == 1u`,
	} {
		parsed, issues := env.Parse(source)
		if issues.Err() != nil {
			t.Fatal(issues.Err())
		}
		var want []byte
		if program, err := env.Program(parsed); err == nil {
			if value, _, err := program.Eval(cel.NoVars()); err == nil {
				want, _ = appendValue(nil, value)
			}
		}
		if got, err := (Scope{}).Eval(source); string(got) != string(want) {
			t.Errorf("%s gave %s, %v; CEL gives %q", source, got, err, want)
		}
	}
}

func TestEvalExplains(t *testing.T) {
	skipIfShort(t)
	doubling := func(start, step string) string { return start + strings.Repeat(".map(x, "+step+")", 40) }
	for _, c := range [][2]string{
		{`order.totl`, `order has no field "totl": did you mean "total"? The fields are at, count,`},
		{`order.lines[0].q`, `order.lines[0] has no field "q": the fields are p`},
		{`order.lines.p`, `use order.lines[0].p or order.lines.map(x, x.p)`},
		{`order.lines.length`, `use size(order.lines)`},
		{`order.lines[3]`, `has no element 3: its size is 3`},
		{`order.none.x`, `order.none is null`},
		{`ghost.x`, `ghost has no value here`},
		{`"a" + order.count`, `+ does not take a string and a number: convert one`},
		{`order.lines.contains(1)`, `write value in list`},
		{`order.item && true`, `order.item is a string, not true or false`},
		{`1 / order.zero`, `division by zero`},
		{`math.sqrt(-1)`, `not a number that JSON can hold`},
		{`len(order.lines)`, `unknown function len: use size`},
		{`order.count = 3`, `compare with ==`},
		{`order.count > 1 and true`, `write &&`},
		{`order.count >`, `ends too soon`},
		{` `, `empty`},
		{strings.Repeat("1+", 9000) + "1", `above the limit`},
		{strings.Repeat("(", 200) + "1" + strings.Repeat(")", 200), `recursion`},
		{doubling(`["aaaa"]`, `x + x`), `limit of 40 MB|too much work`},
		{doubling(`[[1]]`, `x + x`), `too much work`},
		{"cel.bind(y, " + doubling(`[1]`, `[x, x]`) + ", y == y) || true", `too much work`},
		{doubling(`["`+strings.Repeat("a", 1000)+`"]`, `{"a": x, "b": x}`), `limit of 40 MB`},
		{`cel.bind(s, lists.range(9999).map(x, "a").join(), s.replace("a", s))`, `limit of 40 MB`},
		{`cel.bind(s, lists.range(9999).map(x, "a").join(), s.split("").join(s))`, `limit of 40 MB`},
		{`lists.range(9999).all(a, lists.range(9999).all(b, true))`, `too much work`},
	} {
		_, err := testScope().Eval(c[0])
		first, second, either := strings.Cut(c[1], "|")
		if text := errorText(err); !strings.Contains(text, first) && (!either || !strings.Contains(text, second)) {
			t.Errorf("%s: got %v, want %q", excerpt(c[0]), err, c[1])
		}
	}
	if _, err := testScope().Test("order.count"); !strings.Contains(errorText(err), "gives a number, not true or false") {
		t.Errorf("a number passed for a condition: %v", err)
	}
}

func TestExpand(t *testing.T) {
	for _, c := range [][2]string{
		{``, `{}`},
		{`{"b":"${order.count}","a":["${ order.lines[0] }",1.50]}`, `{"a":[{"p":2.5},1.5],"b":3}`},
		{`"${order.count} x ${order.item}: ${order.lines[1]} ${order.none}"`, `"3 x kettle: {\"p\":1} null"`},
		{`" ${order.count}"`, `" 3"`},
		{`["$${order.item}","$$${x}","$ $$ {}","${'$'}${order.count}"]`, `["${order.item}","$${x}","$ $$ {}","$3"]`},
		{`["${order.note}","a ${order.note}"]`, `["${order.item}","a ${order.item}"]`},
		{`"${{'a}': '\\'}'}['a}']}${r'\\'}${'''}'x'''}"`, `"'}\\}'x"`},
		{`{"${order.item}":"\u0024{order.id}"}`, `{"${order.item}":9007199254740993}`},
	} {
		if got, err := testScope().Expand(raw(c[0])); string(got) != c[1] {
			t.Errorf("%s gave %s, %v; want %s", c[0], got, err, c[1])
		}
	}
	_, err := testScope().Expand(raw(`{"a":[{"b":"${order.item"}]}`))
	wantLines(t, errorText(err), "a[0].b: `${order.item` is never closed")
}

func TestLookupIsAskedOnceAndItsErrorKept(t *testing.T) {
	down := errors.New("store is down")
	var asked []string
	s := Scope{Lookup: func(name string) (json.RawMessage, error) {
		if asked = append(asked, name); name == "b" {
			return nil, down
		}
		return raw(`[1]`), nil
	}}
	_, err := s.Expand(raw(`["${a.map(x, math.abs(x))}", "${a}", "${true || b.ok}"]`))
	if !errors.Is(err, down) || fmt.Sprint(asked) != "[a b]" {
		t.Errorf("asked for %v and got %v", asked, err)
	}
}

func TestLargeValuesPassThrough(t *testing.T) {
	skipIfShort(t)
	text := `"` + strings.Repeat("a", 32<<20) + `"`
	s := results(map[string]string{"page": text, "rows": "[" + strings.Repeat(`{"id":1,"ok":true},`, 200_000) + `{"id":2,"ok":false}]`})
	if got, err := s.Expand(raw(`{"body":"${page}"}`)); string(got) != `{"body":`+text+`}` {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if got, err := s.Eval(`size(rows.filter(r, r.ok).map(r, r.id))`); string(got) != "200000" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := s.Expand(raw(`["${page}", "${page}"]`)); !errors.Is(err, errTooLarge) {
		t.Errorf("two copies gave %v", err)
	}
}

func TestScopeIsSafeToShare(t *testing.T) {
	s := testScope()
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			got, err := s.Text(fmt.Sprintf("${order.lines.map(l, l.p).sum()} ${order.count + %d}", i))
			if want := fmt.Sprintf("5.5 %d", 3+i); got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
	group.Wait()
}

func TestCanonical(t *testing.T) {
	for source, want := range map[string]string{
		` `: `{}`,
		`{"b": [40, 40.0, 4e1, 400E-1], "a": "\u003c\u00e9\n\u0001"}`: `{"a":"<é\n\u0001","b":[40,40,40,40]}`,
		`[-0.0, 0.10, 1.5e-3, 12345678901234567890123.0]`:             `[0,0.1,0.0015,12345678901234567890123]`,
		`[1e999999999, 10e999999998, 1.5e-100]`:                       `[1e999999999,1e999999999,15e-101]`,
		`{} x`:                                                        ``,
	} {
		if got, err := Canonical(raw(source)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}

// Histories hold these hashes, so they may never change.
func TestHashesAreStable(t *testing.T) {
	if got := CallHash("refund", raw(`{"b": 4e1, "a": "x"}`)); got != "9eb13961513a23a199b9a9783775c91e" {
		t.Errorf("CallHash = %s", got)
	}
	for _, p := range []*Plan{
		{Steps: []Step{{ID: "a", Tool: "look"}}},
		{Steps: []Step{{ID: "a", Tool: "look", Args: raw("{ }"), Needs: []string{}}}},
	} {
		if got := p.Digest(); got != "sha256:b1845c7e9f70c961cf329b7635e915c048f10f6c77b9fca7fd925d8da819a15e" {
			t.Errorf("Digest = %s", got)
		}
	}
}
