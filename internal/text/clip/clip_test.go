package clip

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTo(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{"kettle", 6, "kettle"},
		{"kettles", 6, "ket…"},
		{"ééééé", 6, "é…"},
		{"kettle", 1, "…"},
	} {
		if got := To(c.text, c.limit); got != c.want {
			t.Errorf("To(%q, %d) = %q, want %q", c.text, c.limit, got, c.want)
		}
	}
}

func TestMiddleKeepsBothEndsWithinTheLimit(t *testing.T) {
	text := "start" + strings.Repeat("é", 200) + "end"
	for limit := 70; limit < 80; limit++ {
		got := Middle(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") || !strings.Contains(got, "bytes left out") {
			t.Errorf("in %d bytes: %q", limit, got)
		}
	}
}
