package planner

import (
	"embed"
	"strings"
	"text/template"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "templates/*.tmpl"))

func render(name string, data any) (string, error) {
	var out strings.Builder
	err := templates.ExecuteTemplate(&out, name, data)
	return strings.TrimSuffix(out.String(), "\n"), err
}
