package toolbox

import (
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/tool"
)

// openEvidence adds the tools of the config's documents, search and fetch.
func (o *opener) openEvidence(set *search.Set) {
	add := func(key []string, source string, tools []tool.Tool, err error) {
		if err != nil {
			o.fault(key, "%v", err)
			return
		}
		for _, t := range tools {
			o.add(&entry{Tool: t, source: source, key: key})
		}
	}
	for name, documents := range o.config.Sources {
		tools, err := set.Documents(name, documents)
		add([]string{"sources", name}, "documents "+name, tools, err)
	}
	key := "search"
	if o.config.Search == nil {
		key = "fetch"
	}
	tools, err := set.Web()
	add([]string{key}, search.Web, tools, err)
}
