package inspect

import (
	"strings"
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"30d": "2026-03-01T12:00:00Z", "90m": "2026-03-31T10:30:00Z", "2026-03-02": "2026-03-02T00:00:00Z",
		"2026-03-02T09:00:00+01:00": "2026-03-02T08:00:00Z", "60000d": "1970-01-01T00:00:00Z",
		"": "give an age", "30": "give an age", "-3d": "give an age", "a week": "give an age",
		"-1h": "not in the past", "0d": "not in the past", "2027-01-01": "not in the past",
	} {
		since, err := parseSince(text, now)
		got := since.UTC().Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("--since %q gave %q, want %q", text, got, want)
		}
	}
}
