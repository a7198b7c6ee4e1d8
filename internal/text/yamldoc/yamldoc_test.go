package yamldoc

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func encodeUTF16(order binary.AppendByteOrder, text string) (out []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return out
}

func TestTextReadsWhatEditorsSave(t *testing.T) {
	const want, saved = "a: é😀\nb: 2\n", "a: é😀\r\nb: 2\r"
	for name, data := range map[string][]byte{
		"UTF-8":             []byte(saved),
		"UTF-8 with BOM":    []byte("\ufeff" + saved),
		"UTF-16LE with BOM": encodeUTF16(binary.LittleEndian, "\ufeff"+saved),
		"UTF-16BE with BOM": encodeUTF16(binary.BigEndian, "\ufeff"+saved),
	} {
		if got, err := Text(data); string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestParse(t *testing.T) {
	for source, want := range map[string]string{
		"":                                                `null`,
		"# only a comment":                                `null`,
		"---\na: 1\n---\n":                                `{"a":1}`,
		"z: no\na: on\nd: 2024-01-02":                     `{"z":"no","a":"on","d":"2024-01-02"}`,
		"[007, 1.10, .5, +3, 1., 0x1f, -00]":              `[7,1.10,0.5,3,1,31,-0]`,
		"[1_000, 12:30, .inf, '1', !!str 2]":              `["1_000","12:30",".inf","1","2"]`,
		"[True, ~, 123456789012345678901]":                `[true,null,123456789012345678901]`,
		"1: <a>\ntrue: |\n  x\n":                          `{"1":"<a>","true":"x\n"}`,
		"a: x && ! y\nb: '! z'":                           `{"a":"x && ! y","b":"! z"}`,
		"\t{\n\t\"a\": \"\\ud83d\\ude00\\/\"\n}":          `{"a":"😀/"}`,
		"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}":           `{"a":{"x":1,"y":2},"b":{"y":3,"x":1}}`,
		"- &a {x: 1}\n- &b {x: 2}\n- {<<: [*a, *b]}":      `[{"x":1},{"x":2},{"x":1}]`,
		strings.Repeat("[", 64) + strings.Repeat("]", 64): strings.Repeat("[", 64) + strings.Repeat("]", 64),
	} {
		if n, err := Parse([]byte(source)); err != nil {
			t.Errorf("%q: %v", source, err)
		} else if got := string(n.JSON()); got != want {
			t.Errorf("%q gave %s, want %s", source, got, want)
		}
	}
}

func TestParseCommented(t *testing.T) {
	for source, want := range map[string]string{
		"\ufeff// one\r\n{\"a\": [\"//\",], /* two */} // end": `{"a":["//"]}`,
		"a: http://x # YAML":               `{"a":"http://x"}`,
		`{"a": b}`:                         `{"a":"b"}`,
		"{\n// one\n\"a\": 1\n\"b\": 2}":   `line 4: not valid JSON: invalid character '"' after object value (expecting ',' or '}')`,
		"{\n// one\n\"a\": \"sec\\qret\"}": "line 3: not valid JSON: invalid literal",
		"{\"a\": 1, /* one\n*/ \"a\": 2}":  `line 2: the key "a" is already set on line 1: keep one`,
		strings.Repeat("[", MaxBytes):      "line 1: values nest deeper than the limit of 64 levels",
	} {
		n, err := ParseCommented([]byte(source))
		got := fmt.Sprint(err)
		if err == nil {
			got = string(n.JSON())
		}
		if got != want {
			t.Errorf("%.60q gave %s, want %s", source, got, want)
		}
	}
}

func TestParseKeepsLinesAndSpelling(t *testing.T) {
	for _, source := range []string{"\na: 1.10\nb:\n  - \"x\"", "{\n\"a\": 1.10,\n\"b\": [\n\"x\"]}"} {
		n, err := Parse([]byte(source))
		if err != nil {
			t.Fatal(err)
		}
		got := []any{n.KeyLines, *n.Get("a"), *n.Get("b").Items[0]}
		want := []any{[]int{2, 3}, Node{Kind: Number, Line: 2, Text: "1.10"}, Node{Kind: String, Line: 4, Text: "x", Quoted: true}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %s", source, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct {
		source string
		line   int
		want   string
	}{
		{"a: 1\nb: caf\xe9", 2, "save it as UTF-8"},
		{"\xff\xfea\x00\n\x00\x00\xd8", 2, "save it as UTF-8"},
		{"\xff\xfea\x00\n\x00b", 2, "save it as UTF-8"},
		{"\ufeffa: 1\nb: caf\xe9", 2, "save it as UTF-8"},
		{"a\x00:\x00", 1, "nor UTF-16 with a byte order mark"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", 1, "save it as UTF-8"},
		{"a: 1\nb: 2\na: 3", 3, "already set on line 1"},
		{"{\"a\": 1,\n\"a\": 2}", 2, "already set on line 1"},
		{"{\"a\": 1\n\"b\": 2}", 2, "not valid JSON"},
		{"a: 1\nargs: {id: ${order.id}}\nb: 2", 2, "put quotes around a value that holds ${…}"},
		{"a: 1\nwhen: x ? 1 : 2", 2, `holds ": "`},
		{"a: 1\nwhen: \"a\" in b\nc: 1", 2, "quoted as a whole"},
		{"a:\n\tb: 1", 2, "not tabs"},
		{"a: 1\nb: \"open\nc: 2\nd: 3", 2, "not valid YAML"},
		{"a: 1\nwhen: !order.paid", 2, `leading "!"`},
		{"é: 1\nwhén: ! order.paid", 2, `leading "!"`},
		{"a: {{ b }}", 1, "a key must be text"},
		{"a: 1\n---\nb: 2", 2, "second document"},
		{"a: &a [*a]", 1, "contains itself"},
		{"a: {<<: 1}", 1, "merges a map"},
		{laughs, -1, "aliases expand"},
		{strings.Repeat("[", 65) + strings.Repeat("]", 65), 1, "64 levels"},
		{strings.Repeat("[", 1<<20), 1, "64 levels"},
		{strings.Repeat("- ", 65) + "a", 1, "64 levels"},
		{strings.Repeat(" ", MaxBytes+1), 0, "8 MB"},
	} {
		_, err := Parse([]byte(c.source))
		faults, _ := errors.AsType[Errors](err)
		if len(faults) != 1 || c.line >= 0 && faults[0].Line != c.line || !strings.Contains(faults[0].Message, c.want) {
			t.Errorf("%q: got %v, want %q on line %d", excerpt(c.source), err, c.want, c.line)
		}
	}
}

type common struct {
	Name string `json:"name"`
}

type settings struct {
	common
	Port   *int16            `json:"port"`
	Ratio  float64           `json:"ratio,omitempty"`
	On     bool              `json:"on"`
	Counts []int             `json:"counts"`
	Nested map[string]common `json:"nested"`
	Raw    json.RawMessage   `json:"raw"`
	Any    any               `json:"any"`
	Node   *Node             `json:"node"`
	Hidden string            `json:"-"`
}

func decode(t *testing.T, source string) (settings, error) {
	t.Helper()
	n, err := Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	var s settings
	err = Decode(n, &s)
	return s, err
}

func TestDecode(t *testing.T) {
	got, err := decode(t, "{name: 007, port: 80, ratio: .5, on: true, counts: [1e3, 2.0], nested: {a: {name: true}, b: }, raw: {z: 1, a: 2}, any: 9007199254740993, node: x}")
	want := settings{
		common: common{"007"}, Port: new(int16(80)), Ratio: 0.5, On: true, Counts: []int{1000, 2},
		Nested: map[string]common{"a": {"true"}, "b": {}}, Raw: json.RawMessage(`{"z":1,"a":2}`),
		Any: json.Number("9007199254740993"), Node: &Node{Kind: String, Line: 1, Text: "x"},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(settings{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDecodeReportsEveryFault(t *testing.T) {
	_, err := decode(t, "naame: x\nport: 70000\non: yes\ncounts:\n  - 1.5\nnested:\n  a: {colour: red}\n  b: []\nratio: '1'")
	want := `line 1: naame: unknown key "naame": did you mean "name"?
line 2: port: must be a smaller number, not 70000
line 3: on: must be true or false, not the text "yes"
line 5: counts[0]: must be a whole number, not 1.5
line 7: nested.a.colour: unknown key "colour": the keys here are name
line 8: nested.b: must be a map of keys and values, not a list
line 9: ratio: must be a number, not the text "1"`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"id", "max_items", "get_order", "check_stock"}
	for name, want := range map[string]string{"maxItems": "max_items", "get_oder": "get_order", "stock": "check_stock", "x": "", "refund": ""} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a {x: [1, .5, 0x1f]}\nb: {<<: *a}", `{"a": [1e3, "\u00e9"]}`, "a\x00:\x00", "- |\n  x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Parse(data)
		if err != nil {
			return
		}
		again, err := Parse(n.JSON())
		if err != nil || !json.Valid(n.JSON()) || string(again.JSON()) != string(n.JSON()) {
			t.Fatalf("%s does not read back: %v", n.JSON(), err)
		}
	})
}
