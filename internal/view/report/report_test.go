package report

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/planward/planward/internal/testing/testbed"
)

// filled returns a report with one text in every field.
func filled(text, place string) Report {
	finding := Finding{Claim: text, Quote: text, Confidence: text, Source: Source{Name: text, Title: text, Place: place}}
	return Report{
		Title: text, Question: text + "?", Findings: []Finding{finding, finding}, Gaps: []string{text},
		Sections: []Section{{Heading: text, Note: text, Conflicts: [][2]int{{1, 2}}, Sentences: []Sentence{{Text: text, Cites: []int{1, 2}, Mark: text}}}},
		Coverage: []Coverage{{Heading: text, Status: text}}, Unread: []Unread{{text, text}},
	}
}

// pages returns a report's HTML, and its Markdown as a lenient renderer shows it.
func pages(t *testing.T, r Report) [2]string {
	t.Helper()
	page, err := r.HTML()
	if err != nil {
		t.Fatal(err)
	}
	markdown, err := r.Markdown()
	var shown strings.Builder
	if err == nil {
		err = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(goldhtml.WithUnsafe())).Convert([]byte(markdown), &shown)
	}
	if err != nil {
		t.Fatal(err)
	}
	return [2]string{page, shown.String()}
}

func TestTextStaysText(t *testing.T) {
	tags := func(page string) string {
		return strings.Join(regexp.MustCompile(`<[^>]*>`).FindAllString(page, -1), "")
	}
	plain := pages(t, filled("plain", "plain"))
	for _, text := range []string{
		`<script>alert(1)</script>`, `"><img src=x>`, "![x](https://example.com/x.png)", "[1]: https://example.com", "# big", "a | b",
		"*a* _b_ `c` ~~d~~", "- item", "1. item", "---", "> quoted", "&lt; &#60;", `back\`, "javascript:alert(1)",
	} {
		for i, page := range pages(t, filled(text, text)) {
			if tags(page) != tags(plain[i]) || strings.Count(html.UnescapeString(page), text) < strings.Count(plain[i], "plain") {
				t.Errorf("%q changes the page:\n%s", text, page)
			}
		}
	}
}

func TestOnlyWebAddressesAreLinks(t *testing.T) {
	for place, linked := range map[string]bool{
		"https://example.com/a?b=<c> d": true, "http://example.com": true,
		"javascript://example.com/%0Aalert(1)": false, "file:///notes.md": false, "//example.com": false, "notes/a.md": false,
	} {
		for _, page := range pages(t, filled("plain", place)) {
			if regexp.MustCompile(`href="[^#]`).MatchString(page) != linked {
				t.Errorf("%q: want linked to be %v:\n%s", place, linked, page)
			}
		}
	}
}

func TestACitationShowsItsQuoteInABrowser(t *testing.T) {
	browser, page := testbed.Need(t, "chromium"), pages(t, filled("The bridge is long.", ""))[0]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(page)) }))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(testbed.Patience), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	link, quote := chromedp.Search(`(//span[@class="cite"]/a)[1]`), chromedp.Search(`(//span[@class="card"])[1]/q[.="The bridge is long."]`)
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL), chromedp.WaitNotVisible(quote), chromedp.Focus(link), chromedp.WaitVisible(quote)); err != nil {
		t.Fatal(err)
	}
}
