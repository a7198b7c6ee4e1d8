package openapitool

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
)

// An argument is a parameter or a form's field, which the config may turn out to supply.
type argument struct {
	Arg, In, Name string
	// Credential marks one that says who is calling, and so has no use beside an Authorization header.
	Credential bool
	about      string
}

var (
	tokenName  = regexp.MustCompile(`(?i)^((access|auth|oauth|api)[_-]?)?token$`)
	tokenAbout = regexp.MustCompile(`(?i)^(your |an? |the )?(auth(entication|orization)?|oauth2?|access|api|bearer) token\b`)
)

// keyNames returns the names of the API keys among the spec's security schemes.
func (r *reader) keyNames() (names []string) {
	schemes := r.root.get("components").get("securitySchemes")
	if r.swagger {
		schemes = r.root.get("securityDefinitions")
	}
	for _, key := range schemes.keys() {
		if scheme := r.resolve(schemes.get(key)); scheme.text("type") == "apiKey" {
			names = append(names, scheme.text("name"))
		}
	}
	return names
}

// markCredentials finds the parameters that repeat a security scheme, as the token of Slack's operations does. A
// token may also be plain data, so one counts only if it is described as a credential or, with no description, if most operations take it.
func markCredentials(operations []operation, keyNames []string) {
	takers := map[string]int{}
	for _, op := range operations {
		for _, a := range op.Arguments {
			takers[a.Name]++
		}
	}
	for _, op := range operations {
		for i, a := range op.Arguments {
			usual := a.about == "" && 2*takers[a.Name] > len(operations)
			op.Arguments[i].Credential = slices.Contains(keyNames, a.Name) || tokenName.MatchString(a.Name) && (usual || tokenAbout.MatchString(a.about))
		}
	}
}

// supplied returns the arguments that the config or the engine sets, so that no plan does.
func supplied(arguments []argument, e httptool.Endpoint) (names []string) {
	req := http.Request{Header: http.Header{}}
	for name, value := range e.Headers {
		req.Header.Set(name, value)
	}
	_, rawQuery, _ := strings.Cut(e.URL, "?")
	query, _ := url.ParseQuery(rawQuery)
	for _, a := range arguments {
		_, inHeader := req.Header[http.CanonicalHeaderKey(a.Name)]
		given := map[string]bool{
			"header": inHeader || strings.EqualFold(a.Name, e.IdempotencyHeader),
			"query":  query.Has(a.Name),
			"cookie": len(req.CookiesNamed(a.Name)) > 0,
		}
		if given[a.In] || a.Credential && (given["header"] || given["query"] || req.Header.Get("Authorization") != "") {
			names = append(names, a.Arg)
		}
	}
	return names
}
