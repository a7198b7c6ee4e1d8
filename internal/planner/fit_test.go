package planner

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"pgregory.net/rapid"
)

func longText() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(0, 12, -1).Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 20, 400}).Draw(t, "times"))
	})
}

func jsonValue(depth int) *rapid.Generator[raw] {
	scalar := rapid.OneOf(
		rapid.Map(longText(), rawjson.Quote),
		rapid.SampledFrom([]raw{raw(`null`), raw(`1`), raw(`12345678901234567890123`), raw(`"\ud83d\ude00\ud83d\\\"<,:]"`)}),
	)
	if depth == 0 {
		return scalar
	}
	children := rapid.SliceOfN(jsonValue(depth-1), 0, 6)
	return rapid.OneOf(scalar,
		rapid.Map(children, func(items []raw) raw { return rawjson.Array(items...) }),
		rapid.Custom(func(t *rapid.T) raw {
			var list []rawjson.Member
			for _, value := range children.Draw(t, "values") {
				list = append(list, rawjson.Pair(rapid.StringN(0, 20, -1).Draw(t, "key"), value))
			}
			return rawjson.Object(list...)
		}))
}

func TestShorten(t *testing.T) {
	long := strings.Repeat("a", 500)
	for _, c := range []struct {
		name, value string
		room        int
		want        string
	}{
		{"fits", `{"a":[1,2]}`, 11, `{"a":[1,2]}`},
		{"a string says its length", `"` + long + `"`, 50, `"` + long[:27] + `…(500 bytes in all)"`},
		{"keys stay", `{"a":"` + long + `","b":7}`, 24, `{"a":"aaaaaaa…","b":7}`},
		{"an array counts the rest", `[` + strings.Repeat("10,", 99) + `10]`, 30, `[10,10,10,"…97 more items"]`},
		{"a number is never cut", `12345678901234567890`, 10, elided},
		{"a surrogate pair stays whole", `"\ud83d\ude00\ud83d\ude00"`, 24, `"\ud83d\ude00…"`},
		{"deep nesting", strings.Repeat("[", 5000) + strings.Repeat("]", 5000), 10, elided},
	} {
		if got := string(shorten(raw(c.value), c.room)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestShortenGivesValidJSONWithinItsRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := jsonValue(3).Draw(t, "value")
		room := rapid.IntRange(len(elided), 3000).Draw(t, "room")
		got := shorten(value, room)
		if len(got) > room || !json.Valid(got) || !utf8.Valid(got) {
			t.Fatalf("%d bytes for room %d: %s", len(got), room, got)
		}
		if len(value) > room && !strings.Contains(string(got), "…") {
			t.Fatalf("cut without a mark: %s", got)
		}
		if room > 1000 && len(rawjson.Members(got)) != len(rawjson.Members(value)) {
			t.Fatalf("keys were lost: %s", got)
		}
	})
}

func TestClipMiddleKeepsItsRoomAndWholeRunes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		room := rapid.IntRange(len("…"), 2000).Draw(t, "room")
		if got := clip.Middle(longText().Draw(t, "text"), room); len(got) > room || !utf8.ValidString(got) {
			t.Fatalf("%d bytes for room %d: %q", len(got), room, got)
		}
	})
}
