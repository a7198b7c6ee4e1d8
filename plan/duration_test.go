package plan

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "0d": 0,
		"": refused, "30": refused, "d": refused, "-1d": refused, "1.5d": refused, "1h1d": refused, "1d5": refused, "999999d": refused,
	} {
		var got Duration
		err := json.Unmarshal([]byte(strconv.Quote(text)), &got)
		if want == refused {
			if err == nil || !strings.Contains(err.Error(), strconv.Quote(text)+" is not a duration") {
				t.Errorf("%q gives %s and the error %v", text, got, err)
			}
		} else if err != nil || got.Std() != want {
			t.Errorf("%q gives %s and the error %v, want %s", text, got, err, want)
		}
	}
}
