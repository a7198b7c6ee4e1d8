// Package tooltest is the one suite that every tool source passes. It counts
// calls on the tool's side, and checks what each kind of ending is taken to mean.
package tooltest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
)

// Secret is a value that a Source must know to be secret.
const Secret = "sk-suite-4f9a/1c+7e"

// A Source is a write tool whose other end calls Serve.
type Source struct {
	Tool tool.Tool
	// Cannot lists the behaviours that the source's protocol has no way to express.
	Cannot []Behaviour
}

// Eventually waits for a condition that another process brings about.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.Tick(10*time.Millisecond), time.After(2*time.Minute)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A probe makes calls that are recorded in one log.
type probe struct {
	*testing.T
	tool tool.Tool
	log  string
}

func (p probe) call(ctx context.Context, do Behaviour, value string) (json.RawMessage, error) {
	args, err := json.Marshal(request{do, p.log, json.RawMessage(value)})
	if err != nil {
		return nil, err
	}
	return p.tool.Call(ctx, args)
}

func (p probe) write(do Behaviour, value string) (json.RawMessage, error) {
	return p.call(tool.WithKey(p.Context(), "key-1"), do, value)
}

func (p probe) want(err error, outcome tool.Outcome, calls int) {
	p.Helper()
	if got, _ := tool.Classify(err); got != outcome {
		p.Errorf("outcome is %s (%v), want %s", got, err, outcome)
	}
	if got := len(recorded(p.log)); got != calls {
		p.Errorf("the tool saw %d calls, want %d", got, calls)
	}
}

func (p probe) wantResult(do Behaviour, value, want string) {
	p.Helper()
	result, err := p.write(do, value)
	// The two may differ in whether they escape HTML, which does not change a value.
	var got, wanted bytes.Buffer
	json.HTMLEscape(&got, result)
	json.HTMLEscape(&wanted, []byte(want))
	if err != nil || got.String() != wanted.String() {
		p.Errorf("result is %s (%v), want %s", result, err, want)
	}
}

func Run(t *testing.T, source Source) {
	for _, c := range cases {
		if slices.Contains(source.Cannot, c.needs) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			if c.needs == Huge && testing.Short() {
				t.Skip("-short leaves out the largest replies")
			}
			c.run(probe{t, source.Tool, filepath.Join(t.TempDir(), "calls")})
		})
	}
}

func reports(do Behaviour, outcome tool.Outcome) func(probe) {
	return func(p probe) {
		_, err := p.write(do, `"out of stock, says `+Secret+`"`)
		p.want(err, outcome, 1)
		if text := fmt.Sprint(err); !strings.Contains(text, "out of stock") || strings.Contains(text, Secret) {
			p.Errorf("error is %q, want the tool's words without the secret", text)
		}
	}
}

func overLimit(do Behaviour, limit string) func(probe) {
	return func(p probe) {
		_, err := p.write(do, "0")
		p.want(err, tool.Failed, 1)
		if !strings.Contains(fmt.Sprint(err), limit) {
			p.Errorf("error %q does not name the limit of %s", err, limit)
		}
	}
}

var cases = []struct {
	name  string
	needs Behaviour
	run   func(probe)
}{
	{"values and the key arrive exactly", Echo, func(p probe) {
		const value = `[9007199254740993,0.1,"$(id) ${x} 'é\"\n",null]`
		p.wantResult(Echo, value, `{"value":`+value+`}`)
		if calls := recorded(p.log); len(calls) != 1 || calls[0].Key != "key-1" {
			p.Errorf("the tool saw %+v, want one call with key-1", calls)
		}
	}},
	{"text is wrapped", Text, func(p probe) { p.wantResult(Text, `"a <b> c"`, `{"text":"a <b> c"}`) }},
	{"nothing is an empty object", Empty, func(p probe) { p.wantResult(Empty, `""`, `{}`) }},
	{"a secret in a result is masked", Echo, func(p probe) { p.wantResult(Echo, `"`+Secret+`"`, `{"value":"[redacted]"}`) }},
	{"a secret is masked however it is escaped", Echo, func(p probe) {
		p.wantResult(Echo, `"sk-suite-4f9a%2f1c\\u002B7e sk-suite-4f9a/1c&#43;7e"`, `{"value":"[redacted] [redacted]"}`)
	}},
	{"no part of a secret is left where an error is cut short", Fail, func(p probe) {
		// One of these lengths puts the cut inside a secret.
		for _, padding := range []string{"", "some words"} {
			_, err := p.write(Fail, `"`+padding+strings.Repeat(" "+Secret, 100)+`"`)
			if text := fmt.Sprint(err); !strings.Contains(text, "[redacted]") || strings.Contains(text, "sk-") || strings.Contains(text, "7e ") {
				p.Errorf("error is %q", text)
			}
		}
	}},
	{"a refusal is final", Refuse, reports(Refuse, tool.Refused)},
	{"a failure is final", Fail, reports(Fail, tool.Failed)},
	{"busy is not retried here", Busy, reports(Busy, tool.Busy)},
	{"a reply that nests too deep fails", Deep, overLimit(Deep, "64 levels")},
	{"a reply that is too large fails", Huge, overLimit(Huge, "32 MiB")},
	{"arguments that are no object are not sent", Echo, func(p probe) {
		for _, args := range []string{`[1]`, `"x"`, `{"do":`} {
			_, err := p.tool.Call(p.Context(), json.RawMessage(args))
			p.want(err, tool.Refused, 0)
		}
	}},
	{"a call that is over before it starts is not sent", Echo, func(p probe) {
		ctx, cancel := context.WithCancel(tool.WithKey(p.Context(), "key-1"))
		cancel()
		_, err := p.call(ctx, Echo, "1")
		p.want(err, tool.Busy, 0)
	}},
	{"a call whose lease has ended is not sent", Echo, func(p probe) {
		// The first call leaves a connection or a process that the second would go out on.
		p.wantResult(Echo, "1", `{"value":1}`)
		ended := lease.New(func(context.Context) error { return errors.New("the attempt has timed out") }, time.Now().Add(time.Hour))
		_, err := p.call(lease.With(tool.WithKey(p.Context(), "key-2"), ended), Echo, "2")
		p.want(err, tool.Busy, 1)
		p.wantResult(Echo, "3", `{"value":3}`)
		p.want(nil, tool.OK, 2)
	}},
	{"a crash is in doubt, is not sent again and does not break the next call", Crash, func(p probe) {
		// The first call leaves a connection that the second could be resent on.
		p.wantResult(Echo, "1", `{"value":1}`)
		_, err := p.write(Crash, "0")
		p.want(err, tool.Doubt, 2)
		_, err = p.write(Echo, "1")
		p.want(err, tool.OK, 3)
	}},
	{"giving up in mid-call is in doubt", Hang, func(p probe) {
		ctx, cancel := context.WithCancel(tool.WithKey(p.Context(), "key-1"))
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := p.call(ctx, Hang, "0")
			ended <- err
		}()
		Eventually(p.T, "the call arrives", func() bool { return len(recorded(p.log)) > 0 })
		cancel()
		p.want(<-ended, tool.Doubt, 1)
		p.wantResult(Echo, "1", `{"value":1}`)
	}},
	{"parallel calls get their own results", Echo, func(p probe) {
		const n = 8
		var calls sync.WaitGroup
		for i := range n {
			calls.Go(func() { p.wantResult(Echo, fmt.Sprint(i), fmt.Sprintf(`{"value":%d}`, i)) })
		}
		calls.Wait()
		p.want(nil, tool.OK, n)
	}},
}
