package throttle

import (
	"net/http"
	"strconv"
	"testing"
	"time"
)

func FuzzRetryAfter(f *testing.F) {
	const date = "Sun, 06 Nov 1994 08:49:37 GMT"
	for _, seed := range []string{"120", " 0.5 ", "-1", "NaN", "Inf", "1e300", "0x1p4", "Sunday, 06-Nov-94 08:50:00 GMT", "Fri Dec 31 23:59:59 9999"} {
		f.Add(seed, date, int32(30))
	}
	f.Fuzz(func(t *testing.T, value, sent string, seconds int32) {
		const limit = time.Hour
		if got := RetryAfter(http.Header{"Retry-After": {value}, "Date": {sent}}, limit); got < 0 || got > limit {
			t.Fatalf("the wait is %v", got)
		}
		wait := time.Duration(seconds) * time.Second
		now, _ := http.ParseTime(date)
		for _, value := range []string{strconv.Itoa(int(seconds)), now.Add(wait).Format(http.TimeFormat)} {
			if got := RetryAfter(http.Header{"Retry-After": {value}, "Date": {date}}, limit); got != min(max(wait, 0), limit) {
				t.Fatalf("%s gives %v", value, got)
			}
		}
	})
}
