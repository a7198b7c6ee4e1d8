package scope

import "testing"

func TestCovers(t *testing.T) {
	var s Scope
	s.Add("pay")
	for id, want := range map[string]bool{
		"pay": true, "pay/sub-1-0a1b2c": true, "pay/sub-1-0a1b2c/ask-2-ffffff": true, "pay/notice.1-0a1b2c": true,
		"payroll": false, "pay/march": false, "other": false,
	} {
		if s.Covers(id, true) != want {
			t.Errorf("%s: want %t", id, want)
		}
	}
	if s.HoldWrites(); s.Covers("pay", true) || !s.Covers("pay", false) {
		t.Error("with its writes held, a scope should cover reads alone")
	}
}
