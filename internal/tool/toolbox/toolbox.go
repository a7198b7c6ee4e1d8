// Package toolbox opens every tool source that a config names, and holds the tools by name.
package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/mcptool"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

// A Box holds open tools. It is safe for concurrent use.
type Box struct {
	tools    map[string]*entry
	servers  []*mcptool.Server
	evidence *search.Set
	leftOut  []string
}

// An opener gathers the tools and faults of sources.
type opener struct {
	config   *config.Config
	dataDir  string
	redactor *secret.Redactor
	log      *zap.Logger
	// vetted is true for a source that has compiled its schemas itself.
	vetted bool

	entries []*entry
	servers []*mcptool.Server
	faults  []config.Fault
	leftOut []string
}

func newOpener(c *config.Config, dataDir string, log *zap.Logger) *opener {
	return &opener{config: c, dataDir: dataDir, redactor: secret.NewRedactor(c.Secrets()), log: cmp.Or(log, zap.NewNop())}
}

// OpenIn connects to the config's sources and adds the extra tools. Indexes go in
// dataDir. Unless ctx ends first, the error is a *config.Error with every fault.
func OpenIn(ctx context.Context, c *config.Config, dataDir string, extra []tool.Tool, log *zap.Logger) (*Box, error) {
	o := newOpener(c, dataDir, log)
	for _, t := range extra {
		o.add(&entry{Tool: t, source: "go"})
	}
	box := &Box{evidence: search.NewSet(c, dataDir, o.log)}
	o.openEvidence(box.evidence)
	for _, offer := range o.openTools(ctx) {
		o.faults = append(o.faults, offer.Faults...)
		for _, reason := range offer.LeftOut {
			box.leftOut = append(box.leftOut, strings.Join(offer.Key, " ")+" leaves out "+reason)
		}
	}
	// With a source missing, every reference to its tools would be a fault too.
	whole := len(o.faults) == 0
	box.servers, box.tools = o.servers, o.index()
	if whole {
		o.checkCatalog(box)
	}
	if err := cmp.Or(ctx.Err(), c.Errors(o.faults)); err != nil {
		_ = box.Close()
		return nil, err
	}
	return box, nil
}

func (o *opener) add(e *entry) {
	e.redactor = o.redactor
	o.entries = append(o.entries, e)
}

func (o *opener) fault(key []string, format string, args ...any) {
	o.faults = append(o.faults, o.config.Fault(key, format, args...))
}

func (o *opener) index() map[string]*entry {
	slices.SortStableFunc(o.entries, func(a, b *entry) int { return slices.Compare(a.key, b.key) })
	builtins := plan.Builtins(true)
	tools := map[string]*entry{}
	for _, e := range o.entries {
		name := e.Spec().Name
		if _, reserved := builtins[name]; reserved {
			o.fault(e.key, "%s is the name of a built-in tool: rename this one", name)
		} else if other := tools[name]; other != nil {
			o.fault(e.key, "two tools are named %s, from %s and from %s: rename or exclude one", name, other.source, e.source)
		} else {
			tools[name] = e
		}
	}
	return tools
}

// catalogFault splits a line of Catalog.Check's error into a tool's name or a rule's number, a field and the rest.
var catalogFault = regexp.MustCompile(`^(?:tool (\S+)|rule (\d+)): (\S+): (.*)`)

func (o *opener) checkCatalog(box *Box) {
	catalog := o.unvetted(box)
	maps.Copy(catalog, plan.Builtins(true))
	o.checkArguments(box, catalog)
	err := catalog.Check(o.config.Rules)
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		match := catalogFault.FindStringSubmatch(line)
		if match == nil {
			o.fault(nil, "%s", line)
		} else if number, err := strconv.Atoi(match[2]); err == nil {
			o.fault([]string{"rules", fmt.Sprintf("[%d]", number-1), match[3]}, "%s", match[4])
		} else if e := box.tools[match[1]]; e != nil && e.key != nil {
			o.fault(slices.Concat(e.key, strings.Split(match[3], ".")), "%s", match[4])
		} else {
			o.fault(nil, "%s", line)
		}
	}
}

// Catalog returns what plans may know of the tools. It leaves out the built-in ones.
func (b *Box) Catalog() plan.Catalog {
	catalog := make(plan.Catalog, len(b.tools))
	for name, e := range b.tools {
		catalog[name] = e.Spec()
	}
	return catalog
}

// Tool returns a tool by name. Its calls end at its time-out, and its results
// and errors hold none of the config's secrets.
func (b *Box) Tool(name string) (tool.Tool, bool) {
	if e, ok := b.tools[name]; ok {
		return e, true
	}
	return nil, false
}

// Limiter returns the rate limit of a tool, or nil.
func (b *Box) Limiter(name string) *throttle.Limiter {
	if e, ok := b.tools[name]; ok {
		return e.limiter
	}
	return nil
}

// Source says where a tool comes from, such as "http" or "mcp files".
func (b *Box) Source(name string) string {
	if e, ok := b.tools[name]; ok {
		return e.source
	}
	return ""
}

// FingerprintKey returns the key of a tool's settings in a fingerprint.Set, or "" if there is no such tool.
func (b *Box) FingerprintKey(name string) string {
	switch e := b.tools[name]; {
	case e == nil:
		return ""
	case e.key == nil:
		return fingerprint.Go
	case e.source == search.Web:
		return fingerprint.Web
	default:
		return e.key[0] + "." + e.key[1]
	}
}

// Close ends every connection and server process.
func (b *Box) Close() error {
	var closing sync.WaitGroup
	for _, server := range b.servers {
		closing.Go(server.Close)
	}
	closing.Wait()
	return b.evidence.Close()
}
