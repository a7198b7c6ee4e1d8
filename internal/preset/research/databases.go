package research

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/tool"
)

// openDatabases makes a source of each database that research may search. Only research has their tools.
func openDatabases(ctx context.Context, c *config.Config) (sources []search.Source, tools []tool.Tool, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(c.SQL)) {
		if !c.SQL[name].InResearch() {
			continue
		}
		source, own, err := search.OpenDatabase(ctx, name, c.SQL[name], evidence.Keywords)
		if err != nil {
			return nil, nil, fmt.Errorf("sql.%s: %s", name, secret.NewRedactor(c.Secrets()).Text(err.Error()))
		}
		sources, tools = append(sources, source), append(tools, own...)
	}
	return sources, tools, nil
}
