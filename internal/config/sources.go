package config

import (
	"regexp"

	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

// WebSource is the name that the tools of search and fetch start with.
const WebSource = "web"

// Documents is a folder of the user's documents, or one file.
type Documents struct {
	// Path is absolute in a loaded Config.
	Path        string `json:"path"`
	Description string `json:"description"`
	// Timeout bounds a call, with the indexing that it may have to do.
	Timeout plan.Duration `json:"timeout"`
}

// Embeddings is an OpenAI-compatible endpoint for vector search.
type Embeddings struct {
	BaseURL string            `json:"base_url"`
	Name    string            `json:"name"`
	APIKey  string            `json:"api_key"`
	Headers map[string]string `json:"headers"`
	// Batch is the most texts in one request, or zero for the default.
	Batch int `json:"batch"`
}

type Search struct {
	Provider    string            `json:"provider"`
	APIKey      string            `json:"api_key"`
	BaseURL     string            `json:"base_url"`
	Headers     map[string]string `json:"headers"`
	Description string            `json:"description"`
	Timeout     plan.Duration     `json:"timeout"`
	// PerSecond is the most requests in a second, or zero for the provider's default.
	PerSecond float64 `json:"per_second"`
}

// Fetch says how web pages are read.
type Fetch struct {
	AllowPrivate bool          `json:"allow_private"`
	MaxBytes     int64         `json:"max_bytes"`
	Timeout      plan.Duration `json:"timeout"`
}

// sourceName leaves room for _search in a tool's name.
var sourceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,57}$`)

func (l *loader) checkSources() {
	// A bare "fetch:" asks for the defaults.
	if l.Fetch == nil && l.root.Get("fetch") != nil {
		l.Fetch = &Fetch{}
	}
	for name, source := range l.Sources {
		key := []string{"sources", name}
		switch {
		case !sourceName.MatchString(name):
			l.fault(key, "a source's name has up to 57 letters, digits, _ and -: rename it")
		case name == WebSource && (l.Search != nil || l.Fetch != nil):
			l.fault(key, "web_search and web_get are the tools of search and fetch: rename this source")
		case source.Path == "":
			l.fault(key, "the path is missing: add path, with a folder or a file")
		}
	}
	if e := l.Embeddings; e != nil {
		l.addError(httptool.CheckHeaders(e.Headers), "embeddings", "headers")
		if e.BaseURL == "" || e.Name == "" {
			l.fault([]string{"embeddings"}, "needs base_url, such as https://api.openai.com/v1, and name, the embedding model")
		} else {
			l.addError(httptool.CheckURL(e.BaseURL), "embeddings", "base_url")
		}
		if e.Batch < 0 {
			l.fault([]string{"embeddings", "batch"}, "must be 1 or more")
		}
	}
	if l.Search != nil {
		l.checkSearch(l.Search)
	}
	if l.Fetch != nil && l.Fetch.MaxBytes < 0 {
		l.fault([]string{"fetch", "max_bytes"}, "must be 1 or more")
	}
}

func (l *loader) checkSearch(s *Search) {
	key := []string{"search"}
	l.addError(oneOf(s.Provider, "tavily", "brave", "searxng"), "search", "provider")
	l.addError(httptool.CheckHeaders(s.Headers), "search", "headers")
	if s.BaseURL != "" {
		l.addError(httptool.CheckURL(s.BaseURL), "search", "base_url")
	}
	if s.PerSecond < 0 {
		l.fault(below(key, "per_second"), "must be more than 0")
	}
	switch {
	case s.Provider == "":
		l.fault(key, "the provider is missing: add provider, with tavily, brave or searxng")
	case s.Provider == "searxng" && s.BaseURL == "":
		l.fault(key, "searxng needs base_url, the address of your instance")
	case (s.Provider == "tavily" || s.Provider == "brave") && s.APIKey == "":
		l.fault(key, "%s needs a key: add api_key, as in api_key: ${SEARCH_KEY}", s.Provider)
	}
}
