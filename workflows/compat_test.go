package workflows

import (
	"encoding/json"
	"testing"
)

func TestStoredStatesKnowWhetherTheyAreUndos(t *testing.T) {
	for stored, want := range map[string]struct {
		undo   bool
		undoes int
	}{
		`{"goal": "g"}`:                     {false, 0},
		`{"undoes": {"": ""}}`:              {true, 0},
		`{"undoes": {"": "", "a": "key"}}`:  {true, 1},
		`{"undoes": {"a": "key"}}`:          {true, 1},
		`{"undo": true}`:                    {true, 0},
		`{"before": {"undoes": {"": ""}} }`: {false, 0},
	} {
		var s state
		if err := json.Unmarshal([]byte(stored), &s); err != nil || s.IsUndo != want.undo || len(s.Undoes) != want.undoes {
			t.Errorf("%s gave %t, %v, %v", stored, s.IsUndo, s.Undoes, err)
		}
	}
}

func TestStoredMessagesKnowTheirKind(t *testing.T) {
	for stored, want := range map[string]messageKind{
		`{"from": "r/1", "seq": 1, "number": true}`:                             nextVersion,
		`{"from": "r/1", "enter": {"entry": {"hash": "a"}}}`:                    addWrite,
		`{"from": "r/1", "open": {"version": 2, "run": "r/1"}, "version": {} }`: openGate,
		`{"from": "r/1", "close": true}`:                                        closeGate,
		`{"from": "r/1", "lull": {"open": 1}}`:                                  childIdle,
		`{"from": "r/1", "kind": "written"}`:                                    listWrites,
		`{"from": "r/1"}`:                                                       "",
	} {
		var m message
		if err := json.Unmarshal([]byte(stored), &m); err != nil || m.Kind != want || m.From != "r/1" || !m.complete() {
			t.Errorf("%s gave %+v, %v", stored, m, err)
		}
	}
}
