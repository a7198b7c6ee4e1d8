package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"
)

type Tools map[string]Tool

// A Tool is one endpoint, and its entry in the config.
type Tool struct {
	Writes bool
	// Idempotent says so in the config, and makes calls with one key one effect.
	Idempotent bool
	// Keys is YAML with more keys for the entry, such as "timeout: 1s".
	Keys string
	// Handle answers the calls, concurrently. Without it the result is the arguments.
	Handle func(*Call) Reply
}

// Read returns a read that gives these results in turn, and then the last for ever.
func Read(results ...string) Tool {
	if len(results) == 0 {
		return Tool{}
	}
	replies := make([]Reply, len(results))
	for i, result := range results {
		replies[i] = OK(result)
	}
	return Tool{}.Replies(replies...)
}

// Write is like Read, for a write that is not idempotent.
func Write(results ...string) Tool {
	tool := Read(results...)
	tool.Writes = true
	return tool
}

// With returns the tool with more keys.
func (t Tool) With(keys string) Tool {
	t.Keys += "\n" + keys
	return t
}

// Does returns the tool with another handler.
func (t Tool) Does(handle func(*Call) Reply) Tool {
	t.Handle = handle
	return t
}

// Replies returns the tool, giving these replies in turn and then the last for ever.
func (t Tool) Replies(replies ...Reply) Tool {
	return t.Does(func(c *Call) Reply { return replies[min(c.N, len(replies))-1] })
}

// A Reply is a tool's answer. A call that gets a 2xx has had its effect.
type Reply struct {
	// Status defaults to 200.
	Status int
	Body   string
	Header http.Header
	// Cut drops the connection in place of an answer.
	Cut bool
}

func OK(body string) Reply { return Reply{Body: body} }

func Fail(status int) Reply { return Reply{Status: status, Body: http.StatusText(status)} }

// A Call is one request, as the tool saw it.
type Call struct {
	Tool string
	// N counts this tool's calls from 1.
	N    int
	Args json.RawMessage
	Key  string
	At   time.Time
	// Context ends when the caller hangs up.
	Context context.Context

	rig     *Rig
	applied bool
}

// Arg returns one argument: a string's text, or any other value as JSON.
func (c *Call) Arg(name string) string {
	var args map[string]json.RawMessage
	var text string
	if json.Unmarshal(c.Args, &args) == nil && json.Unmarshal(args[name], &text) == nil {
		return text
	}
	return string(args[name])
}

// Apply counts the call's effect now, for a handler that goes on to block or fail.
func (c *Call) Apply() {
	r := c.rig
	r.mu.Lock()
	defer r.mu.Unlock()
	sameKey := func(o *Call) bool { return o.applied && o.Tool == c.Tool && o.Key == c.Key }
	if !r.options.Tools[c.Tool].Idempotent || !slices.ContainsFunc(r.calls, sameKey) {
		c.applied = true
	}
}

func (r *Rig) serveTool(w http.ResponseWriter, request *http.Request) {
	args, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	c := &Call{
		Tool: request.PathValue("name"), Args: args, Key: request.Header.Get("Idempotency-Key"),
		At: time.Now(), Context: request.Context(), rig: r,
	}
	r.mu.Lock()
	r.counts[c.Tool]++
	c.N, r.calls = r.counts[c.Tool], append(r.calls, c)
	handle := r.options.Tools[c.Tool].Handle
	r.mu.Unlock()

	reply, leave := OK(string(args)), r.enter(c.Context, c.Tool+c.Key+string(args))
	if handle != nil {
		reply = handle(c)
	}
	leave()
	if reply.Cut {
		panic(http.ErrAbortHandler)
	}
	status := cmp.Or(reply.Status, http.StatusOK)
	if status < http.StatusMultipleChoices {
		c.Apply()
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply.Body)
}

// enter notes that an attempt at a call is being answered, until leave is called.
func (r *Rig) enter(ctx context.Context, call string) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answering[ctx] = call
	awaited := map[string]bool{}
	for ctx, call := range r.answering {
		if ctx.Err() == nil {
			awaited[call] = true
		}
	}
	r.peak = max(r.peak, len(awaited))
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.answering, ctx)
	}
}

// Peak returns the most tool and model calls that were being answered at once. A handler
// may outlast an attempt that timed out, so two attempts at one call count once, and one
// whose caller has hung up does not count.
func (r *Rig) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

// Calls returns the requests to a tool in their order, or with "" those to all.
func (r *Rig) Calls(tool string) []*Call { return r.choose(tool, false) }

// Effects returns those of Calls that had an effect.
func (r *Rig) Effects(tool string) []*Call { return r.choose(tool, true) }

func (r *Rig) choose(tool string, onlyApplied bool) []*Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.calls), func(c *Call) bool {
		return (tool != "" && c.Tool != tool) || (onlyApplied && !c.applied)
	})
}

// WantCalls checks the number of Calls.
func (r *Rig) WantCalls(tool string, want int) {
	r.t.Helper()
	if got := len(r.Calls(tool)); got != want {
		r.t.Errorf("%s got %d calls, want %d", cmp.Or(tool, "the tools"), got, want)
	}
}

// WantEffects checks the number of Effects.
func (r *Rig) WantEffects(tool string, want int) {
	r.t.Helper()
	if got := len(r.Effects(tool)); got != want {
		r.t.Errorf("%s had %d effects, want %d", cmp.Or(tool, "the tools"), got, want)
	}
}
