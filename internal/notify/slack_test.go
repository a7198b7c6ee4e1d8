package notify

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
)

func sections(data wire.NoticeData) (all []string) {
	data.ID, data.Version, data.URL = "r", 2, "https://review.example/runs/r"
	for _, b := range slack(wire.Notice{Type: wire.NoticeApproval, Data: data}).Blocks {
		all = append(all, b.Text.Text)
	}
	return all
}

func TestSlackGivesTheTotalsFirstAndSaysWhatItLeavesOut(t *testing.T) {
	got := sections(wire.NoticeData{
		Changes: &changeset.Set{
			Count: 60, More: 60, Repeats: 2, Unseen: 3, Warnings: []string{"the answer still says <!here>"},
			States: map[changeset.State]int{changeset.Later: 1, changeset.Excepted: 4},
			Tools:  []changeset.Total{{Tool: "credit", Count: 60, Numbers: map[string]changeset.Range{"amount": {Sum: "775", Min: "5", Max: "480"}}}},
		},
		Writes:        []wire.NoticeWrite{{Step: "pay[0]", Tool: "credit", Summary: "Credit 5 to <Ann>", Args: json.RawMessage(`{"amount":5}`)}},
		WritesLeftOut: 59,
	})
	want := []string{
		"Run r waits for approval of version 2",
		"To approve: credit, 60 calls; amount 775 in all, from 5 to 480; cannot be undone\n" +
			"Calls that repeat an earlier write: 2\n" +
			"Values that are not known yet, and are not included in the totals: 3\n" +
			"An approval covers those values too, whatever they turn out to be.\n" +
			"Calls that a person left out: 4\n" +
			"Warning: the answer still says &lt;!here&gt;",
		"Write: credit (step pay[0])\nSummary: Credit 5 to &lt;Ann&gt;\nArguments: {\"amount\":5}",
		"Writes not shown here, for lack of room: 59. The review page has them all.",
		"<https://review.example/runs/r|Review the changes>",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the sections are\n%q, want\n%q", got, want)
	}
}

func TestSlackSaysSoWhenEvenTheTotalsDoNotFit(t *testing.T) {
	got := sections(wire.NoticeData{
		Changes: &changeset.Set{Warnings: []string{strings.Repeat("w", maxBlocks*maxSectionBytes)}},
		Writes:  []wire.NoticeWrite{{Step: "pay", Tool: "credit"}},
	})
	const want = "This message is cut short here, for lack of room.\nWrites not shown here, for lack of room: 1. The review page has them all."
	if len(got) != maxBlocks || got[maxBlocks-2] != want {
		t.Errorf("there are %d sections, and the last but one is %.200q", len(got), got[len(got)-2])
	}
}
