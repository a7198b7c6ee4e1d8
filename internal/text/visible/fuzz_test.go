package visible

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var (
	// hidden matches control and format characters, but for a single joiner after a character that is not Latin.
	hidden  = regexp.MustCompile(`[\p{Cc}\p{Zl}\p{Zp}\p{Co}]|[^\P{Cf}\x{200c}\x{200d}]|(^|[\x00-\x{5ff}\x{200c}\x{200d}])[\x{200c}\x{200d}]`)
	formula = regexp.MustCompile(`(^|[;\t\n\r])[\s\p{Z}"]*[-=+@]`)
)

func FuzzVisible(f *testing.F) {
	for _, seed := range []string{"pay\u202e\x1b[2J\r\n\xff", "❤\ufe0f\u200d🔥\u200d\u200d a\u200c\U000e0041", `{"a":["\u003c\u2028",1.50,"\ud800"]}`, " \"=1;\u00a0@a\r+b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, got := range []string{Text(text), JSON([]byte(text)), strings.NewReplacer("\n", " ", "\t", " ").Replace(Lines(text))} {
			if !utf8.ValidString(got) || hidden.MatchString(got) || Text(got) != got {
				t.Fatalf("%+q hides something", got)
			}
		}
		if got := Cell(text); formula.MatchString(got) {
			t.Fatalf("a spreadsheet would find a formula in %+q", got)
		}
		quoted, _ := json.Marshal(text)
		if got := Text(string(quoted)); !reflect.DeepEqual(valueOf([]byte(got)), valueOf(quoted)) {
			t.Fatalf("%s became %s", quoted, got)
		}
		if got := JSON([]byte(text)); json.Valid([]byte(text)) && !reflect.DeepEqual(valueOf([]byte(got)), valueOf([]byte(text))) {
			t.Fatalf("the value became %s", got)
		}
	})
}

func valueOf(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return value
}
