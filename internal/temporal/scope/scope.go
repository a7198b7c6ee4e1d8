// Package scope says which runs a worker makes calls for. A command's worker shares
// its task queue with every other run, but serves only those that the command names.
package scope

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Scope is a set of runs, with their children. The zero value is empty, and nil holds every run.
type Scope struct {
	mu        sync.Mutex
	all, held bool
	runs      []string
}

func (s *Scope) Add(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.runs, id) {
		s.runs = append(s.runs, id)
	}
}

func (s *Scope) AddAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = true
}

// HoldWrites takes every write out of the scope from now on.
func (s *Scope) HoldWrites() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
}

// childPath matches what a child's workflow id adds to that of its root.
var childPath = regexp.MustCompile(`^/.+-[0-9a-f]{6}$`)

// Covers reports whether the worker may make a call for a workflow.
func (s *Scope) Covers(workflowID string, write bool) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if write && s.held {
		return false
	}
	return s.all || slices.ContainsFunc(s.runs, func(id string) bool {
		rest, found := strings.CutPrefix(workflowID, id)
		return found && (rest == "" || childPath.MatchString(rest))
	})
}

type contextKey struct{}

func With(ctx context.Context, s *Scope) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the scope that With gave, or nil.
func From(ctx context.Context) *Scope {
	s, _ := ctx.Value(contextKey{}).(*Scope)
	return s
}
