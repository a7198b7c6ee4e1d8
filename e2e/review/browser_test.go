package review

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

var (
	update   = flag.Bool("update", false, "write docs/images/review.png")
	patience = flag.Duration("patience", testbed.Patience, "how `long` to wait for a page to show something")
	shots    = flag.String("shots", "", "a `folder` for screenshots of the pages that the tests read")
)

// chromium is the one browser of all the tests.
var chromium struct {
	sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	// More windows than this starve the one server of a small machine. The command line still has the last word.
	_ = flag.Set("test.parallel", "3")
	rig.Main(m)
	if chromium.stop != nil {
		chromium.stop()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tab is a window of the browser. Its test fails if a script throws in it, or a policy is broken.
type tab struct {
	t   *testing.T
	ctx context.Context
	// noScripts is true if the page's timers do not run, which axe-core needs.
	noScripts bool
}

func newTab(t *testing.T) *tab {
	program := testbed.Need(t, "chromium")
	chromium.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program), chromedp.WSURLReadTimeout(testbed.Patience), chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("force-prefers-reduced-motion", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("allow-insecure-localhost", true), chromedp.Env("TZ=UTC"))
		if os.Geteuid() == 0 {
			options = append(options, chromedp.NoSandbox)
		}
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, cancel := chromedp.NewContext(allocator)
		chromium.ctx, chromium.stop, chromium.err = ctx, func() { cancel(); release() }, chromedp.Do(ctx)
	})
	must(t, chromium.err)
	var mu sync.Mutex
	var faults []string
	ctx, cancel := chromedp.NewContext(chromium.ctx, chromedp.WithNewWindow(true), chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if strings.Contains(event.Entry.Text, "Content Security Policy") {
				faults = append(faults, event.Entry.Text)
			}
		}
	}))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 {
			t.Errorf("the browser reported: %q", faults)
		}
	})
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 900)))
	return &tab{t: t, ctx: ctx}
}

func (b *tab) turnScriptsOff() {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	must(b.t, err)
	b.noScripts = true
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
}

func try[T any](b *tab, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script))
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := try[T](b, script)
	must(b.t, err)
	return value
}

// until waits for a script to give true. It fails while a page is being replaced, and is then tried again.
func (b *tab) until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(*patience); ; time.Sleep(50 * time.Millisecond) {
		holds, err := try[bool](b, `document.readyState === "complete" && Boolean(`+script+`)`)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never held (error: %v) on:\n%s", script, err, b.text())
		}
	}
}

func (b *tab) text() string { return eval[string](b, `document.body.innerText`) }

func (b *tab) textOf(selector string) string {
	b.t.Helper()
	return eval[string](b, `document.querySelector(`+quote(selector)+`).innerText`)
}

// see waits until the page shows all the texts.
func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(`document.body.innerText.includes(` + quote(text) + `)`)
	}
}

// control is a script for the button, link or summary whose text begins so.
func control(text string) string {
	return `[...document.querySelectorAll("button, a, summary")].find(e => e.checkVisibility() && e.textContent.trim().startsWith(` + quote(text) + `))`
}

// press clicks a control with the mouse, once it is there and on.
func (b *tab) press(text string) {
	b.t.Helper()
	b.until(control(text) + ` && !` + control(text) + `.ariaDisabled`)
	b.click(text)
}

func (b *tab) click(text string) {
	b.t.Helper()
	at := eval[[2]float64](b, `(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return [r.x + r.width/2, r.y + r.height/2] })(`+control(text)+`)`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// checkbox is a script for the checkbox with a label.
func checkbox(label string) string {
	return `[...document.querySelectorAll("[type=checkbox]")].find(e => e.labels[0].textContent.trim() === ` + quote(label) + `)`
}

// tick checks a box from the keyboard, and leaves the focus on it.
func (b *tab) tick(label string) {
	b.t.Helper()
	b.until(checkbox(label))
	eval[bool](b, checkbox(label)+`.focus(), true`)
	b.do(chromedp.KeyEvent(" "))
	b.until(checkbox(label) + `.checked`)
}

// fill types over what the input with a label holds.
func (b *tab) fill(label, text string) {
	b.t.Helper()
	input := `[...document.querySelectorAll("textarea, input")].find(e => (e.ariaLabel ?? e.labels?.[0]?.textContent) === ` + quote(label) + `)`
	b.until(input)
	eval[bool](b, `(e => { e.focus(); e.select(); return true })(`+input+`)`)
	b.do(chromedp.KeyEvent(text))
}

func (b *tab) scheme(name string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}})
	must(b.t, err)
}

// unfold opens the plan, if it is folded away.
func (b *tab) unfold() {
	b.t.Helper()
	b.until(`document.querySelector(".mechanics")`)
	if !eval[bool](b, `document.querySelector(".mechanics").open`) {
		b.press("The plan, its graph")
	}
}

// look checks a page on a phone in the dark and on a small laptop, and with -shots saves it on both.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width, height int64
		scheme        string
	}{{375, 667, "dark"}, {1366, 625, "light"}} {
		width := screen.width
		b.do(chromedp.EmulateViewport(width, screen.height))
		b.scheme(screen.scheme)
		b.wantDecisionInView(name)
		if !b.noScripts {
			b.axe(name)
		}
		if over := eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			b.t.Errorf("%s is %d pixels too wide for %d", name, over, width)
		}
		if *shots != "" {
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*shots, name+"-"+strconv.FormatInt(width, 10)+".png"), image, 0o644))
		}
	}
}
