// Package search turns the user's documents and the web into read tools. Each
// source has a contract: what evidence it can and cannot return.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/search/webfetch"
	"github.com/planward/planward/internal/tool"
)

// The origins of evidence.
const (
	Web       = "web"
	Documents = "documents"
)

// A Source is a place to look for evidence.
type Source struct {
	Name     string `json:"name"`
	Origin   string `json:"origin"`
	Contract string `json:"contract"`
	// Search and Get are tool names. Search is "" for the web with fetch alone.
	Search string `json:"search,omitempty"`
	Get    string `json:"get"`
	// SQL is true for a database, whose query may be a SELECT and so must not be shortened.
	SQL bool `json:"sql,omitempty"`
}

// Describe lists the config's sources: the documents by name, then the web.
func Describe(c *config.Config) []Source {
	var list []Source
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		list = append(list, documentSource(name, c.Sources[name], c))
	}
	if c.Search != nil || c.Fetch != nil {
		list = append(list, webSource(c))
	}
	return list
}

// A Set makes the tools of one config's sources, and holds what they share.
// Making them is quick: nothing is indexed, started or sent before a call.
type Set struct {
	config   *config.Config
	dataDir  string
	reader   *extract.Reader
	redactor *secret.Redactor
	log      *zap.Logger
	fetcher  *webfetch.Client
}

// NewSet returns a set that keeps its indexes in dataDir. log may be nil.
func NewSet(c *config.Config, dataDir string, log *zap.Logger) *Set {
	log = cmp.Or(log, zap.NewNop())
	return &Set{config: c, dataDir: dataDir, reader: extract.NewReader(filepath.Join(dataDir, "pdf-engine")), redactor: secret.NewRedactor(c.Secrets()), log: log}
}

// Close frees the PDF engine and idle connections.
func (s *Set) Close() error {
	if s.fetcher != nil {
		s.fetcher.Close()
	}
	return s.reader.Close()
}

// OpenFolder makes a source of a folder or a file that the config does not name.
func OpenFolder(name, path, dataDir string, c *config.Config, log *zap.Logger) (Source, []tool.Tool, io.Closer, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Source{}, nil, nil, fmt.Errorf("find the documents: %w", err)
	}
	set, documents := NewSet(c, dataDir, log), config.Documents{Path: path}
	tools, err := set.Documents(name, documents)
	if err != nil {
		return Source{}, nil, nil, err
	}
	return documentSource(name, documents, c), tools, set, nil
}

func checkPath(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder or file at %s: check the path", path)
	case err != nil:
		return err
	case !info.IsDir() && !extract.Supported(path):
		return fmt.Errorf("%s: %w", path, extract.ErrFormat)
	}
	return nil
}
