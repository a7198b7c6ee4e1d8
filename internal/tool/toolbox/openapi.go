package toolbox

import (
	"context"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/internal/tool/openapitool"
	"github.com/planward/planward/plan"
)

func (o *opener) openAPI(ctx context.Context, name string, c config.OpenAPI) {
	key := []string{"openapi", name}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	keyHeaders := map[string]string{"": c.IdempotencyHeader}
	for operation, settings := range c.Tools {
		keyHeaders[operation] = settings.IdempotencyHeader
	}
	api, err := openapitool.Load(ctx, openapitool.Options{Spec: c.Spec, BaseURL: c.BaseURL, Headers: c.Headers, IdempotencyHeaders: keyHeaders, Redactor: o.redactor})
	if err != nil {
		o.fault(key, "%v", err)
		return
	}
	specs := make([]plan.Tool, len(api.Operations))
	for i, operation := range api.Operations {
		specs[i] = operation.Spec
	}
	// An unreadable operation is offered and excluded, so that the config may still name it.
	selection := c.Selection
	for _, operation := range slices.Sorted(maps.Keys(api.Unreadable)) {
		specs, selection.Exclude = append(specs, plan.Tool{Name: operation}), append(slices.Clip(selection.Exclude), operation)
		if (c.Include == nil || matches(c.Include, operation)) && !matches(c.Exclude, operation) {
			reason := operation + ": " + api.Unreadable[operation]
			o.leftOut = append(o.leftOut, reason)
			o.log.Warn("leaving out an operation that cannot be read", zap.String("openapi", name), zap.String("operation", reason))
		}
	}
	o.vetted = true
	o.addSelected(key, selection, specs, func(i int, spec plan.Tool) (tool.Tool, error) {
		return httptool.New(spec, api.Operations[i].Endpoint, o.redactor)
	})
}

// LeftOut names each operation that could not be read, with its spec and the reason.
func (b *Box) LeftOut() []string { return b.leftOut }

// unvetted returns the catalog without the schemas that need no check: those that are known
// to compile, and that the config does not refer to. A large spec's would take seconds.
func (o *opener) unvetted(box *Box) plan.Catalog {
	catalog, referred := box.Catalog(), map[string]bool{}
	for _, rule := range o.config.Rules {
		referred[rule.Tool] = true
	}
	for _, spec := range catalog {
		if spec.Reconcile != nil {
			referred[spec.Reconcile.Tool] = true
		}
		if spec.Undo != nil {
			referred[spec.Undo.Tool] = true
		}
	}
	for name, spec := range catalog {
		if box.tools[name].vetted && !referred[name] {
			spec.Input, spec.Output = nil, nil
			catalog[name] = spec
		}
	}
	return catalog
}
