package web

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"pgregory.net/rapid"
)

var ownTags = regexp.MustCompile(`</?(bdi|mark)( class="[a-z-]+")?( title="[A-Za-z ]+")?>`)

func TestTextReadsAsItDoesInATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"<b>", "&lt;", `\u202e`, "\u202e", "\xff", "\xe2\x80", "\r\n", "👩\u200d💻", "\u200d", "\U000e0041", `\`}))
		s := strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), "")
		bare := ownTags.ReplaceAllString(string(text(s)), "")
		if strings.ContainsAny(bare, `<>"`) || html.UnescapeString(bare) != view.Text(s) {
			t.Fatalf("%q is shown as %q", s, bare)
		}
	})
}

func TestWhichValuesAreKnownLater(t *testing.T) {
	vars := map[string]plan.Var{"limit": {Default: json.RawMessage("40")}}
	for written, want := range map[string]string{
		`"plain"`: "plain", `"$${literal}"`: "${literal}", `"${vars.limit + 2}"`: "42", `9007199254740993`: "9007199254740993",
		`"${order.price}"`: "", `{"a": ["x ${item}"]}`: "", `"${order.?price.orValue(1)}"`: "", `"${string(run.started_at)}"`: "", `"${\nrun.started_at}"`: "",
	} {
		got := arguments(plan.Step{Args: json.RawMessage(`{"a": ` + written + `}`)}, vars, nil)[0]
		if got.Later != (want == "") || want != "" && !strings.Contains(string(got.Value), ">"+want+"<") {
			t.Errorf("%s is shown as %+v, want %q", written, got, want)
		}
	}
}

func TestAFormChangesOnlyWhatWasTyped(t *testing.T) {
	tool := plan.Tool{Input: json.RawMessage(`{"properties": {"id": {"type": "string"}, "n": {"type": "number"}, "note": {"type": "string"}}}`)}
	const args = `{"big":9007199254740993,"blank":"","id":"007","lines":"\na\nb","n":"${a.n}","odd":"a\r\n\u202e","tags":["x"]}`
	for _, c := range []struct{ name, typed, old, new string }{
		{},
		{"id", "0042", `"007"`, `"0042"`},
		{"n", " 12.50 ", `"${a.n}"`, `12.50`},
		{"n", "${b.n}", `"${a.n}"`, `"${b.n}"`},
		{"lines", "c\r\nd", `"\na\nb"`, `"c\nd"`},
		{"tags", "", `,"tags":["x"]`, ``},
		{"note", "true", `"odd"`, `"note":"true","odd"`},
	} {
		step := plan.Step{Args: json.RawMessage(args)}
		fields, form := fieldsFor(step, tool), url.Values{}
		for _, f := range fields {
			if view.Lines(f.Text) != f.Text {
				t.Errorf("the input for %s hides something in %q", f.Name, f.Text)
			}
			// A browser sends every line end as CRLF.
			if form.Set(f.Key, strings.ReplaceAll(f.Text, "\n", "\r\n")); f.Name == c.name {
				form.Set(f.Key, c.typed)
			}
		}
		got, err := withArguments(step, fields, &http.Request{PostForm: form})
		if want := strings.Replace(args, c.old, c.new, 1); err != nil || string(got) != want {
			t.Errorf("%s typed as %q gives %s (%v), want %s", c.name, c.typed, got, err, want)
		}
	}
}

func TestAnyGraphIsDrawnInOrderAndWithoutOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, cyclic := rapid.IntRange(2, maxBoxes).Draw(t, "boxes"), rapid.Bool().Draw(t, "cyclic")
		boxes, waits := make([]box, n), make([][]int, n)
		for i := range boxes {
			boxes[i] = box{Name: string(rune(i)), Lines: make([]string, rapid.IntRange(1, 4).Draw(t, "lines"))}
			for _, j := range rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 0, 2, rapid.ID).Draw(t, "waits") {
				if j < i || cyclic {
					waits[i] = append(waits[i], j)
				}
			}
		}
		for _, d := range draw(boxes, waits) {
			placed := map[int]placedBox{}
			for _, a := range d.Boxes {
				for _, b := range placed {
					if a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height {
						t.Fatalf("%+v overlaps %+v", a, b)
					}
				}
				if placed[int(a.Name[0])] = a; a.X < 0 || a.Y < 0 || a.X+a.Width > d.Width || a.Y+a.Height > d.Height {
					t.Fatalf("%+v is outside %d by %d", a, d.Width, d.Height)
				}
			}
			if len(placed) != n {
				t.Fatalf("%d of %d boxes are drawn", len(placed), n)
			}
			across, down := true, true
			for i, before := range waits {
				for _, j := range before {
					across, down = across && placed[j].X+placed[j].Width < placed[i].X, down && placed[j].Y+placed[j].Height < placed[i].Y
				}
			}
			if !cyclic && !across && !down {
				t.Fatal("a box is not after one that it waits for")
			}
		}
	})
}
