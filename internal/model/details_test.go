package model

import "testing"

const lookCall = `"tool_calls":[{"id":"a","function":{"name":"look"}}]`

func TestReasoningDetailsGoBackWhole(t *testing.T) {
	const blocks = `[{"format":"claude","index":0,"signature":"c2ln","text":"Let me look.","type":"reasoning.text"},` +
		`{"index":0,"summary":"In short.","type":"reasoning.summary"},` +
		`{"data":"AA==","id":"a","index":0,"type":"reasoning.encrypted"},{"data":"BB==","id":"a","index":0,"type":"reasoning.encrypted"}]`
	piece := func(block string) string { return `{"choices":[{"delta":{"reasoning_details":[` + block + `]}}]}` }
	for _, reply := range []answer{
		says(`{"reasoning":"Let me look.","reasoning_details":`+blocks+`,`+lookCall+`}`, "tool_calls"),
		streams(
			piece(`{"type":"reasoning.text","text":"","signature":"","format":"claude","index":0}`),
			piece(`{"type":"reasoning.text","text":"Let me","index":0}`),
			piece(`{"type":"reasoning.text","text":" look.","format":null,"index":0}`),
			piece(`{"type":"reasoning.text","signature":"c2ln","index":0}`),
			piece(`{"type":"reasoning.summary","summary":"In ","index":0}`),
			piece(`{"type":"reasoning.summary","summary":"short.","index":0}`),
			piece(`{"type":"reasoning.encrypted","data":"AA==","id":"a","index":0}`),
			piece(`{"type":"reasoning.encrypted","data":"BB==","id":"a","index":0}`),
			`{"choices":[{"delta":{`+lookCall+`},"finish_reason":"tool_calls"}]}`),
	} {
		r := newRig(t, Endpoint{}, always(reply))
		r.ok(after(t, r.ok(withTools("look")).Message))
		holds(t, r.last().body, `"reasoning_details":`+blocks)
		lacks(t, r.last().body, "reasoning_content")
	}
}

func TestRefusedReasoningDetailsAreLeftOut(t *testing.T) {
	turn := looked("hm")
	turn.ReasoningDetails = []byte(`[{"type":"reasoning.text","text":"hm"}]`)
	for _, message := range []string{"property 'reasoning_details' is unsupported", "Invalid `signature` in `thinking` block"} {
		r := newRig(t, Endpoint{}, unless("reasoning_details", refuses(400, message)))
		r.ok(after(t, turn))
		equal(t, len(r.requests()), 2)
	}
}
