package httptool

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// FuzzLink reads any header, and then a valid one whose titles and addresses hold any text.
func FuzzLink(f *testing.F) {
	f.Add(`<https://example.com/?a=1,2;b>; rel="prev next"; results="true", <x>; REL=last`, "/items?page=2")
	f.Add(`", <wrong>; rel=next; a="\`, `;rel="next",<`)
	f.Fuzz(func(t *testing.T, text, address string) {
		if got := nextLink(text); got != "" && (!strings.Contains(text, got) || !strings.Contains(strings.ToLower(text), "next")) {
			t.Fatalf("it found %q", got)
		}
		address = strings.TrimSpace(strings.ReplaceAll(address, ">", "%3E"))
		title := `title="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		other := fmt.Sprintf("<%s/first>; rel=prev; %s", address, title)
		for header, want := range map[string]string{
			other: "",
			fmt.Sprintf(`%s, <%s>; %s; rel="next"`, other, address, title): address,
			fmt.Sprintf(`<%s> ; Rel = next ;%s,%s`, address, title, other): address,
		} {
			if got := nextLink(header); got != want {
				t.Fatalf("%s leads to %q, want %q", header, got, want)
			}
		}
	})
}

func FuzzContentRange(f *testing.F) {
	f.Add("items 0-24/319", uint(24), uint(319))
	f.Add("0-9/*", uint(9), uint(10))
	f.Add("*/0", uint(math.MaxInt), uint(1))
	f.Fuzz(func(t *testing.T, text string, last, total uint) {
		if endsEarly(text) && !strings.Contains(text, "/") {
			t.Fatal("a range with no total ends early")
		}
		last, total = min(last, math.MaxInt), min(total, math.MaxInt)
		for _, unit := range []string{"", "items ", "bytes "} {
			if header := fmt.Sprintf("%s0-%d/%d", unit, last, total); endsEarly(header) != (last+1 < total) {
				t.Fatalf("it misreads %s", header)
			}
		}
	})
}
