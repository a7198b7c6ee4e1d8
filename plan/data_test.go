package plan

import (
	"strings"
	"testing"
)

func TestDataFunctions(t *testing.T) {
	for _, c := range [][2]string{
		{`json.decode('{"id": 9007199254740993, "a": [1.50]}')`, `{"a":[1.5],"id":9007199254740993}`},
		{`json.encode({"b": order.huge, "a": "<é>"})`, `"{\"a\":\"<é>\",\"b\":123456789012345678901234567890}"`},
		{`["aGVs\nbG8=\n", "aGVsbG8", "Pz8_", "Pz8/", ""].map(x, string(base64.decode(x)))`, `["hello","hello","???","???",""]`},
		{`[base64.encode(bytes("bye")), base64.encode("é")]`, `["Ynll","w6k="]`},
		{`[3, 1, 4, 6].groupBy(n, n % 2 == 0)`, `[{"items":[3,1],"key":false},{"items":[4,6],"key":true}]`},
		{`[1, "1", 1.0, null].groupBy(x, [x]).map(g, size(g.items))`, `[2,1,1]`},
		{`[].groupBy(x, x)`, `[]`},
		{`"%.2f %.2f 5%% %s %.0f %f".format([2.675, 2.665, "a", 2.5, 1])`, `"2.68 2.66 5% a 2 1.000000"`},
		{`"%.1f %d %.2f".format([order.id, order.huge, -0.001])`, `"9007199254740993.0 123456789012345678901234567890 0.00"`},
		{`lists.range(2000).all(n, double("%.2f".format([n / 1000])) == round(n / 1000, 2))`, `true`},

		{`["2026-03-04", "2026-03-04 01:00:00", "2026-03-04T01:00:00+0100", "2026-03-04 01:00:00.5 +01:00", "2026-03-04 01:00:00+01", 86400.25].map(x, timestamp(x))`,
			`["2026-03-04T00:00:00Z","2026-03-04T01:00:00Z","2026-03-04T00:00:00Z","2026-03-04T00:00:00.5Z","2026-03-04T00:00:00Z","1970-01-02T00:00:00.25Z"]`},
		{`[timestamp("2026-07-01", "Europe/Berlin"), timestamp("2026-07-01 12:00", "+05:30")]`, `["2026-06-30T22:00:00Z","2026-07-01T06:30:00Z"]`},
		{`[date(run.started_at), date(run.started_at, "America/New_York"), date("2026-03-04", "-08:00")]`, `["2026-01-11","2026-01-10","2026-03-04"]`},
		{`[month(run.started_at.addMonths(-1)), month("2026-02-28T23:30:00Z", "Europe/Berlin")]`, `["2025-12","2026-03"]`},
		{`["2026-03-31".addMonths(-1), "2024-02-29".addMonths(12), "2026-12-31".addDays(1)]`, `["2026-02-28","2025-02-28","2027-01-01"]`},
		{`["day", "week", "month", "quarter", "year"].map(p, "2026-05-17".startOf(p))`, `["2026-05-17","2026-05-11","2026-05-01","2026-04-01","2026-01-01"]`},
		{`run.started_at.startOf("month", "Asia/Tokyo")`, `"2025-12-31T15:00:00Z"`},
		// The clocks go forward in these nights, and in Santiago they skip midnight.
		{`timestamp("2026-03-28T11:00:00Z").addDays(1, "Europe/Berlin")`, `"2026-03-29T10:00:00Z"`},
		{`timestamp("2024-09-08", "America/Santiago")`, `"2024-09-08T04:00:00Z"`},
		{`[daysBetween("2026-03-28", "2026-03-30T00:10:00+02:00", "Europe/Berlin"), daysBetween(run.started_at, order.at)]`, `[2,-10]`},
		{`run.started_at.strftime("%a %d %B %Y %H:%M %z", "Asia/Kolkata")`, `"Sun 11 January 2026 05:30 +0530"`},
	} {
		if got, err := testScope().Eval(c[0]); string(got) != c[1] {
			t.Errorf("%s gave %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestDataFunctionsRefuseWhatTheyCannotRead(t *testing.T) {
	for _, c := range [][2]string{
		{`json.decode("{} x")`, `is not valid JSON`},
		{`json.decode("")`, `is not JSON`},
		{`json.decode("[" * 65 + "]" * 65)`, `64 levels`},
		{`base64.decode("a b!")`, `is not base64`},
		{`string(base64.decode("/w=="))`, `invalid UTF-8`},
		{`order.lines.groupBy(l, l.q)`, `no field "q"`},
		{`date("03/04/2026")`, `is not a date or a time`},
		{`date("2026-02-30")`, `is not a date or a time`},
		{`date(order.none)`, `null is not a date`},
		{`date(1767225600000)`, `divide it by 1000`},
		{`date(order.at, "Local")`, `not a time zone`},
		{`date(order.at, "Mars/Base")`, `not a time zone`},
		{`order.at.addDays(1.5)`, `whole number`},
		{`order.at.addMonths(9000000000)`, `outside the years`},
		{`order.at.startOf("moon")`, `not a period`},
	} {
		if _, err := testScope().Eval(c[0]); !strings.Contains(errorText(err), c[1]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
	}
}
