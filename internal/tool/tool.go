// Package tool holds what every tool source shares: the interface, the call's
// idempotency key, and the errors that say whether a failed call had an effect.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/planward/planward/plan"
)

// MaxReplyBytes is the largest reply that a tool may give.
const MaxReplyBytes = 32 << 20

// A Tool makes one attempt at a call. It never retries.
type Tool interface {
	Spec() plan.Tool
	Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error)
}

// New returns a tool that refuses arguments which are no JSON object, and passes the others to call.
func New(spec plan.Tool, call func(context.Context, json.RawMessage) (json.RawMessage, error)) Tool {
	return &checked{spec, call}
}

type checked struct {
	spec plan.Tool
	call func(context.Context, json.RawMessage) (json.RawMessage, error)
}

func (t *checked) Spec() plan.Tool { return t.spec }

func (t *checked) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	args, err := Object(args)
	if err != nil {
		return nil, err
	}
	return t.call(ctx, args)
}

// Outcome says how an attempt ended.
type Outcome string

const (
	// OK means that the tool gave a result.
	OK Outcome = "ok"
	// Refused is final, and the call surely had no effect.
	Refused Outcome = "refused"
	// Failed is final: the tool reported an error, perhaps after some effect.
	Failed Outcome = "failed"
	// Busy means that the call surely had no effect, and may work later.
	Busy Outcome = "busy"
	// Doubt means that nobody knows whether the call had an effect.
	Doubt Outcome = "doubt"
)

// Error is a failure with a known outcome. Any other error is in doubt.
type Error struct {
	Outcome Outcome
	// RetryAfter is the wait that the tool asked for, if any.
	RetryAfter time.Duration
	// Conflict marks a refusal such as HTTP's 409, which a service also gives to a key whose first call it is still handling.
	Conflict bool
	Err      error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Classify returns the outcome of an attempt that ended with err.
func Classify(err error) (Outcome, time.Duration) {
	if err == nil {
		return OK, 0
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Outcome, known.RetryAfter
	}
	return Doubt, 0
}

func IsConflict(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Conflict
}

// ErrSignIn is wrapped by the refusal of a call that can be made once a person has signed in.
var ErrSignIn = errors.New("needs a sign-in")

type keyContext struct{}

// WithKey attaches a write's idempotency key to its call.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyContext{}, key)
}

// Key returns the call's idempotency key. A read has none.
func Key(ctx context.Context) string {
	key, _ := ctx.Value(keyContext{}).(string)
	return key
}
