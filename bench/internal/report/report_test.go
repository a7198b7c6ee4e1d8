package report

import (
	"strings"
	"testing"
)

func TestASampleIsItsMedianAndRange(t *testing.T) {
	for want, sample := range map[string]Sample{
		"2 (1 to 900)":        {900, 1, 2},
		"2.50 (1 to 4)":       {4, 1, 3, 2},
		"1.151":               {1.1511},
		"2 (0.500 to 3)":      Sample{2, 30, 1}.Over(Sample{1, 10, 2}),
		"15.5 (10.5 to 20.5)": Sample{21, 41}.Times(0.5),
	} {
		if got := sample.String(); got != want {
			t.Errorf("%v is %s, want %s", []float64(sample), got, want)
		}
	}
}

func TestAVerdictFollowsTheMedian(t *testing.T) {
	for _, c := range []struct {
		target Target
		sample Sample
		want   string
	}{
		{AtMost(1.15), Sample{1, 1.15, 9}, Met},
		{AtMost(1.15), Sample{0.1, 1.16, 1.16}, Missed},
		{AtMost(1.0 / 3), Sample{2.0 / 6}, Met},
		{AtMost(0), Sample{1}, Missed},
		{Under(1), Sample{1}, Missed},
		{Under(1), Sample{0.99}, Met},
		{AtLeast(0.8), Sample{0.8}, Met},
		{AtLeast(0.8), Sample{0.79}, Missed},
		{Target{}, Sample{5}, NoTarget},
		{AtMost(1), nil, NotMeasured},
	} {
		var row Row
		if row.Check("", c.target, c.sample...); row.Checks[0].Verdict != c.want {
			t.Errorf("%v against %v is %s, want %s", c.sample, c.target, row.Checks[0].Verdict, c.want)
		}
	}
}

func TestTheTableShowsMissesSkipsAndFailures(t *testing.T) {
	missed := &Row{Name: "a", Failed: "it | broke\nat length"}
	missed.Check("time", AtMost(1.15), 1.2)
	got := Verdicts(missed, &Row{Name: "b", Skipped: "no database"}).Markdown()
	for _, want := range []string{
		"| a | time | 1.200 | at most 1.15 | **missed** |\n",
		`| a | it \| broke |  |  | **failed** |` + "\n",
		"| b | no database |  |  | skipped |\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
