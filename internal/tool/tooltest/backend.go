package tooltest

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/planward/planward/internal/tool"
)

// A Behaviour is what a call asks the tool under test to do.
type Behaviour string

// The behaviours. A source expresses each in its own protocol.
const (
	// Echo, Deep and Huge reply with JSON, Text with text and Empty with nothing.
	Echo  Behaviour = "echo"
	Deep  Behaviour = "deep"
	Huge  Behaviour = "huge"
	Text  Behaviour = "text"
	Empty Behaviour = "empty"
	// Refuse, Fail and Busy report an error, with the reply as its message.
	Refuse Behaviour = "refuse"
	Fail   Behaviour = "fail"
	Busy   Behaviour = "busy"
	// Crash dies without a reply, and Hang never answers.
	Crash Behaviour = "crash"
	Hang  Behaviour = "hang"
)

type request struct {
	Do Behaviour `json:"do"`
	// Log is the file where the tool records the call. It may be in another process.
	Log   string          `json:"log"`
	Value json.RawMessage `json:"value,omitempty"`
}

// received is the tool's own record of one call.
type received struct {
	Key  string          `json:"key"`
	Args json.RawMessage `json:"args"`
}

// Serve is the tool's side of a call. It records the call, and returns what
// the source should do and say.
func Serve(ctx context.Context, args json.RawMessage, key string) (Behaviour, []byte) {
	var r request
	if err := json.Unmarshal(args, &r); err != nil {
		return Fail, []byte(err.Error())
	}
	if err := record(r.Log, received{key, args}); err != nil {
		return Fail, []byte(err.Error())
	}
	switch r.Do {
	case Echo:
		return r.Do, []byte(`{"value":` + string(r.Value) + `}`)
	case Deep:
		return r.Do, []byte(strings.Repeat(`{"a":`, 65) + "1" + strings.Repeat("}", 65))
	case Huge:
		return r.Do, []byte(`{"a":"` + strings.Repeat("x", tool.MaxReplyBytes) + `"}`)
	case Hang:
		<-ctx.Done()
	}
	var text string
	_ = json.Unmarshal(r.Value, &text) // no value is no text
	return r.Do, []byte(text)
}

func record(path string, call received) error {
	line, err := json.Marshal(call)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(append(line, '\n'))
	return err
}

func recorded(path string) []received {
	data, _ := os.ReadFile(path) // no file is no call
	var calls []received
	for line := range bytes.Lines(data) {
		var call received
		if json.Unmarshal(line, &call) == nil {
			calls = append(calls, call)
		}
	}
	return calls
}
