package extract

import (
	"regexp"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\z)`)
	startsAsMap = regexp.MustCompile(`\A\s*[\w-]+:\s`)
)

// readMarkdown keeps the text as it was written, so that a quote can be found in the file.
func readMarkdown(source string) Contents {
	var contents Contents
	var d Document
	if match := frontMatter.FindStringSubmatch(source); match != nil {
		root, err := yamldoc.Parse([]byte(match[1]))
		if err == nil && root != nil && root.Kind == yamldoc.Map {
			fields := make(record, len(root.Keys))
			for i, key := range root.Keys {
				fields[i] = rawjson.Pair(key, root.Items[i].JSON())
			}
			d = Document{ID: fields.scalar("id"), Title: Line(fields.scalar("title"), maxTitle), Fields: rawjson.Object(fields...)}
			source = source[len(match[0]):]
		} else if err != nil && startsAsMap.MatchString(match[1]) {
			contents.fault("the front matter is not valid YAML, so it was read as text and gives no fields")
			d.Title = firstHeading(source[len(match[0]):])
		}
	}
	if d.Text = strings.TrimSpace(source); d.Title == "" {
		d.Title = firstHeading(source)
	}
	contents.Documents = []Document{d}
	return contents
}

// firstHeading returns a heading of the top level, or of any level if the text opens with it.
func firstHeading(markdown string) string {
	source := []byte(markdown[:min(len(markdown), 8<<10)])
	root := goldmark.DefaultParser().Parse(text.NewReader(source))
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		if heading, ok := n.(*ast.Heading); ok && (heading.Level == 1 || n == root.FirstChild()) {
			return Line(inlineText(heading, source), maxTitle)
		}
	}
	return ""
}

func inlineText(n ast.Node, source []byte) string {
	if leaf, ok := n.(*ast.Text); ok {
		if leaf.SoftLineBreak() {
			return string(leaf.Value(source)) + " "
		}
		return string(leaf.Value(source))
	}
	var out strings.Builder
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		out.WriteString(inlineText(child, source))
	}
	return out.String()
}
