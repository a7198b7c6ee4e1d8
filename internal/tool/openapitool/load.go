// Package openapitool turns the operations of an OpenAPI spec into HTTP tools.
//
// Published specs are seldom valid throughout, and a parser of whole documents refuses one for a fault
// anywhere in it. So each operation is read by itself, with only the parts that it refers to.
package openapitool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

type Options struct {
	// Spec is a file or a URL.
	Spec string
	// BaseURL replaces the spec's first server.
	BaseURL string
	Headers map[string]string
	// IdempotencyHeaders holds the header for each operation's key by its name, and under "" for the rest.
	IdempotencyHeaders map[string]string
	Redactor           *secret.Redactor
}

// An API is what a spec offers.
type API struct {
	Operations []Operation
	// Unreadable says, by name, why each of the other operations is left out.
	Unreadable map[string]string
}

// An Operation is a tool, named by its operationId, and the request that calls it. Its schemas compile.
type Operation struct {
	Spec     plan.Tool
	Endpoint httptool.Endpoint
}

// Load reads a spec of version 2.0, 3.0 or 3.1.
func Load(ctx context.Context, o Options) (api API, err error) {
	location := &url.URL{Path: filepath.ToSlash(o.Spec)}
	if strings.Contains(o.Spec, "://") {
		if location, err = url.Parse(o.Spec); err != nil {
			return api, httptool.CheckURL(o.Spec)
		}
	}
	read, err := o.outline(ctx, location)
	if err != nil {
		return api, fmt.Errorf("read the spec: %w", err)
	}
	api.Unreadable = read.Unreadable
	for _, op := range read.Operations {
		bound, err := o.bind(op, location)
		if err != nil {
			return api, err
		}
		api.Operations = append(api.Operations, bound)
	}
	switch {
	case len(api.Operations) > 0:
		return api, nil
	case len(api.Unreadable) > 0:
		first := slices.Min(slices.Collect(maps.Keys(api.Unreadable)))
		return api, fmt.Errorf("read the spec: none of its operations can be read, such as %s: %s", first, api.Unreadable[first])
	}
	return api, errors.New("the spec has no operations under paths")
}

// An outline is all that is taken from a spec. It holds nothing of the config, so it can be cached.
type outline struct {
	Operations []operation
	Unreadable map[string]string
	// Files holds the version of each file that was read, by its path. The spec's own is under "".
	Files map[string]version
}

func (o Options) outline(ctx context.Context, location *url.URL) (outline, error) {
	files := &files{options: o, root: location, fetched: map[string]file{}, parsed: map[string]any{}}
	cache := cacheFor(location)
	if known, ok := cache.load(); ok && files.unchanged(ctx, known.Files) {
		return known, nil
	}
	read, err := readSpec(ctx, files)
	if err == nil && !files.failed && files.bytes >= minCachedBytes {
		cache.save(read)
	}
	return read, err
}
