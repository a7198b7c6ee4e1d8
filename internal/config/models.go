package config

import (
	"cmp"
	"os"
	"strings"
	"sync"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/model/catalogue"
)

const (
	keyVariable   = "OPENAI_API_KEY"
	urlVariable   = "OPENAI_BASE_URL"
	modelVariable = "PLANWARD_MODEL"

	// defaultModel is used when all that is known is an OpenAI key.
	defaultModel = "gpt-5.4-mini"
)

// NoModelReason says why there is no model and how to get one. It is "" if there is one.
func (c *Config) NoModelReason() string {
	if len(c.Models) > 0 {
		return ""
	}
	return cmp.Or(c.noModel, "no model is configured: set OPENAI_API_KEY, or OPENAI_BASE_URL and PLANWARD_MODEL "+
		"for another OpenAI-compatible server, or add models to planward.yaml")
}

func (l *loader) fillModels() {
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	prices := sync.OnceValue(func() catalogue.Catalogue {
		c, err := catalogue.Open(catalogue.Path())
		if err != nil {
			l.faults = append(l.faults, Fault{Message: err.Error()})
		}
		return c
	})
	fill := func(endpoint model.Endpoint) model.Endpoint {
		if !endpoint.Hosted() {
			return endpoint.WithDefaults()
		}
		return endpoint.WithCatalogue(prices())
	}
	for name, endpoint := range l.Models {
		l.addError(endpoint.Check(), "models", name)
		l.Models[name] = fill(endpoint)
	}
	if len(l.Models) > 0 {
		return
	}
	endpoint := model.Endpoint{APIKey: env(keyVariable), BaseURL: env(urlVariable), Name: env(modelVariable)}
	l.expansions = append(l.expansions,
		expansion{[]string{"models", "default", "api_key"}, keyVariable, endpoint.APIKey},
		expansion{[]string{"models", "default", "base_url"}, urlVariable, endpoint.BaseURL})
	switch {
	case endpoint.BaseURL != "" && endpoint.Name == "":
		l.noModel = "OPENAI_BASE_URL is set but PLANWARD_MODEL is not: set it to the name of a model on that server"
	case endpoint.BaseURL == "" && endpoint.APIKey == "" && endpoint.Name != "":
		l.noModel = "PLANWARD_MODEL is set, but no server is configured for it: set OPENAI_API_KEY, or OPENAI_BASE_URL for another server"
	case endpoint.BaseURL != "" || endpoint.APIKey != "":
		endpoint.Name = cmp.Or(endpoint.Name, defaultModel)
		if err := endpoint.Check(); err != nil {
			asVariables := strings.NewReplacer("base_url", urlVariable, "api_key", keyVariable)
			for line := range strings.SplitSeq(err.Error(), "\n") {
				l.faults = append(l.faults, Fault{Message: asVariables.Replace(line)})
			}
		}
		l.Models = map[string]model.Endpoint{"default": fill(endpoint)}
	}
}
