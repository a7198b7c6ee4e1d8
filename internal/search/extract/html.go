package extract

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"golang.org/x/net/html"
)

// maxElements bounds the work of finding a page's main text. A larger page is read whole.
const maxElements = 50_000

// article returns the main text of a web page, or all its text if no part stands out.
func article(page []byte, contentType string, address *url.URL) (Document, error) {
	text, err := pageText(page, contentType)
	if err != nil {
		return Document{}, err
	}
	root, err := parseHTML(text)
	if err != nil {
		return Document{}, err
	}
	parser := readability.NewParser()
	parser.MaxElemsToParse = maxElements
	if found, err := parser.ParseAndMutate(root, address); err == nil && found.Node != nil {
		if main := strings.TrimSpace(render.InnerText(found.Node)); main != "" {
			return Document{Title: Line(found.Title(), maxTitle), Text: main}, nil
		}
	}
	return wholePage(text)
}

// wholePage leaves out only what the markup itself calls navigation. It suits
// the user's own files, where a paragraph that is lost could never be found.
func wholePage(text string) (Document, error) {
	root, err := parseHTML(text)
	if err != nil {
		return Document{}, err
	}
	var title, heading string
	for n := range root.Descendants() {
		switch {
		case n.Type != html.ElementNode || n.Namespace != "":
		case n.Data == "title" && title == "" && n.FirstChild != nil:
			title = Line(n.FirstChild.Data, maxTitle)
		case n.Data == "h1" && heading == "":
			heading = Line(render.InnerText(n), maxTitle)
		}
	}
	removeNavigation(root)
	return Document{Title: cmp.Or(title, heading), Text: strings.TrimSpace(render.InnerText(root))}, nil
}

func parseHTML(text string) (*html.Node, error) {
	root, err := html.Parse(strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("the HTML cannot be parsed: %w", err)
	}
	return root, nil
}

func removeNavigation(parent *html.Node) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if n.Type == html.ElementNode && (slices.Contains([]string{"nav", "noscript", "template"}, n.Data) || attribute(n, "role") == "navigation") {
			parent.RemoveChild(n)
		} else {
			removeNavigation(n)
		}
	}
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
