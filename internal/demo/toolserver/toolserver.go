// Package toolserver serves Go functions as the HTTP tools of a demo, and
// keeps a record of every call and effect for counting on the tools' side.
package toolserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const maxBodyBytes = 1 << 20

// A Call is one request to a tool, whatever came of it.
type Call struct {
	Tool string `json:"tool"`
	// Args is a JSON string holding the body, if the body was not JSON.
	Args   json.RawMessage `json:"args"`
	Key    string          `json:"idempotency_key,omitempty"`
	Status int             `json:"status"`
}

// String is one line that is safe to print on a terminal.
func (c Call) String() string {
	var args strings.Builder
	for _, r := range string(c.Args) {
		if unicode.IsGraphic(r) {
			args.WriteRune(r)
		} else {
			args.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return fmt.Sprintf("%s %s -> %d", c.Tool, &args, c.Status)
}

// An Effect is a call that changed something.
type Effect struct {
	Call
	// Text says what changed, in plain words.
	Text string `json:"text"`
}

// A Server runs one call at a time, so its tools need no locks of their own.
// It also answers GET /calls and GET /effects with its record.
type Server struct {
	// OnCall, if set before serving, is told of each call.
	OnCall func(Call)

	mux     *http.ServeMux
	mu      sync.Mutex
	calls   []Call
	effects []Effect
}

func New() *Server {
	s := &Server{mux: http.NewServeMux()}
	s.mux.HandleFunc("GET /calls", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.Calls()) })
	s.mux.HandleFunc("GET /effects", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.Effects()) })
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Calls returns every call so far, in order.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Call{}, s.calls...)
}

// Effects returns every change so far, in order.
func (s *Server) Effects() []Effect {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Effect{}, s.effects...)
}

type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

// Refuse returns the error with which a tool turns a call down.
func Refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// Read serves POST /name with a function that changes nothing.
func Read[In, Out any](s *Server, name string, read func(In) (Out, error)) {
	Write(s, name, func(in In) (Out, string, error) {
		out, err := read(in)
		return out, "", err
	})
}

// Write serves POST /name with a function that also says what it changed. It
// runs for every call, so a write that is sent twice shows twice.
func Write[In, Out any](s *Server, name string, write func(In) (Out, string, error)) {
	serve(s, name, func(_ Call, in In) (Out, string, error) { return write(in) })
}

// IdempotentWrite is Write, except that a call with an Idempotency-Key that it
// has seen gets the first call's result and changes nothing.
func IdempotentWrite[In comparable, Out any](s *Server, name string, write func(In) (Out, string, error)) {
	type first struct {
		in  In
		out Out
	}
	seen := map[string]first{}
	serve(s, name, func(call Call, in In) (Out, string, error) {
		if was, ok := seen[call.Key]; ok {
			if was.in != in {
				return was.out, "", Refuse(http.StatusUnprocessableEntity, "this Idempotency-Key was used with other arguments")
			}
			return was.out, "", nil
		}
		out, effect, err := write(in)
		if err == nil && call.Key != "" {
			seen[call.Key] = first{in, out}
		}
		return out, effect, err
	})
}

func serve[In, Out any](s *Server, name string, tool func(Call, In) (Out, string, error)) {
	s.mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
		call := Call{Tool: name, Key: r.Header.Get("Idempotency-Key"), Status: http.StatusOK}
		var (
			in     In
			result any
			effect string
			err    error
		)
		call.Args, err = decode(http.MaxBytesReader(w, r.Body, maxBodyBytes), &in)

		s.mu.Lock()
		if err == nil {
			result, effect, err = tool(call, in)
		}
		if err != nil {
			refused := refusal{http.StatusBadRequest, err.Error()}
			errors.As(err, &refused)
			call.Status, result = refused.status, map[string]string{"error": refused.text}
		} else if effect != "" {
			s.effects = append(s.effects, Effect{call, effect})
		}
		s.calls = append(s.calls, call)
		if s.OnCall != nil {
			s.OnCall(call)
		}
		s.mu.Unlock()
		reply(w, call.Status, result)
	})
}

// decode also returns the arguments as they are to be recorded.
func decode(body io.Reader, into any) (json.RawMessage, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return json.RawMessage("null"), fmt.Errorf("read the arguments: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	var args bytes.Buffer
	if err := json.Compact(&args, data); err != nil {
		text, _ := json.Marshal(string(data))
		return text, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		return args.Bytes(), fmt.Errorf("bad arguments: %w", err)
	}
	return args.Bytes(), nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
