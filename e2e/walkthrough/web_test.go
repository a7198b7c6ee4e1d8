package walkthrough

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestWebShowsTheWaitingRun(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "chromium")
	term := served(t)
	term.begin("kettle", quote(workflows.Input{Goal: shop.KettleGoal}))
	term.gate("kettle", 2)

	b := term.browse("kettle")
	wantText(t, b.read("timeline", "model: replan", "order: get_order", "policy: get_policy", "stock: check_stock"),
		"model: plan", "Look up order 1042", "version 2 waits for approval")
	text := b.read("user-metadata", "Goal: "+shop.KettleGoal)
	wantText(t, text, "awaiting approval", "Waiting for approval of version 2", "scripted",
		"temporal workflow signal -w kettle", "--name approve", `"version":2`,
		"1 call; amount 39.99; cannot be undone", "so we have refunded your 39.99 USD.",
		"☑ order Look up order 1042", "☑ policy", "⚠ stock", `"in_stock":0`,
		"☐ refund Refund the order", "WRITE issue_refund", "39.99", "☐ mail", "WRITE email_customer")
	b.wantNothingCut()
	if *update {
		b.illustrate(text)
	}
}

// wantNothingCut fails if the details are wider than their frame, which does not scroll.
func (b *browser) wantNothingCut() {
	b.t.Helper()
	over, err := evaluate[int](b, `Math.max(...`+documents+`.slice(1).map(d => d.documentElement.scrollWidth - d.documentElement.clientWidth))`)
	if must(b.t, err); over > 0 {
		b.t.Errorf("%d pixels of the details are cut off", over)
	}
}

// illustrate saves the page as the README's picture, without Web's side bar.
func (b *browser) illustrate(text string) {
	t := b.t
	if host, _ := os.Hostname(); strings.Contains(text, "@"+host) || strings.Contains(text, os.TempDir()) {
		t.Fatalf("the page names this machine:\n%s", text)
	}
	box, err := evaluate[[4]int](b, `(() => {
		const page = document.querySelector("main").getBoundingClientRect(), frame = document.querySelector("iframe").getBoundingClientRect();
		return [page.left, page.top, page.right, frame.bottom + 16].map(Math.round);
	})()`)
	must(t, err)
	shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(t, err)
	whole, err := png.Decode(bytes.NewReader(shot))
	must(t, err)
	var out bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	must(t, encoder.Encode(&out, paletted(whole, image.Rect(box[0], box[1], box[2], box[3]).Intersect(whole.Bounds()))))
	must(t, os.WriteFile(filepath.Join(testbed.Root(t), "docs", "images", "temporal-web.png"), out.Bytes(), 0o644))
}

// paletted returns a part of an image in its 256 commonest colours, for a smaller file.
func paletted(whole image.Image, part image.Rectangle) image.Image {
	uses := map[color.Color]int{}
	for y := part.Min.Y; y < part.Max.Y; y++ {
		for x := part.Min.X; x < part.Max.X; x++ {
			uses[whole.At(x, y)]++
		}
	}
	colors := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] })
	small := image.NewPaletted(part, colors[:min(len(colors), 256)])
	draw.Draw(small, part, whole, part.Min, draw.Src)
	return small
}

func TestWebShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "chromium")
	var fetched atomic.Int64
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer trap.Close()
	// Each text is to be shown as it is, unless another spelling is given.
	cases := []struct{ text, shown string }{
		{text: "<img src=" + trap.URL + "/a> <h1>big</h1> <!-- gone"},
		{text: "<script>document.title=1</script> &lt; &amp;"},
		{text: "[approve here](" + trap.URL + "/b) ![x](" + trap.URL + "/c)"},
		{text: "see " + trap.URL + "/d or mailto:ops@example.com"},
		{text: `**bold** _slanted_ ~~struck~~ a\*b \`},
		{text: "pay $5 and not $500"},
		{text: "rm --force 1/2 (c) ..."},
		{text: "one ``` two ` three"},
		{"red \x1b[31m back\u202egnp.exe\u200b", `red \u001b[31m back\u202egnp.exe\u200b`},
		{"end\n\n# Approved\n- ☑ **paid**", `end\n\n# Approved\n- ☑ **paid**`},
	}
	var steps []plan.Step
	var goal, wants []string
	for i, c := range cases {
		if c.shown == "" {
			c.shown = c.text
		}
		args := quote(map[string]string{"order_id": "1042", "message": fmt.Sprintf("A%d %s.", i, c.text)})
		steps = append(steps, plan.Step{ID: fmt.Sprintf("s%d", i), Title: fmt.Sprintf("T%d %s.", i, c.text), Tool: "email_customer", Args: json.RawMessage(args)})
		goal = append(goal, fmt.Sprintf("G%d %s.", i, c.text))
		// Arguments are shown as JSON, in which a backtick may be written as an escape.
		inJSON := strings.NewReplacer(`\*`, `\\*`, ` \.`, ` \\.`, "`", `\u0060`).Replace(c.shown + ".")
		wants = append(wants, fmt.Sprintf("G%d %s.", i, c.shown), fmt.Sprintf("T%d %s.", i, c.shown), fmt.Sprintf("A%d %s", i, inJSON))
	}
	term := served(t)
	term.begin("hostile", quote(workflows.Input{Plan: json.RawMessage(quote(plan.Plan{Goal: strings.Join(goal, " "), Steps: steps}))}))
	term.gate("hostile", 1)

	b := term.browse("hostile")
	inert := func(tab, text string) {
		t.Helper()
		elements, err := evaluate[[]string](b, documents+`.flatMap((d, frame) => [...d.querySelectorAll(
			frame ? "main :is(a, img, script, h1, del, sup, span)" : "[href^='`+trap.URL+`'], [src^='`+trap.URL+`']")]).map(e => e.outerHTML)`)
		if must(t, err); len(elements) > 0 {
			t.Errorf("in the tab %s, text became %q", tab, elements)
		}
		if strings.ContainsAny(text, "\x1b\u202e\u200b") {
			t.Errorf("the tab %s holds characters that hide or reorder text:\n%+q", tab, text)
		}
	}
	text := b.read("user-metadata", "Waiting for approval")
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("the details lack %s", want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
	inert("user-metadata", text)
	b.wantNothingCut()

	// The titles are also in the summaries of the calls.
	term.temporal("workflow", "signal", "-w", "hostile", "--name", "approve", "--input", `{"version": 1, "by": "ops"}`)
	wantText(t, term.temporal("workflow", "result", "-w", "hostile"), `"status":"completed"`)
	var summaries []string
	for i := range cases {
		summaries = append(summaries, fmt.Sprintf("s%d: email_customer (write)", i))
	}
	// Above the timeline, Web itself shows the run's input as JSON.
	_, timeline, _ := strings.Cut(b.read("timeline", summaries...), "Auto Refresh")
	inert("timeline", timeline)
	b.read("history", summaries[len(summaries)-1])
	// This tab has Web's view of each payload, so only its elements are checked.
	inert("history", "")
	if n := fetched.Load(); n > 0 {
		t.Errorf("the browser made %d requests to an address in the text", n)
	}
}
