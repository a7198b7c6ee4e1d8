package toolbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/plan"
)

// An Offer is what one MCP server or OpenAPI spec gave when it was opened.
type Offer struct {
	// Key is its place in the config, such as {"mcp", "files"}.
	Key    []string
	Tools  []plan.Tool
	Faults []config.Fault
}

// An Inspection is what came of opening each source of a config by itself.
type Inspection struct {
	Offers []Offer
	// Faults are the config's own: clashing names, bad schemas, references to no tool.
	Faults []config.Fault
	// Whole is false if a source did not open, so that references were not checked.
	Whole bool
}

// Inspect opens every source, calls no tool, and closes them again. Unlike with
// OpenIn, one source's fault leaves what the others offer to be seen.
func Inspect(ctx context.Context, c *config.Config, dataDir string, log *zap.Logger) Inspection {
	redactor, log := secret.NewRedactor(c.Secrets()), cmp.Or(log, zap.NewNop())
	fresh := func() *opener { return &opener{config: c, redactor: redactor, log: log} }
	var found Inspection
	var parts []*opener
	var opening sync.WaitGroup
	apart := func(kind, name string, open func(*opener)) {
		o := fresh()
		parts, found.Offers = append(parts, o), append(found.Offers, Offer{Key: []string{kind, name}})
		opening.Go(func() { open(o) })
	}
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		apart("mcp", name, func(o *opener) { o.openMCP(ctx, name, c.MCP[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(c.OpenAPI)) {
		apart("openapi", name, func(o *opener) { o.openAPI(ctx, name, c.OpenAPI[name]) })
	}
	all, box := fresh(), &Box{evidence: search.NewSet(c, dataDir, log)}
	defer box.Close()
	all.openEvidence(box.evidence)
	// A missing folder of documents is no fault of the config's text.
	found.Whole, all.faults = len(all.faults) == 0, nil
	for name, t := range c.Tools {
		all.openTool(name, t)
	}
	opening.Wait()
	for i, o := range parts {
		for _, e := range o.entries {
			found.Offers[i].Tools = append(found.Offers[i].Tools, e.Spec())
		}
		found.Offers[i].Faults, found.Whole = o.faults, found.Whole && len(o.faults) == 0
		all.entries, box.servers = append(all.entries, o.entries...), append(box.servers, o.servers...)
	}
	if box.tools = all.index(); found.Whole {
		all.checkCatalog(box)
	}
	found.Faults = all.faults
	return found
}
