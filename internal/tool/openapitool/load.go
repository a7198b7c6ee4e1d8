// Package openapitool turns the operations of an OpenAPI spec into HTTP tools.
package openapitool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

const maxSpecBytes = 64 << 20

type Options struct {
	// Spec is a file or a URL.
	Spec string
	// BaseURL replaces the spec's first server.
	BaseURL  string
	Headers  map[string]string
	Redactor *secret.Redactor
}

// An Operation is a tool, named by its operationId, and the request that calls it.
type Operation struct {
	Spec     plan.Tool
	Endpoint httptool.Endpoint
}

// Load reads a spec of version 2.0, 3.0 or 3.1 and returns its operations.
func Load(ctx context.Context, o Options) (operations []Operation, err error) {
	defer func() {
		// The loader does not validate, and trips over some malformed specs.
		if cause := recover(); cause != nil {
			operations, err = nil, fmt.Errorf("the spec is malformed (%v): check it with an OpenAPI validator", cause)
		}
	}()
	location := &url.URL{Path: filepath.ToSlash(o.Spec)}
	if strings.Contains(o.Spec, "://") {
		if location, err = url.Parse(o.Spec); err != nil {
			return nil, httptool.CheckURL(o.Spec)
		}
	}
	doc, err := o.load(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("read the spec: %w", err)
	}
	if operations, err = o.operations(doc, location); err == nil && len(operations) == 0 {
		err = errors.New("the spec has no operations under paths")
	}
	return operations, err
}

func (o Options) load(ctx context.Context, location *url.URL) (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	loader.Context, loader.IsExternalRefsAllowed = ctx, true
	loader.ReadFromURIFunc = func(_ *openapi3.Loader, ref *url.URL) ([]byte, error) {
		if ref.Host != location.Host || ref.Scheme != location.Scheme {
			return nil, errors.New("a $ref leads away from where the spec is: bundle the spec into one file")
		}
		return o.read(ctx, ref)
	}
	data, err := o.read(ctx, location)
	if err != nil {
		return nil, err
	}
	var version struct{ Swagger, OpenAPI json.RawMessage }
	if json.Unmarshal(data, &version) != nil || version.Swagger == nil && version.OpenAPI == nil {
		return nil, errors.New("it has no openapi or swagger key: give the JSON or YAML spec itself, not the page that shows it")
	}
	var doc *openapi3.T
	if version.Swagger == nil {
		doc, err = loader.LoadFromDataWithPath(data, location)
	} else {
		doc, err = convert(data, loader, location)
	}
	if err != nil {
		return nil, errors.New(tool.Excerpt(o.Redactor.Text(err.Error())))
	}
	return doc, nil
}

func convert(data []byte, loader *openapi3.Loader, location *url.URL) (*openapi3.T, error) {
	var old openapi2.T
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	// By version 2.0, a missing host or scheme is the one that served the spec.
	if old.Host == "" {
		old.Host = location.Host
	}
	if len(old.Schemes) == 0 && location.Scheme != "" {
		old.Schemes = []string{location.Scheme}
	}
	// The conversion forgets that lists are comma-separated unless they say otherwise.
	parameters := slices.Collect(maps.Values(old.Parameters))
	for _, item := range old.Paths {
		parameters = append(parameters, item.Parameters...)
		for _, op := range item.Operations() {
			parameters = append(parameters, op.Parameters...)
		}
	}
	for _, p := range parameters {
		p.CollectionFormat = cmp.Or(p.CollectionFormat, "csv")
	}
	return openapi2conv.ToV3WithLoader(&old, loader, location)
}

// read returns a file of the spec as JSON.
func (o Options) read(ctx context.Context, location *url.URL) ([]byte, error) {
	source, err := o.open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxSpecBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxSpecBytes:
		return nil, fmt.Errorf("it is larger than %d MiB: cut it down to the operations that you need", maxSpecBytes>>20)
	case json.Valid(data):
		return data, nil
	}
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	// YAML reads an unquoted version, such as 2.0, as a number.
	for _, version := range []*yamldoc.Node{root.Get("swagger"), root.Get("openapi"), root.Get("info").Get("version")} {
		if version != nil && version.Kind == yamldoc.Number {
			version.Kind = yamldoc.String
		}
	}
	return root.JSON(), nil
}

func (o Options) open(ctx context.Context, location *url.URL) (io.ReadCloser, error) {
	if location.Host == "" {
		return os.Open(filepath.FromSlash(location.Path))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, httptool.CheckURL(location.String())
	}
	// The headers are the API's credentials, and the spec may be published elsewhere.
	if base, err := url.Parse(o.BaseURL); err == nil && base.Host == location.Host && base.Scheme == location.Scheme {
		httptool.SetHeaders(req, o.Headers)
	}
	return httptool.Fetch(req, o.Redactor)
}
