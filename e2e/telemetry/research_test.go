package telemetry_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
)

type object = map[string]any

// A library is a search service and the model that researches in it. Both count what they give.
type library struct {
	url string
	// searches leaves out the opening look, and true findings quote their page.
	searches, trueFindings   atomic.Int64
	sentences, trueSentences atomic.Int64
}

const libraryConfig = `
	search: {provider: tavily, api_key: test-key-0123456789, base_url: TOOLS_URL, per_second: 1000}
	fetch: {allow_private: true}`

var (
	facts       = map[string]string{"bridge": "The Harrow bridge is 420 metres long.", "tunnel": "The Wend tunnel runs for 3 kilometres under the river."}
	topicLine   = regexp.MustCompile(`Question: How long is the (\w+)`)
	findingLine = regexp.MustCompile(`(?m)^\[(\d+)\] .* says: "(.*)"$`)
)

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// tools serves the search service and its pages from the rig's tool server.
func (l *library) tools() rig.Tools {
	tools := rig.Tools{"search": rig.Read().Does(func(c *rig.Call) rig.Reply {
		results := []object{}
		if topic, ok := strings.CutPrefix(c.Arg("query"), "about "); ok {
			l.searches.Add(1)
			topic = strings.Fields(topic)[0]
			results = append(results, object{"title": topic, "url": l.url + "/" + topic, "content": "A snippet.", "score": 0.5})
		}
		return rig.OK(encode(object{"results": results}))
	})}
	for topic, fact := range facts {
		tools[topic] = rig.Read().Replies(rig.Reply{
			Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}},
			Body:   fmt.Sprintf("<html><head><title>%s</title></head><body><article><p>%s</p></article></body></html>", topic, fact),
		})
	}
	return tools
}

// reply invents one finding for each page, and one sentence for each part of the report.
func (l *library) reply(request scripted.Request) any {
	var schema struct{ Required []string }
	_ = json.Unmarshal(request.Schema, &schema)
	each := func(value any) object {
		all := object{}
		for _, key := range schema.Required {
			all[key] = value
		}
		return all
	}
	prompt, list := request.Text(), []object{}
	switch request.Task {
	case "extend":
		for _, topic := range []string{"bridge", "tunnel"} {
			list = append(list, object{"heading": "The " + topic, "question": "How long is the " + topic + "?", "research": true})
		}
		// This section is shown the others' findings, which must not count twice.
		list = append(list, object{"heading": "Advice", "question": "Which is shorter?", "research": false})
		return object{"title": "Crossings", "sections": list, "unmet": []string{}}
	case "query":
		topic := topicLine.FindStringSubmatch(prompt)[1]
		return object{"queries": []object{{"query": "about " + topic + " length"}, {"query": "about " + topic + " size"}}}
	case "extract":
		l.trueFindings.Add(1)
		for _, quote := range []string{facts[topicLine.FindStringSubmatch(prompt)[1]], "It was built on the Moon by giants."} {
			list = append(list, object{"quote": quote, "claim": quote, "confidence": "high"})
		}
		return object{"findings": list}
	case "assess":
		return object{"conflicts": list, "missing": "", "covered": true}
	case "grade":
		return each("supported")
	}
	if !slices.Contains(schema.Required, "sentences") {
		return each(object{"text": "", "cites": []int{1}})
	}
	for _, m := range findingLine.FindAllStringSubmatch(prompt, -1) {
		list = append(list, object{"text": m[2], "cites": []json.Number{json.Number(m[1])}})
	}
	l.trueSentences.Add(int64(len(list)))
	l.sentences.Add(int64(len(list)) + 1)
	return object{"sentences": append(list, object{"text": "It cost 987 million.", "cites": []int{1}})}
}
