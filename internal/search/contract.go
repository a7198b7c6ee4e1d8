package search

import (
	_ "embed"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/planward/planward/internal/config"
)

//go:embed contracts.tmpl
var contractText string

var contracts = template.Must(template.New("").Parse(contractText))

// contractData is what a contract is written from.
type contractData struct {
	Source
	Description, Folder string
	Dialect, Tables     string
	Vectors, Private    bool
}

func (a contractData) write(name string) string {
	var text strings.Builder
	_ = contracts.ExecuteTemplate(&text, name, a) // the templates are fixed, and tests run each
	return strings.Join(strings.Fields(text.String()), " ")
}

func sentence(text string) string {
	if text = strings.TrimSpace(text); text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}

func documentSource(name string, d config.Documents, c *config.Config) Source {
	s := Source{Name: name, Origin: Documents, Search: name + "_search", Get: name + "_get"}
	s.Contract = contractData{Description: sentence(d.Description), Folder: filepath.Base(d.Path), Vectors: c.Embeddings != nil}.write("documents")
	return s
}

func webSource(c *config.Config) Source {
	a := contractData{Source: Source{Name: config.WebSource, Origin: Web, Get: config.WebSource + "_get"}, Private: c.Fetch != nil && c.Fetch.AllowPrivate}
	if c.Search != nil {
		a.Search, a.Description = config.WebSource+"_search", sentence(c.Search.Description)
	}
	a.Contract = a.write("web")
	return a.Source
}
