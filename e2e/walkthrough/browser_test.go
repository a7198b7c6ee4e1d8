package walkthrough

import (
	"context"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/planward/planward/internal/testing/testbed"
)

var (
	update = flag.Bool("update", false, "write docs/images/temporal-web.png")
	shots  = flag.String("shots", "", "a `folder` for a screenshot of each page that the tests read")
)

// A browser shows one run in Temporal Web.
type browser struct {
	t   *testing.T
	ctx context.Context
	run string
}

func (term *terminal) browse(id string) *browser {
	t := term.t
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Need(t, "chromium")), chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Env("TZ=UTC"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1440, 1000)))
	must(t, chromedp.Do(ctx, chromedp.Navigate(term.webLink)))
	return &browser{t, ctx, term.web + "/namespaces/default/workflows/" + url.PathEscape(id) + "/" + term.runID(id)}
}

// documents is JavaScript for the page and its frames, in which Web renders Markdown.
const documents = `[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)].filter(d => d?.body)`

func evaluate[T any](b *browser, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script))
}

// read opens a tab of the run, waits until it shows all the wanted texts, and
// returns its whole text.
func (b *browser) read(tab string, wants ...string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, chromedp.Navigate(b.run+"/"+tab)))
	for {
		// This fails while the page is still being replaced.
		text, err := evaluate[string](b, documents+`.map(d => d.body.innerText + [...d.querySelectorAll("svg text")].map(e => "\n" + e.textContent).join("")).join("\n")`)
		var missing []string
		for _, want := range wants {
			if !strings.Contains(text, want) {
				missing = append(missing, want)
			}
		}
		if len(missing) > 0 && ctx.Err() == nil {
			time.Sleep(300 * time.Millisecond)
			continue
		}
		if *shots != "" {
			b.save(filepath.Join(*shots, b.t.Name()+"-"+tab+".png"), chromedp.FullScreenshot(100))
		}
		if len(missing) > 0 {
			b.t.Errorf("the tab %s does not show %q (error: %v):\n%s", tab, missing, err, text)
		}
		return text
	}
}

func (b *browser) save(file string, shoot chromedp.Action[[]byte]) {
	b.t.Helper()
	image, err := chromedp.Run(b.ctx, shoot)
	must(b.t, err)
	must(b.t, os.WriteFile(file, image, 0o644))
}
