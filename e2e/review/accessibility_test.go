package review

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/testing/testbed"
)

// tabTo presses Tab until a control has the focus, and returns how often that was.
func (b *tab) tabTo(text string) (presses int) {
	b.t.Helper()
	for ; eval[string](b, `document.activeElement.textContent`) != text; presses++ {
		if b.do(chromedp.KeyEvent(kb.Tab)); presses > 40 {
			b.t.Fatalf("the Tab key does not reach %q", text)
		}
	}
	return presses
}

// wantDecisionInView checks that the Approve button is on the screen and uncovered, at the top of the page and at its end.
func (b *tab) wantDecisionInView(name string) {
	b.t.Helper()
	if !eval[bool](b, `(button => !button || [document.body.scrollHeight, 0].every(y => {
		scrollTo(0, y);
		const r = button.getBoundingClientRect();
		return r.bottom <= innerHeight && document.elementFromPoint(r.x + r.width/2, r.y + r.height/2) === button;
	}))(document.querySelector("#approve button"))`) {
		b.t.Errorf("%s: the decision is out of view at %v", name, eval[[]int](b, `[innerWidth, innerHeight]`))
	}
}

// axe fails the test for each serious finding of axe-core. .ci/run installs it, and elsewhere it may be absent.
func (b *tab) axe(name string) {
	b.t.Helper()
	source, err := os.ReadFile(filepath.Join("node_modules", "axe-core", "axe.min.js"))
	if err != nil && os.Getenv("CI") != "true" {
		b.t.Log("not checked with axe-core: run `npm install --no-save --prefix e2e/review axe-core`")
		return
	}
	must(b.t, err)
	if !eval[bool](b, `"axe" in window`) {
		eval[bool](b, string(source)+`; true`)
	}
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	findings, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](`axe.run({resultTypes: ["violations"], preload: false}).then(r => r.violations
		.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary))`, chromedp.EvalAwaitPromise))
	if must(b.t, err); len(findings) > 0 {
		b.t.Errorf("axe-core finds on %s:\n%s", name, strings.Join(findings, "\n"))
	}
}
