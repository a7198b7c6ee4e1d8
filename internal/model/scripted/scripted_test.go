package scripted_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
)

var request = model.Request{Run: "kettle 100%", Task: "plan", MaxTokens: 99, Prompt: wire.Prompt{
	Messages: []wire.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: "Hello."}},
	Schema:   json.RawMessage(`{"type":"object"}`),
	Tools:    []wire.ToolOffer{{Name: "look"}},
}}

func ask(t *testing.T, stream bool, script func(scripted.Request) scripted.Reply) (model.Reply, error) {
	server := httptest.NewServer(scripted.Handler(script))
	defer server.Close()
	endpoint := model.Endpoint{BaseURL: server.URL + "/any/v1", Name: scripted.Model, Stream: stream}
	return model.NewClient(endpoint).Complete(t.Context(), request)
}

func TestTheScriptSeesTheCallAndTheClientItsReply(t *testing.T) {
	calls := []wire.ToolCall{{ID: "a", Name: "look", Arguments: `{"n":1}`, Extra: json.RawMessage(`{"s":1}`)}, {ID: "b", Name: "look", Arguments: "{}"}}
	for _, stream := range []bool{false, true} {
		got, err := ask(t, stream, func(r scripted.Request) scripted.Reply {
			seen := []any{r.Run, r.Task, r.Model, r.MaxTokens, r.Text(), r.Tools, string(r.Schema)}
			want := []any{"kettle 100%", "plan", "scripted", 99, "Be brief.\nHello.", []string{"look"}, `{"type":"object"}`}
			if diff := cmp.Diff(want, seen); diff != "" {
				t.Error(diff)
			}
			return scripted.Reply{Content: "Looking.", ToolCalls: calls, OutputTokens: 12}
		})
		want := model.Reply{
			Message: wire.Message{Role: "assistant", Content: "Looking.", ToolCalls: calls},
			Usage:   model.Usage{Input: 4, Output: 12, Known: true},
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestAScriptCanFail(t *testing.T) {
	for _, c := range []struct {
		reply scripted.Reply
		want  model.Error
	}{
		{scripted.Reply{Status: 429, Header: http.Header{"Retry-After": {"2"}}}, model.Error{Outcome: wire.ModelDown, RetryAfter: 2 * time.Second, Usage: model.Usage{Known: true}}},
		{scripted.Reply{Status: 429, Body: `{"error":{"type":"insufficient_quota"}}`}, model.Error{Outcome: wire.ModelBlocked, Usage: model.Usage{Known: true}}},
		{scripted.Reply{Content: "{", Finish: "length", NoUsage: true}, model.Error{Outcome: wire.ModelCutOff}},
	} {
		_, err := ask(t, false, func(scripted.Request) scripted.Reply { return c.reply })
		got, ok := errors.AsType[*model.Error](err)
		if !ok {
			t.Fatalf("%+v gave %v", c.reply, err)
		}
		if got.Message = ""; *got != c.want {
			t.Errorf("got %+v, want %+v", *got, c.want)
		}
	}
}
