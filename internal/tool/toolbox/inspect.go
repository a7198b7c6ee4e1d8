package toolbox

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/plan"
)

// An Offer is what one MCP server, OpenAPI spec or database gave when it was opened.
type Offer struct {
	// Key is its place in the config, such as {"mcp", "files"}.
	Key    []string
	Tools  []plan.Tool
	Faults []config.Fault
	// LeftOut names each operation that could not be read, and says why.
	LeftOut []string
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
	o := newOpener(c, dataDir, log)
	box := &Box{evidence: search.NewSet(c, dataDir, o.log)}
	defer box.Close()
	o.openEvidence(box.evidence)
	// A missing folder of documents is no fault of the config's text.
	whole := len(o.faults) == 0
	o.faults = nil
	offers := o.openTools(ctx)
	whole = whole && !slices.ContainsFunc(offers, func(offer Offer) bool { return len(offer.Faults) > 0 })
	box.servers, box.tools = o.servers, o.index()
	if whole {
		o.checkCatalog(box)
	}
	return Inspection{Offers: offers, Faults: o.faults, Whole: whole}
}
