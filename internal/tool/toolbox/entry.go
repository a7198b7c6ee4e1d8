package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

// An entry adds to a source's tool what is the same for all: fixed arguments, the time-out, the reading of replies and redaction.
type entry struct {
	tool.Tool
	source string
	// key is the tool's place in the config.
	key      []string
	fixed    map[string]json.RawMessage
	redactor *secret.Redactor
	limiter  *throttle.Limiter
	replies  replies
	// vetted is true if the tool's schemas are known to compile, and the config says nothing of it.
	vetted bool
}

func (e *entry) Spec() plan.Tool { return e.replies.describe(e.Tool.Spec()) }

func (e *entry) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	args, err := e.addFixed(args)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(e.Spec().Timeout, plan.DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout.Std())
	defer cancel()
	result, err := e.answer(limited, args)
	if err == nil {
		return e.redactor.JSON(result), nil
	}
	outcome, wait := tool.Classify(err)
	conflict := tool.IsConflict(err)
	if errors.Is(err, context.DeadlineExceeded) && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	if clean := e.redactor.Text(err.Error()); clean != err.Error() {
		err = errors.New(clean)
	}
	return nil, &tool.Error{Outcome: outcome, RetryAfter: wait, Conflict: conflict, Err: err}
}

func (e *entry) addFixed(args json.RawMessage) (json.RawMessage, error) {
	if len(e.fixed) == 0 {
		return args, nil
	}
	fields, err := tool.Fields(args)
	if err != nil {
		return nil, err
	}
	for name := range fields {
		// Many servers read "Currency", and "currency[x]" in a form, as "currency".
		plain, _, _ := strings.Cut(name, "[")
		for fixed := range e.fixed {
			if strings.EqualFold(name, fixed) || strings.EqualFold(plain, fixed) {
				return nil, tool.Errorf(tool.Refused, "the argument %s is fixed by the config: leave it out", name)
			}
		}
	}
	maps.Copy(fields, e.fixed)
	return rawjson.Encode(fields)
}

// apply returns spec with what the config says of the tool.
func apply(spec plan.Tool, s config.Settings) plan.Tool {
	spec.Description = cmp.Or(s.Description, spec.Description)
	spec.Effect = cmp.Or(s.Effect, spec.Effect, plan.Write)
	spec.Timeout = cmp.Or(s.Timeout, spec.Timeout)
	if s.Idempotent != nil {
		spec.Idempotent = *s.Idempotent
	}
	spec.Idempotent = spec.Idempotent && spec.Writes()
	if s.Outbound != nil {
		spec.Outbound = *s.Outbound
	}
	// A write waits for approval anyway, and its result must still count as private.
	spec.Outbound = spec.Outbound && !spec.Writes()
	spec.Summary, spec.Once = s.Summary, s.Once
	spec.Confirm = s.Confirm == "always"
	spec.NoCache = s.Cache != nil && !*s.Cache
	spec.Reconcile, spec.Undo = s.Reconcile, s.Undo
	if s.Input != nil {
		spec.Input = s.Input
	}
	// With pages, output describes the list of all items, which the source never sees.
	if s.Output != nil && !s.Pages.Lists() {
		spec.Output = s.Output
	}
	spec.Input = tool.Without(spec.Input, slices.Collect(maps.Keys(s.Fixed)))
	return spec
}
