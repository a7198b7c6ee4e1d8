package plan

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"30d", "1d12h", "99999d", "1.5h", "-1s", "0", "1d1d", "2562047h47m16.854775807s"} {
		f.Add(seed, uint16(30))
	}
	f.Fuzz(func(t *testing.T, text string, days uint16) {
		var d, again Duration
		err := d.UnmarshalJSON(must(json.Marshal(text)))
		if err == nil && (d < 0 || json.Unmarshal(must(json.Marshal(d)), &again) != nil || again != d) {
			t.Fatalf("%v reads back as %v", d, again)
		}
		std, stdErr := time.ParseDuration(text)
		if stdErr != nil || std < 0 {
			return
		}
		if err != nil || d.Std() != std {
			t.Fatalf("got %v, %v; want %v", d, err, std)
		}
		if std < 1000*time.Hour {
			if err := json.Unmarshal(fmt.Appendf(nil, `"%dd%s"`, days, std), &d); err != nil || d.Std() != time.Duration(days)*24*time.Hour+std {
				t.Fatalf("with %d days, got %v, %v", days, d, err)
			}
		}
	})
}

// FuzzDates checks that the date functions agree with each other and with the calendar.
func FuzzDates(f *testing.F) {
	// The clocks of Santiago skip midnight, and those of Lord Howe move by half an hour.
	zones := []string{"UTC", "America/Santiago", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "+05:30"}
	f.Add("2024-02-29", int16(365), uint8(0))
	f.Add("2026-03-28 02:30:00 +0100", int16(1), uint8(3))
	f.Add("2026-11-01T01:30:00.5-05:00", int16(-238), uint8(2))
	f.Add("2025-09-06T00:30", int16(1), uint8(1))
	f.Add("2025-09-07T00:30", int16(0), uint8(1))
	f.Add("9999-12-31T23:00:00Z", int16(-1), uint8(5))
	f.Fuzz(func(t *testing.T, text string, n int16, zone uint8) {
		scope := results(map[string]string{"t": string(must(json.Marshal(text))), "n": fmt.Sprint(n), "z": `"` + zones[int(zone)%len(zones)] + `"`})
		dateOf := func(expr string) (day time.Time, ok bool) {
			value, err := scope.Eval("date(" + expr + ", z)")
			if err != nil {
				return day, false
			}
			if day, err = time.Parse(`"2006-01-02"`, string(value)); err != nil {
				t.Fatalf("the date of %s is %s", expr, value)
			}
			return day, true
		}
		day, ok := dateOf("t")
		if !ok {
			return
		}
		if _, err := time.Parse("2006-01-02T15:04", text); err == nil && day.Format(time.DateOnly) != text[:10] {
			t.Fatalf("a local time moved to %v", day)
		}
		month := time.Date(day.Year(), day.Month()+time.Month(n), 1, 0, 0, 0, 0, time.UTC)
		monday := day
		for monday.Weekday() != time.Monday {
			monday = monday.AddDate(0, 0, -1)
		}
		for expr, want := range map[string]time.Time{
			"timestamp(t, z)":         day,
			"t.addDays(n, z)":         day.AddDate(0, 0, int(n)),
			"t.addMonths(n, z)":       month.AddDate(0, 0, min(day.Day(), month.AddDate(0, 1, -1).Day())-1),
			`t.startOf("day", z)`:     day,
			`t.startOf("week", z)`:    monday,
			`t.startOf("quarter", z)`: time.Date(day.Year(), (day.Month()-1)/3*3+1, 1, 0, 0, 0, 0, time.UTC),
		} {
			if got, ok := dateOf(expr); ok && !got.Equal(want) || !ok && want.Year() > 1 && want.Year() < 9999 && day.Year() > 1 {
				t.Fatalf("%s is on %v, want %v", expr, got, want)
			}
		}
		if days, err := scope.Eval("daysBetween(t, t.addDays(n, z), z)"); err == nil && string(days) != fmt.Sprint(n) {
			t.Fatalf("%d days later is %s days later", n, days)
		}
	})
}
