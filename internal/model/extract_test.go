package model

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const fence = "```"

var extractions = map[string]string{
	` {"n": 9007199254740993} `:                                  `{"n": 9007199254740993}`,
	`{"a":"<think>x</think> ` + fence + `"}`:                     `{"a":"<think>x</think> ` + fence + `"}`,
	byteOrderMark + `"text"`:                                     `"text"`,
	`<think>{"no":1}</think>{"a":"</think>"}`:                    `{"a":"</think>"}`,
	"maybe {\"no\": \n</think>\n\n[1]":                           `[1]`,
	`so {"no":1}</think>{"a":1}`:                                 `{"a":1}`,
	fence + "json\r\n42\r\n" + fence:                             `42`,
	fence + "\n{\"a\":\"" + fence + "\"}\n" + fence:              `{"a":"` + fence + `"}`,
	`See [1], use ${order.id} or {}: {"a":"}"} :-[ Done`:         `{"a":"}"}`,
	"Not {\"no\":1} but\n" + fence + "json\n{\"a\":1}\n" + fence: `{"a":1}`,
	`{"a":1} I repeat: {"a":1}`:                                  `{"a":1}`,

	``:                            ``,
	`No JSON here.`:               ``,
	`<think>{"a":1}`:              ``,
	`{"a":1} or {"a":2}`:          ``,
	`{"steps":[{"id":"a"},]}`:     ``,
	`{steps: [{"id":"a"}]}`:       ``,
	`{"a":1}, "b":2}`:             ``,
	`{"a":1} no: {"a":2`:          ``,
	`{"steps":[{"id":"a"}],} [1]`: ``,
}

func TestExtractJSON(t *testing.T) {
	for content, want := range extractions {
		got, err := ExtractJSON(content)
		if string(got) != want || (err != nil) != (want == "") {
			t.Errorf("ExtractJSON(%q) = %s, %v; want %s", content, got, err, want)
		}
	}
}

func TestCutJSONNeverYieldsAPart(t *testing.T) {
	for _, whole := range []string{`{"steps": [{"id": "a", "args": {"x": [1, "}"]}}, {"id": "b"}], "open": false}`, `[true, {"a": 1}, [2]]`} {
		for _, before := range []string{"", "Here: ", fence + "json\n", "<think>hm</think>"} {
			for end := range len(whole) {
				if got, err := ExtractJSON(before + whole[:end]); err == nil {
					t.Errorf("ExtractJSON(%q) = %s", before+whole[:end], got)
				}
			}
		}
	}
}

func TestDeepJSONIsRefused(t *testing.T) {
	nest := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	if _, err := ExtractJSON(nest(maxJSONDepth)); err != nil {
		t.Error(err)
	}
	for _, content := range []string{nest(maxJSONDepth + 1), nest(1e6), "see " + strings.Repeat("{", 1e6)} {
		if _, err := ExtractJSON(content); !errors.Is(err, errDeepJSON) {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzExtractJSON(f *testing.F) {
	for content := range extractions {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		got, err := ExtractJSON(content)
		if err != nil {
			return
		}
		if !json.Valid(got) || !strings.Contains(content, string(got)) {
			t.Fatalf("%q is not JSON taken from the reply", got)
		}
		for _, wrapped := range []string{string(got), "<think>hm</think>" + fence + "json\n" + string(got) + "\n" + fence} {
			if again, err := ExtractJSON(wrapped); string(again) != string(got) {
				t.Fatalf("ExtractJSON(%q) = %s, %v", wrapped, again, err)
			}
		}
	})
}
