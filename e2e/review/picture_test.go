package review

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
)

// TestTheBulkRefundAtItsGate, with -update, also takes the README's picture.
func TestTheBulkRefundAtItsGate(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	tools, _, page := serveShop(t)
	b.open(page + "/new?token=" + token)
	b.fill("What should be done?", shop.RefundsGoal)
	b.press("Start the run")
	b.see("What approving will do", "replies come from a script")
	b.do(chromedp.Reload())
	wantText(t, b.textOf("#summary"), "issue_refund", "email_customer", "in all, from", "cannot be undone")
	b.look("bulk")
	if effects := tools.Effects(); len(effects) > 0 {
		t.Errorf("before the approval, the shop saw %v", effects)
	}
	if *update {
		b.illustrate()
	}
}

// illustrate saves the page as the README's picture, in its 256 commonest colours.
func (b *tab) illustrate() {
	b.until(`!document.querySelector("[aria-disabled]")`)
	b.do(chromedp.EmulateViewport(1240, 1000, chromedp.EmulateScale(1.5)))
	shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(b.t, err)
	whole, err := png.Decode(bytes.NewReader(shot))
	must(b.t, err)
	uses := map[color.Color]int{}
	for y := range whole.Bounds().Dy() {
		for x := range whole.Bounds().Dx() {
			uses[whole.At(x, y)]++
		}
	}
	colors := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] })
	small := image.NewPaletted(whole.Bounds(), colors[:min(len(colors), 256)])
	draw.Draw(small, whole.Bounds(), whole, image.Point{}, draw.Src)
	var out bytes.Buffer
	must(b.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, small))
	must(b.t, os.WriteFile(filepath.Join(testbed.Root(b.t), "docs", "images", "review.png"), out.Bytes(), 0o644))
}
