// Package tools serves the HTTP tools that every side calls, and judges from
// their side whether a job was done.
package tools

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/bench/internal/work"
)

//go:embed planward.yaml
var config string

// Config returns a planward.yaml for tools that are served under base.
func Config(base string) []byte { return []byte(strings.ReplaceAll(config, "BASE", base)) }

// A Server answers POST /TOOL.
type Server struct {
	mu      sync.Mutex
	runs    map[string]*run
	done    int
	onWrite func(from netip.AddrPort, tool string)
}

type run struct {
	job    work.Job
	steps  map[string]*step
	faults []string
}

type step struct {
	work.Step
	calls, effects int
	keys           []string
	done           bool
}

func New() *Server { return &Server{runs: map[string]*run{}} }

// Expect readies the tools for a job.
func (s *Server) Expect(job work.Job) {
	r := &run{job: job, steps: make(map[string]*step, len(job.Steps))}
	for _, st := range job.Steps {
		r.steps[st.ID] = &step{Step: st}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[job.Run] = r
}

func (s *Server) Job(id string) (work.Job, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runs[id]; r != nil {
		return r.job, true
	}
	return work.Job{}, false
}

// OnWrite sets what is called after a write has happened and before its reply.
func (s *Server) OnWrite(hook func(from netip.AddrPort, tool string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onWrite = hook
}

// Done counts the steps, of all jobs so far, that have been done.
func (s *Server) Done() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.done
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tool := strings.TrimPrefix(r.URL.Path, "/")
	var args work.Args
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	st, done, err := s.begin(tool, args)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	if tool != work.Paid {
		time.Sleep(st.Takes)
		if hook := s.finish(st, r.Header.Get("Idempotency-Key")); hook != nil && tool != work.Read {
			hook(netip.MustParseAddrPort(r.RemoteAddr), tool)
		}
		done = true
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(work.JSON(work.Result{Token: work.Token(args.Run, args.Step), Done: done}))
}

// begin checks a call against its job, and says whether its step is done already.
func (s *Server) begin(tool string, args work.Args) (st *step, done bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runs[args.Run]
	if r == nil {
		return nil, false, fmt.Errorf("there is no run %q", args.Run)
	}
	switch st = r.steps[args.Step]; {
	case st == nil:
		err = fmt.Errorf("there is no step %q", args.Step)
	case tool == work.Paid:
		return st, st.done, nil
	case tool != st.Tool:
		err = fmt.Errorf("step %s called %s and not %s", st.ID, tool, st.Tool)
	case slices.ContainsFunc(st.Needs, func(need string) bool { return !r.steps[need].done }):
		err = fmt.Errorf("step %s began before all of %v were done", st.ID, st.Needs)
	case !slices.Equal(args.After, r.job.RightArgs(st.Step).After):
		err = fmt.Errorf("step %s was not given the results of %v", st.ID, st.Needs)
	default:
		st.calls++
		return st, st.done, nil
	}
	r.faults = append(r.faults, err.Error())
	return nil, false, err
}

func (s *Server) finish(st *step, key string) (hook func(from netip.AddrPort, tool string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st.Tool == work.Pay || st.Tool == work.Put && (key == "" || !slices.Contains(st.keys, key)) {
		st.effects++
		st.keys = append(st.keys, key)
	}
	if !st.done {
		st.done = true
		s.done++
	}
	return s.onWrite
}

// A Tally is what the tools saw of some runs.
type Tally struct {
	// Missing counts the steps never done, Resent the calls beyond one a step, and
	// Twice the writes that took effect more than once.
	Done, Missing, Resent, Twice int
	// Faults are the calls that were out of order or had the wrong arguments.
	Faults []string
}

// Err is nil if every step was done, in order, and no write happened twice.
func (t Tally) Err() error {
	switch {
	case len(t.Faults) > 0:
		return fmt.Errorf("the tools refused %d calls; the first: %s", len(t.Faults), t.Faults[0])
	case t.Twice > 0:
		return fmt.Errorf("%d writes happened twice", t.Twice)
	case t.Missing > 0:
		return fmt.Errorf("%d steps never reached the tools", t.Missing)
	}
	return nil
}

// Tally adds up what became of expected runs.
func (s *Server) Tally(runs ...string) (t Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range runs {
		r := s.runs[id]
		t.Faults = append(t.Faults, r.faults...)
		for _, st := range r.steps {
			if st.done {
				t.Done++
			} else {
				t.Missing++
			}
			t.Resent += max(st.calls-1, 0)
			if st.effects > 1 {
				t.Twice++
			}
		}
	}
	return t
}
