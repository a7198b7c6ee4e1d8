package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
)

const maxArgsBytes = 1 << 20

type tool func(*database, args) (any, error)

type call struct {
	Tool string `json:"tool"`
	// Outcome is "read", "wrote", "refused", or "repeated" for a key that was seen before.
	Outcome string `json:"outcome"`
}

type server struct {
	out io.Writer

	mu    sync.Mutex
	db    *database
	calls []call
	// replies holds the reply to each write that was done, by tool and idempotency key.
	replies map[[2]string][]byte
}

// newServer serves each tool at POST /NAME, and prints a line to out for each call.
func newServer(db *database, out io.Writer) http.Handler {
	s := &server{out: out, db: db, calls: []call{}, replies: map[[2]string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /db", s.show(s.db))
	mux.HandleFunc("GET /calls", s.show(&s.calls))
	for name, t := range reads {
		mux.HandleFunc("POST /"+name, s.serve(name, t, false))
	}
	for name, t := range writes {
		mux.HandleFunc("POST /"+name, s.serve(name, t, true))
	}
	return mux
}

func (s *server) show(value any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		reply, _ := json.Marshal(value)
		s.mu.Unlock()
		send(w, reply)
	}
}

func (s *server) serve(name string, t tool, write bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var a args
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxArgsBytes)).Decode(&a); err != nil {
			http.Error(w, "send the arguments as a JSON object: "+err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := s.call(name, t, write, r.Header.Get("Idempotency-Key"), a)
		if err != nil {
			// To planward, a 4xx says that the call surely had no effect.
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		send(w, reply)
	}
}

func (s *server) call(name string, t tool, write bool, key string, a args) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply, ok := s.replies[[2]string{name, key}]; ok {
		s.record(name, "repeated")
		return reply, nil
	}
	result, err := t(s.db, a)
	if err != nil {
		s.record(name, "refused")
		return nil, err
	}
	reply, _ := json.Marshal(result)
	if !write {
		s.record(name, "read")
		return reply, nil
	}
	if key != "" {
		s.replies[[2]string{name, key}] = reply
	}
	s.record(name, "wrote")
	return reply, nil
}

func (s *server) record(name, outcome string) {
	s.calls = append(s.calls, call{name, outcome})
	fmt.Fprintf(s.out, "%-8s %s\n", outcome, name)
}

func send(w http.ResponseWriter, reply []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}
