package rawjson

import (
	"encoding/json"
	"testing"
)

func TestValuesKeepTheirOrderAndSpelling(t *testing.T) {
	for _, text := range []string{`{}`, `{"z":1.10,"a":[1, {"b":"]\""}],"z":null,"<\"":9007199254740993,"":"\u003c"}`} {
		if members := Members(json.RawMessage(" " + text)); members == nil || string(Object(members...)) != text {
			t.Errorf("%s became %s", text, Object(members...))
		}
	}
	for _, text := range []string{`[]`, `[[],{},null,true,false,-1e400,"\\",""]`} {
		if got := Array(Elements(json.RawMessage(text))...); string(got) != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestOtherValuesHaveNoParts(t *testing.T) {
	for _, text := range []string{``, `null`, `7`, `"[{"`} {
		if v := json.RawMessage(text); Members(v) != nil || Elements(v) != nil {
			t.Errorf("%s has parts", text)
		}
	}
}

func TestDepth(t *testing.T) {
	for text, want := range map[string]int{
		``: 0, `7`: 0, `"[[["`: 0, `plain [[[ text`: 0, ` []`: 1, `{"a": [1, {"b": 2}], "c": []}`: 3,
		`["\"[[", "]"]`: 1, `[[[`: 3, `[1] and then [[[`: 1,
	} {
		if got := Depth([]byte(text)); got != want {
			t.Errorf("Depth(%s) = %d, want %d", text, got, want)
		}
	}
}
