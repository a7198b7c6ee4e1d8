package meter

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
)

func TestOnlyTheStartOfAPromptCountsAsRepeated(t *testing.T) {
	// With its role, each message is 8 bytes or 2 tokens. So is each schema, and the reply.
	const one, two = `{"role":"user","content":"aaaa"}`, `{"role":"user","content":"bbbb"}`
	schema := func(text string) string { return `"response_format":{"json_schema":{"schema":` + text + `}},` }
	for name, c := range map[string]struct {
		bodies []string
		want   Reading
	}{
		"a chat that grows": {
			[]string{`"messages":[` + one + `]`, `"messages":[` + one + `,` + two + `]`},
			Reading{Calls: 2, Input: 6, Output: 4, Repeated: 2},
		},
		"a schema that changes": {
			[]string{schema(`{"a":10}`) + `"messages":[` + one + `]`, schema(`{"b":10}`) + `"messages":[` + one + `]`},
			Reading{Calls: 2, Input: 8, Output: 4},
		},
		"tools, however they are spaced": {
			[]string{`"tools":[ {"a": 10} , {"b": 100} ],"messages":[` + one + `]`},
			Reading{Calls: 1, Input: 7, Output: 2},
		},
	} {
		var m Meter
		m.Play(func(scripted.Request) scripted.Reply { return scripted.Reply{Content: "12345678"} })
		for _, body := range c.bodies {
			m.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/chat/completions", strings.NewReader("{"+body+"}")))
		}
		if got := m.Read(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
