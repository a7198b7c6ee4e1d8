package plan

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A zone must resolve where the system has no zone files.

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/ncruces/go-strftime"
)

// A moment is a time as the clocks of one zone show it, or a plain date.
// A plan holds a plain date as text, such as "2026-01-31", which sorts as dates do.
type moment struct {
	// Time is in UTC for a plain date, where every day has a midnight.
	time.Time
	plain bool
	zone  *time.Location
}

// onMoment makes a function that takes a time, then so many other arguments, and then perhaps a zone.
func onMoment(others int, f func(m moment, args []ref.Val) ref.Val) func(*evaluator, []ref.Val) ref.Val {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		if len(args) <= others || len(args) > others+2 {
			return nil
		}
		zone := time.UTC
		if len(args) == others+2 {
			name, ok := args[others+1].(types.String)
			if !ok {
				return nil
			}
			if zone = findZone(string(name)); zone == nil {
				return types.NewErr(`%q is not a time zone: write one like "Europe/Berlin", "UTC" or "+05:30"`, excerpt(string(name)))
			}
		}
		m, err := momentOf(args[0], zone)
		if err != nil {
			return types.WrapErr(err)
		}
		return f(m, args[1:others+1])
	}
}

var zones = must(lru.New[string, *time.Location](64))

// findZone returns nil for "Local" too, since two workers must agree.
func findZone(name string) *time.Location {
	zone, known := zones.Get(name)
	if known || name == "" || name == "Local" {
		return zone
	}
	if at, err := time.Parse("-07:00", name); err == nil {
		_, offset := at.Zone()
		zone = time.FixedZone(name, offset)
	} else {
		zone, _ = time.LoadLocation(name)
	}
	zones.Add(name, zone)
	return zone
}

// beforeOffset matches the space that some services put between a time and its offset.
var beforeOffset = regexp.MustCompile(` ([-+][0-9:]+)$`)

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04",
}

// momentOf reads a timestamp, seconds since 1970, or ISO 8601 text. Text with no offset is a time in zone.
func momentOf(v ref.Val, zone *time.Location) (moment, error) {
	m := moment{zone: zone}
	switch v := v.(type) {
	case types.Timestamp:
		m.Time = v.In(zone)
		return m, nil
	case types.String:
		if day, err := time.Parse(time.DateOnly, string(v)); err == nil {
			return moment{day, true, zone}, nil
		}
		text := strings.Replace(beforeOffset.ReplaceAllString(string(v), "$1"), " ", "T", 1)
		for _, layout := range timeLayouts {
			if at, err := time.Parse(layout, text); err == nil {
				if m.Time = at.In(zone); !strings.Contains(layout, "Z") {
					m.Time = localTime(at, zone)
				}
				return m, nil
			}
		}
		return m, fmt.Errorf(`%q is not a date or a time: write one like "2026-01-31" or "2026-01-31T09:00:00+01:00"`, excerpt(string(v)))
	}
	seconds, ok := asDouble(v).(types.Double)
	if !ok {
		return m, fmt.Errorf("%s is not a date or a time", describe(v))
	}
	const first, last = -62135596800, 253402300799 // the years 1 to 9999
	if !(seconds >= first && seconds <= last) {
		return m, fmt.Errorf("%s is out of range for seconds since 1970: if it counts milliseconds, divide it by 1000", types.Format(v))
	}
	m.Time = time.UnixMicro(int64(seconds * 1e6)).In(zone)
	return m, nil
}

// on returns the same time of day on another date, as the kind of value that m came from.
func (m moment) on(year int, month time.Month, day int) ref.Val {
	return m.value(localTime(time.Date(year, month, day, m.Hour(), m.Minute(), m.Second(), m.Nanosecond(), time.UTC), m.Location()))
}

// localTime returns the instant at which a zone's clocks show the date and time that clock has in UTC.
// Where the clocks skip from 00:00 to 01:00, it takes 00:30 as 01:30. time.Date may give 23:30 of the day before.
func localTime(clock time.Time, zone *time.Location) time.Time {
	at := time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
	_, offset := at.Zone()
	if later := clock.Add(-time.Duration(offset) * time.Second); at.Day() != clock.Day() && later.After(at) {
		return later.In(zone)
	}
	return at
}

func (m moment) value(at time.Time) ref.Val {
	switch {
	case at.Year() < 1 || at.Year() > 9999:
		return types.NewErr("the date is outside the years 1 to 9999")
	case m.plain:
		return types.String(at.Format(time.DateOnly))
	}
	return types.Timestamp{Time: at.UTC()}
}

// dayStart returns the first instant of a day. Where the clocks skip midnight, that is when they do.
func dayStart(year int, month time.Month, day int, zone *time.Location) time.Time {
	at := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if at.Hour() > 12 {
		_, at = at.ZoneBounds()
	}
	return at
}

// instant returns the time itself, or the start of a plain date in the zone.
func (m moment) instant() time.Time {
	if m.plain {
		return dayStart(m.Year(), m.Month(), m.Day(), m.zone)
	}
	return m.Time
}

func toTimestamp(m moment, _ []ref.Val) ref.Val { return moment{}.value(m.instant()) }
func toDate(m moment, _ []ref.Val) ref.Val      { return m.text(time.DateOnly) }
func toMonth(m moment, _ []ref.Val) ref.Val     { return m.text("2006-01") }

// text rejects a year that does not have four digits, since "10000-01-01" would sort before "2026-01-01".
func (m moment) text(layout string) ref.Val {
	if m.Year() < 0 || m.Year() > 9999 {
		return types.NewErr("the date is outside the years 1 to 9999")
	}
	return types.String(m.Format(layout))
}

// shift reads a number of days or months. Its bound keeps the sums from overflowing.
func shift(v ref.Val) (int, bool) {
	n, ok := integers(v)
	if !ok {
		return 0, false
	}
	const beyondAnyDate = 4_000_000
	return min(max(n[0], -beyondAnyDate), beyondAnyDate), true
}

func addDays(m moment, args []ref.Val) ref.Val {
	n, ok := shift(args[0])
	if !ok {
		return types.NewErr("the number of days must be a whole number")
	}
	return m.on(m.Year(), m.Month(), m.Day()+n)
}

// addMonths stops at the end of a shorter month, so a month before 31 March is in February.
func addMonths(m moment, args []ref.Val) ref.Val {
	n, ok := shift(args[0])
	if !ok {
		return types.NewErr("the number of months must be a whole number")
	}
	last := time.Date(m.Year(), m.Month()+time.Month(n)+1, 0, 0, 0, 0, 0, time.UTC)
	return m.on(last.Year(), last.Month(), min(m.Day(), last.Day()))
}

func startOf(m moment, args []ref.Val) ref.Val {
	year, month, day := m.Date()
	switch unit, _ := args[0].(types.String); unit {
	case "day":
	case "week":
		day -= (int(m.Weekday()) + 6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = time.January, 1
	default:
		return types.NewErr(`%s is not a period: write "day", "week", "month", "quarter" or "year"`, excerpt(types.Format(args[0])))
	}
	return m.value(dayStart(year, month, day, m.Location()))
}

func daysBetween(from moment, args []ref.Val) ref.Val {
	to, err := momentOf(args[0], from.zone)
	if err != nil {
		return types.WrapErr(err)
	}
	number := func(m moment) int64 {
		return time.Date(m.Year(), m.Month(), m.Day(), 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60)
	}
	return types.Int(number(to) - number(from))
}

func formatMoment(m moment, args []ref.Val) ref.Val {
	const longest = 200
	format, ok := args[0].(types.String)
	if !ok || len(format) > longest {
		return types.NewErr(`the format must be text of up to %d bytes, such as "%%d %%B %%Y"`, longest)
	}
	return types.String(strftime.Format(string(format), m.instant()))
}
