package openapitool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/tool/httptool"
)

const maxSpecBytes = 64 << 20

// A version tells whether a file has changed.
type version struct {
	Sum  [sha256.Size]byte
	ETag string
}

type file struct {
	version
	data []byte
	err  error
}

// files reads the files of one spec, each at most once. A file's name is its path, and "" for the spec's own.
type files struct {
	options Options
	root    *url.URL
	fetched map[string]file
	parsed  map[string]any
	bytes   int
	// failed is true once a file could not be read, which may be different the next time.
	failed bool
}

var errUnchanged = errors.New("the file has not changed")

func (f *files) unchanged(ctx context.Context, known map[string]version) bool {
	for name, was := range known {
		now := f.fetch(ctx, name, was.ETag)
		if errors.Is(now.err, errUnchanged) {
			continue
		}
		if f.fetched[name] = now; now.err != nil || now.Sum != was.Sum {
			return false
		}
	}
	return true
}

// tree returns a file as decoded JSON.
func (f *files) tree(ctx context.Context, name string) (any, error) {
	if tree, ok := f.parsed[name]; ok {
		return tree, nil
	}
	got, ok := f.fetched[name]
	if !ok {
		got = f.fetch(ctx, name, "")
	}
	var tree any
	if got.err == nil {
		tree, got.err = parse(got.data)
	}
	if f.fetched[name] = got; got.err != nil {
		f.failed = true
		return nil, got.err
	}
	f.parsed[name], f.bytes = tree, f.bytes+len(got.data)
	return tree, nil
}

func parse(data []byte) (tree any, err error) {
	if data = bytes.TrimPrefix(data, []byte("\uFEFF")); !json.Valid(data) {
		root, err := yamldoc.ParseLarge(data, maxSpecBytes)
		if err != nil {
			return nil, err
		}
		data = root.JSON()
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

func (f *files) fetch(ctx context.Context, name, etag string) (got file) {
	var source io.ReadCloser
	if source, got.ETag, got.err = f.open(ctx, name, etag); got.err != nil {
		return got
	}
	defer source.Close()
	if got.data, got.err = io.ReadAll(io.LimitReader(source, maxSpecBytes+1)); len(got.data) > maxSpecBytes {
		got.err = fmt.Errorf("it is larger than %d MiB: cut it down to the operations that you need", maxSpecBytes>>20)
	}
	got.Sum = sha256.Sum256(got.data)
	return got
}

func (f *files) open(ctx context.Context, name, etag string) (source io.ReadCloser, newETag string, err error) {
	location := *f.root
	if name != "" {
		location.Path, location.RawPath, location.RawQuery = name, "", ""
	}
	if location.Host == "" {
		source, err = os.Open(filepath.FromSlash(location.Path))
		return source, "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, "", errors.New("its address cannot be read")
	}
	// The headers are the API's credentials, and the spec may be published elsewhere.
	if base, err := url.Parse(f.options.BaseURL); err == nil && base.Host == location.Host && base.Scheme == location.Scheme {
		httptool.SetHeaders(req, f.options.Headers)
	}
	// An ETag is good for one whole address, and the cache does not keep the query, which may be secret.
	if etag != "" && location.RawQuery == "" {
		req.Header.Set("If-None-Match", etag)
	}
	resp, err := httptool.Fetch(req, f.options.Redactor)
	if err != nil {
		return nil, "", err
	}
	if resp.StatusCode == http.StatusNotModified {
		return nil, "", errors.Join(errUnchanged, resp.Body.Close())
	}
	return resp.Body, resp.Header.Get("ETag"), nil
}
