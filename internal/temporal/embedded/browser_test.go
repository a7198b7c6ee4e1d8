package embedded

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestWebShowsARunInABrowser(t *testing.T) {
	browser := need(t, "chromium")
	_, port := twoPorts(t)
	s := open(t, Options{DataDir: t.TempDir(), UIPort: port})
	s.complete(t, "shown")
	ctx, cancel := chromedp.NewExecAllocator(testContext(t), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1400, 900),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	check(t, chromedp.Do(ctx,
		chromedp.Navigate(s.WebLink()),
		chromedp.WaitVisible(chromedp.Search(`//a[contains(., "shown")]`)),
	))
}
