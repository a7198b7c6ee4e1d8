package openapitool

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

// bind gives an operation the config's address and headers, and takes out the arguments that those supply.
func (o Options) bind(op operation, location *url.URL) (Operation, error) {
	base := o.BaseURL
	if base == "" {
		server, err := location.Parse(op.Server)
		if err != nil || httptool.CheckURL(server.String()) != nil {
			return Operation{}, errors.New("the spec does not say where the API is: add base_url")
		}
		base = server.String()
	}
	endpoint := op.Endpoint
	endpoint.URL, endpoint.Headers = join(base, endpoint.URL), o.Headers
	endpoint.IdempotencyHeader = cmp.Or(o.IdempotencyHeaders[op.Name], o.IdempotencyHeaders[""])
	spec := plan.Tool{
		Name: op.Name, Description: o.Redactor.Text(op.Description), Effect: plan.Write,
		Input: o.Redactor.JSON(tool.Without(op.Input, supplied(op.Arguments, endpoint))), Output: o.Redactor.JSON(op.Output),
	}
	if endpoint.Method == http.MethodGet || endpoint.Method == http.MethodHead {
		spec.Effect = plan.Read
	}
	return Operation{spec, endpoint}, nil
}

// join puts a path between a base URL and its query.
func join(base, path string) string {
	base, query, _ := strings.Cut(base, "?")
	address := strings.TrimRight(base, "/") + "/" + strings.TrimPrefix(path, "/")
	switch {
	case query == "":
		return address
	case strings.Contains(path, "?"):
		return address + "&" + query
	}
	return address + "?" + query
}
