package research

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/view/report"
)

func TestAnEmptySectionSaysThatItsFindingsWereDropped(t *testing.T) {
	for dropped, want := range []string{
		"",
		" The model's one finding was dropped, because its quote is not in its source.",
		" All 2 of the model's findings were dropped, because their quotes are not in their sources.",
	} {
		p := part{Question: "why", Research: &sectionResult{Status: report.Empty, Dropped: dropped}}
		if got := strings.Join(p.gaps(), "\n"); got != "Nothing was found for “why”."+want {
			t.Errorf("with %d dropped, the gaps are %q", dropped, got)
		}
	}
}
