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

// An entry adds to a source's tool what is the same for all: fixed arguments, the time-out and redaction.
type entry struct {
	tool.Tool
	source string
	// key is the tool's place in the config.
	key      []string
	fixed    map[string]json.RawMessage
	redactor *secret.Redactor
	limiter  *throttle.Limiter
}

func (e *entry) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	args, err := e.addFixed(args)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(e.Spec().Timeout, plan.DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout.Std())
	defer cancel()
	result, err := e.Tool.Call(limited, args)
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
	if s.Output != nil {
		spec.Output = s.Output
	}
	spec.Input = without(spec.Input, s.Fixed)
	return spec
}

// without removes the fixed arguments from an input schema.
func without(schema json.RawMessage, fixed map[string]json.RawMessage) json.RawMessage {
	var keywords map[string]json.RawMessage
	if len(fixed) == 0 || json.Unmarshal(schema, &keywords) != nil {
		return schema
	}
	isFixed := func(name string) bool { return fixed[name] != nil }
	var properties map[string]json.RawMessage
	if json.Unmarshal(keywords["properties"], &properties) == nil {
		maps.DeleteFunc(properties, func(name string, _ json.RawMessage) bool { return isFixed(name) })
		keywords["properties"], _ = rawjson.Encode(properties)
	}
	var required []string
	if json.Unmarshal(keywords["required"], &required) == nil {
		if required = slices.DeleteFunc(required, isFixed); len(required) == 0 {
			delete(keywords, "required")
		} else {
			keywords["required"], _ = rawjson.Encode(required)
		}
	}
	for _, combination := range []string{"allOf", "anyOf", "oneOf"} {
		var branches []json.RawMessage
		if json.Unmarshal(keywords[combination], &branches) == nil {
			for i, branch := range branches {
				branches[i] = without(branch, fixed)
			}
			keywords[combination], _ = rawjson.Encode(branches)
		}
	}
	return rawjson.MustEncode(keywords)
}
