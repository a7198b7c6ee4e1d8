package report

import (
	_ "embed"
	html "html/template"
	"regexp"
	"strings"
	"text/template"
)

var (
	//go:embed report.md.tmpl
	markdownText string
	//go:embed report.html.tmpl
	htmlText string

	markdownPage = template.Must(template.New("").Funcs(template.FuncMap{"text": escape, "address": addressEscapes.Replace}).Parse(markdownText))
	htmlPage     = html.Must(html.New("").Parse(htmlText))
)

func (r Report) Markdown() (string, error) {
	var out strings.Builder
	err := markdownPage.Execute(&out, r)
	return out.String(), err
}

// HTML returns the report as one page that loads nothing and runs no script.
func (r Report) HTML() (string, error) {
	var out strings.Builder
	err := htmlPage.Execute(&out, r)
	return out.String(), err
}

var (
	inlineMarkup   = regexp.MustCompile("[\\\\`*_\\[\\]<>|~#]|&#?\\w+;")
	listMarker     = regexp.MustCompile(`^(\d*)([-+=.)])(\s|-|=|$)`)
	addressEscapes = strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20", `\`, "%5C")
)

// escape keeps text from being read as Markdown or HTML.
func escape(text string) string {
	text = inlineMarkup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
	return listMarker.ReplaceAllString(text, `$1\$2$3`)
}
