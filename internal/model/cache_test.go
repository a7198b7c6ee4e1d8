package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// chatOf has a long first message, and then a short one for each further role.
func chatOf(roles string) (p wire.Prompt) {
	for role := range strings.FieldsSeq(roles) {
		p.Messages = append(p.Messages, wire.Message{Role: role, Content: "Short."})
	}
	p.Messages[0].Content = strings.Repeat("Long. ", 1000)
	return p
}

// marked returns the places of the messages that carry a marker.
func marked(t *testing.T, s sent, marker string) (places []int) {
	var body struct {
		Messages []struct{ Content json.RawMessage }
	}
	if err := json.Unmarshal([]byte(s.body), &body); err != nil {
		t.Fatal(err)
	}
	for i, m := range body.Messages {
		if text := string(m.Content); strings.HasPrefix(text, "[{"+marker+`,"text":"`) && strings.HasSuffix(text, `","type":"text"}]`) {
			places = append(places, i)
		}
	}
	return places
}

func TestCacheMarkersEndWhatOtherRequestsShare(t *testing.T) {
	const breakpoint, control = `"prompt_cache_breakpoint":{"mode":"explicit"}`, `"cache_control":{"type":"ephemeral"}`
	agent := chatOf("system user assistant tool assistant tool tool assistant tool")
	agent.Tools = withTools("look").Tools
	for name, marker := range map[string]string{"gpt-5.6-luna": breakpoint, "openai/gpt-7": breakpoint, "anthropic/claude-sonnet-5": control} {
		r := newRig(t, Endpoint{Name: name}, always(fine))
		for _, c := range []struct {
			prompt wire.Prompt
			want   []int
		}{
			{plain(), nil},
			{chatOf("system user"), []int{0}},
			{chatOf("system user assistant user"), []int{0, 1}},
			{agent, []int{0, 3, 6, 8}},
		} {
			r.ok(c.prompt)
			equal(t, marked(t, r.last(), marker), c.want)
			equal(t, r.last().has(`"prompt_cache_options":{"mode":"explicit"}`), marker == breakpoint)
		}
	}
	for _, name := range []string{"gpt-5.5", "gpt-4o", "gpt-35-turbo", "claude-sonnet-5", "deepseek-v4-pro"} {
		r := newRig(t, Endpoint{Name: name}, always(fine))
		r.ok(agent)
		lacks(t, r.last().body, "cache")
	}
}

func TestRefusedCacheMarkersAreDroppedAndTheFormatIsKept(t *testing.T) {
	p := chatOf("system user")
	p.Schema = json.RawMessage(looseSchema)
	for _, c := range []struct {
		name     string
		refusal  answer
		requests int
	}{
		{"gpt-5.6-terra", refuses(400, "prompt_cache_breakpoint is not supported on this model"), 2},
		{"anthropic/claude-sonnet-5", refuses(404, "No endpoints found that support cache control"), 2},
		{"gpt-5.6-terra", refuses(400, "content must be a string"), 4},
	} {
		r := newRig(t, Endpoint{Name: c.name}, unless("cache", c.refusal))
		r.ok(p)
		r.ok(p)
		equal(t, len(r.requests()), c.requests+1)
		holds(t, r.last().body, "json_schema")
	}
}

func TestAPriceOfTheUsersAllowsForCacheWrites(t *testing.T) {
	given := &plan.Price{Input: 4, Output: 20}
	equal(t, *Endpoint{Name: "gpt-5.6-sol", Price: given}.WithDefaults().Price, plan.Price{Input: 4, Output: 20, CacheWrite: 5})
	equal(t, *Endpoint{Name: "gpt-5.5", Price: given}.WithDefaults().Price, plan.Price{Input: 4, Output: 20})
}
