package docindex

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestAValueWithOneReadingIsMadePlain(t *testing.T) {
	for want, values := range map[string][]string{
		"1250.50":             {"1,250.50", "1.250,50", "1 250,50", "1\u202f250.50", "1'250.50", "$1,250.50", "1.250,50 €", "1250,50"},
		"-1250000":            {"-1,250,000", "−1.250.000", "-£1,250,000", "$-12,50,000"},
		"0.125":               {"0,125", ".125"},
		"2026-03-04":          {"2026/03/04", "2026.3.4", "2026-3-4", "4 Mar 2026", "04-MAR-2026", "March 4th, 2026", "Wed, 4 March 2026", "2026年3月4日"},
		"2026-09-25":          {"25/09/2026", "9/25/2026", "25.09.2026", "Sept. 25, 2026"},
		"2026-04-04":          {"04/04/2026"},
		"2026-03":             {"March 2026"},
		"2026-03-04T14:05":    {"2026-03-04 14:05", "2026/03/04 14:05", "4 Mar 2026, 2:05 pm"},
		"2026-03-04T09:05:07": {"2026/3/4 9:05:07"},
	} {
		for _, value := range values {
			if got := plain(value); got != want {
				t.Errorf("%q is read as %q, want %q", value, got, want)
			}
		}
	}
	for _, value := range []string{"1,250", "$1,250", "01/02/2024", "4 Mar 26", "31/02/2026", "007", "1,2,3", "12%", "1.2.3", "555 1234", "A4"} {
		if got := plain(value); got != value {
			t.Errorf("%q is read as %q, but has no one reading", value, got)
		}
	}
}

func TestFiltersReadValuesAsPeopleWriteThem(t *testing.T) {
	x := indexOf(t, map[string]string{"a.csv": "id,text,cost,on,due\na,bill,\"1,250.50\",2026/03/04,01/02/2026\nb,bill,$99,4 Apr 2026,\nc,bill,7,2025-12-31,\n"})
	for filter, want := range map[string]string{
		`{"cost":{"gt":50}}`: "a b", `{"cost":1250.5}`: "a", `{"cost":"$99"}`: "b", `{"cost":"€99"}`: "", `{"cost":{"ne":99}}`: "a c", `{"cost":{"contains":"1,2"}}`: "a",
		`{"on":{"gte":"2026-03-01","lt":"2026-04-01"}}`: "a", `{"on":"2026-04-04"}`: "b", `{"on":{"lt":"1 Jan 2026"}}`: "c",
		`{"due":{"gt":"2026-01-15"}}`: "cannot be ordered",
	} {
		q := Query{Text: "bill", Mode: Lexical, Limit: 5}
		must(t, json.Unmarshal([]byte(filter), &q.Filter))
		hits, _, err := x.Search(t.Context(), q)
		if got := strings.Join(slices.Sorted(slices.Values(ids(hits))), " "); err == nil && got != want || err != nil && (len(want) < 5 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %q, %v, want %s", filter, got, err, want)
		}
	}
}
