package research

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/text/rawjson"
)

//go:embed templates
var templateFiles embed.FS

var dataTag = regexp.MustCompile(`(?i)<(\s*/?\s*data)`)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	// data keeps untrusted text from closing the tag around it.
	"data": func(text string) string { return dataTag.ReplaceAllString(text, "&lt;$1") },
	"next": func(i int) int { return i + 1 },
}).ParseFS(templateFiles, "templates/*.tmpl"))

// render fills a template, which sees the researcher as .R and the rest as .It.
func (r *researcher) render(name string, it any) string {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name+".tmpl", struct {
		R  *researcher
		It any
	}{r, it}); err != nil {
		panic(fmt.Sprintf("fill the embedded template %s: %v", name, err))
	}
	return strings.TrimSpace(out.String())
}

// ask returns a model call. Its reply has the room that the model's config gives,
// since a model that reasons needs far more than its answer takes.
func (r *researcher) ask(task, template, title string, it any, reply schema) preset.Call {
	return preset.Call{Task: task, Title: title, Prompt: r.render(template, it), Schema: json.RawMessage(reply)}
}

// A schema is JSON Schema text. It is built by hand because a model writes the
// fields in the order given, and the order matters: a quote before its claim.
type schema string

type field struct {
	name string
	is   schema
}

const (
	boolean schema = `{"type":"boolean"}`
	integer schema = `{"type":"integer"}`
)

func object(fields ...field) schema {
	names, properties := []string{}, []string{}
	for _, f := range fields {
		names, properties = append(names, f.name), append(properties, fmt.Sprintf("%s:%s", rawjson.MustEncode(f.name), f.is))
	}
	return schema(fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s,"additionalProperties":false}`, strings.Join(properties, ","), rawjson.MustEncode(names)))
}

func oneOf(values ...string) schema {
	return schema(fmt.Sprintf(`{"type":"string","enum":%s}`, rawjson.MustEncode(values)))
}

// text and list leave their bounds to code unless max_chars is set: a reply that
// breaks its schema costs another call, and strict modes refuse maxLength. With
// it, a string gets that share of max_chars.
func (o Options) text(share float64) schema {
	if o.MaxChars == 0 {
		return `{"type":"string"}`
	}
	return schema(fmt.Sprintf(`{"type":"string","maxLength":%d}`, int(share*float64(o.MaxChars))))
}

func (o Options) list(of schema, least, most int) schema {
	if o.MaxChars == 0 {
		return `{"type":"array","items":` + of + `}`
	}
	return schema(fmt.Sprintf(`{"type":"array","items":%s,"minItems":%d,"maxItems":%d}`, of, least, most))
}

// read decodes a reply. It returns why it could not, or "".
func read(reply preset.Reply, into any) string {
	if reply.Error != "" {
		return reply.Error
	}
	if err := json.Unmarshal(reply.Result, into); err != nil {
		return "the reply has the wrong shape: " + err.Error()
	}
	return ""
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
