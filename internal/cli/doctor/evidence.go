package doctor

import (
	"context"
	"fmt"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/model/embeddings"
	"github.com/planward/planward/internal/search/docindex"
	"github.com/planward/planward/internal/search/websearch"
	"github.com/planward/planward/internal/view"
)

// sample is what is embedded and searched for.
const sample = "weather"

func (e *checker) evidence() []probe {
	var probes []probe
	for _, name := range sortedKeys(e.config.Sources) {
		probes = append(probes, func(context.Context) []view.Check { return e.documents(name) })
	}
	if e.config.Embeddings != nil {
		probes = append(probes, e.embeddings)
	}
	if e.config.Search != nil {
		probes = append(probes, e.search)
	}
	return probes
}

func (e *checker) documents(name string) []view.Check {
	s, path, place := subject{"documents", name}, e.config.Sources[name].Path, e.at("sources", name, "path")
	if absent(path) {
		return s.fault("there is no folder or file at "+path, "correct "+place)
	}
	files, left, err := docindex.Survey(path, e.DataDir)
	switch {
	case err != nil:
		return s.fault(err.Error(), "let this user read it, or correct "+place)
	case files == 0 && len(left) == 0:
		return s.warn("there is no file in "+path, "add documents, or correct "+place)
	case files == 0:
		return s.fault(fmt.Sprintf("no file can be searched; %s: %s", left[0].Path, left[0].Why), "convert the files, or correct "+place)
	case len(left) > 0:
		return s.warn(fmt.Sprintf("%s to search, and %d left out, such as %s: %s", view.Count(files, "file"), len(left), left[0].Path, left[0].Why),
			"convert those that matter")
	}
	return s.ok("%s to search in %s", view.Count(files, "file"), path)
}

func (e *checker) embeddings(ctx context.Context) []view.Check {
	c := *e.config.Embeddings
	s := subject{"embeddings", c.Name}
	vectors, err := embeddings.New(c, secret.NewRedactor(e.config.Secrets())).Embed(ctx, []string{sample})
	if err != nil {
		return e.failed(ctx, s, err, "check base_url, name and api_key under "+e.at("embeddings"))
	}
	return s.ok("gave a vector of %s", view.Count(len(vectors[0]), "number"))
}

func (e *checker) search(ctx context.Context) []view.Check {
	c := *e.config.Search
	s := subject{"search", c.Provider}
	hits, err := websearch.New(c, secret.NewRedactor(e.config.Secrets())).Search(ctx, sample, 1)
	switch {
	case err != nil:
		return e.failed(ctx, s, err, "check api_key and base_url under "+e.at("search"))
	case len(hits) == 0:
		return s.warn(fmt.Sprintf("found no page for %q", sample), "check that the service has engines that answer")
	}
	return s.ok("answered a search")
}
