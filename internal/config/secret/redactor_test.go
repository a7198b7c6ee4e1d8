package secret

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	r := NewRedactor([]string{`p"ss/w rd<1`, "Bearer tok-12345", "Basic b3BzOmh1bnRlcjIwMDA=", "tok-12345-longer", "tiny"})
	for _, leak := range []string{
		`p"ss/w rd<1`, `p\"ss/w rd<1`, `p\"ss\/w rd\u003c1`, "p%22ss%2Fw+rd%3C1", "p%22ss%2Fw%20rd%3C1",
		"Bearer tok-12345", "tok-12345", "tok-12345-longer", "b3BzOmh1bnRlcjIwMDA=", "hunter2000",
	} {
		if got := r.Text("a tiny " + leak + "."); got != "a tiny [redacted]." {
			t.Errorf("%s gives %s", leak, got)
		}
	}
}

func TestJSON(t *testing.T) {
	r := NewRedactor([]string{"hunter2", "123456", `","b":"`})
	for value, want := range map[string]string{
		`{"hunter2": "x \u0068unter2", "n": 9007199254740993}`: `{"[redacted]": "x [redacted]", "n": 9007199254740993}`,
		`[123456,91234567]`: `["[redacted]",91234567]`,
		`{"a":"","b":""}`:   `{"a":"","b":""}`,
	} {
		if got := r.JSON(json.RawMessage(value)); string(got) != want {
			t.Errorf("%s gives %s, want %s", value, got, want)
		}
	}
}

func TestNilChangesNothing(t *testing.T) {
	r := NewRedactor([]string{"", "tiny"})
	if r != nil || r.Text("tiny") != "tiny" || string(r.JSON(json.RawMessage(`"tiny"`))) != `"tiny"` {
		t.Error("a redactor with no secrets changed something")
	}
}

func TestJSONStaysValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := "S" + rapid.StringN(MinLength, 20, -1).Draw(t, "secret") + "S"
		value, _ := json.Marshal([]string{rapid.String().Draw(t, "before") + secret + rapid.String().Draw(t, "after")})
		var got []string
		if err := json.Unmarshal(NewRedactor([]string{secret}).JSON(value), &got); err != nil || strings.Contains(got[0], secret) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
