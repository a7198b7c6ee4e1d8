package tool

import (
	"strings"
	"testing"
)

func TestResult(t *testing.T) {
	deepest := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	brackets := `["\"` + strings.Repeat("[", 100) + `"]`
	for reply, want := range map[string]string{
		"\uFEFF{\"a\":1}\r\n": `{"a":1}`, " \n": `{}`, "[INFO] up": `{"text":"[INFO] up"}`, "\"caf\xe9\"": "",
		deepest: deepest, brackets: brackets, "[" + deepest + "]": "",
	} {
		if got, err := Result([]byte(reply)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %s, %v", reply, got, err)
		}
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("x", 100)
	names := Names("s", []string{"a.b", "a_b", "a/b", "c.d", long + "1", long + "2"})
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] || len(name) > maxName || notInName.MatchString(name) {
			t.Errorf("%s is taken or not valid", name)
		}
		seen[name] = true
	}
	if names["a_b"] != "s_a_b" || names["c.d"] != "s_c_d" {
		t.Errorf("names are %v", names)
	}
}
