package planner

import (
	"embed"
	"strings"
	"text/template"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "templates/*.tmpl"))

// render panics on a fault, which can only be in the embedded templates themselves.
func render(name string, data any) string {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
