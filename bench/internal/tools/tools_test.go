package tools

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/bench/internal/work"
)

func TestTheToolsCatchWorkThatWasNotDoneRight(t *testing.T) {
	job := work.Chain(3, work.Read, work.Put, work.Pay)
	job.Run = "run"
	type call struct {
		step int
		key  string
		// guess sends a token that the step before did not give.
		guess bool
	}
	for name, c := range map[string]struct {
		calls []call
		want  string
	}{
		"in order":                     {[]call{{step: 0}, {step: 1}, {step: 2}}, "<nil>"},
		"a read and a keyed put again": {[]call{{step: 0}, {step: 0}, {step: 1, key: "k"}, {step: 1, key: "k"}, {step: 2}}, "<nil>"},
		"a put with another key":       {[]call{{step: 0}, {step: 1, key: "k"}, {step: 1, key: "l"}, {step: 2}}, "1 writes happened twice"},
		"a put with no key":            {[]call{{step: 0}, {step: 1}, {step: 1}, {step: 2}}, "1 writes happened twice"},
		"a payment again":              {[]call{{step: 0}, {step: 1}, {step: 2, key: "k"}, {step: 2, key: "k"}}, "1 writes happened twice"},
		"out of order":                 {[]call{{step: 1}, {step: 0}, {step: 1}, {step: 2}}, "s1 began before"},
		"a result not passed on":       {[]call{{step: 0}, {step: 1, guess: true}}, "s1 was not given the results"},
		"a step left out":              {[]call{{step: 0}, {step: 1}}, "1 steps never reached"},
	} {
		s := New()
		s.Expect(job)
		for _, call := range c.calls {
			step := job.Steps[call.step]
			args := job.RightArgs(step)
			if call.guess {
				args.After = []string{"guess"}
			}
			r := httptest.NewRequest(http.MethodPost, "/"+step.Tool, bytes.NewReader(work.JSON(args)))
			r.Header.Set("Idempotency-Key", call.key)
			s.ServeHTTP(httptest.NewRecorder(), r)
		}
		if got := fmt.Sprint(s.Tally(job.Run).Err()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
