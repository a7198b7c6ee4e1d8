package fulltext

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestRank(t *testing.T) {
	texts := []string{
		0:  "get_order Look an order up",
		1:  "rotateCertificates Renew the TLS keys",
		2:  "restartHTTPServer",
		3:  "listURLsByHost",
		4:  "Open an issue on GitHub",
		5:  "查询天气",
		6:  "Book a table at the Café Müller",
		7:  "To be or not to be",
		8:  "card for a gift",
		9:  "for a gift card",
		10: "s3Upload",
		11: "",
	}
	for query, want := range map[string][]int{
		"orders":                 {0},
		"getOrder":               {0},
		"rotating a certificate": {1},
		"http":                   {2},
		"the server":             {2},
		"urls":                   {3},
		"host":                   {3},
		"github":                 {4},
		"明天的天气":                  {5},
		"cafe muller":            {6},
		"not to be":              {7},
		"gift":                   {8, 9},
		"gift card":              {9, 8},
		"upload":                 {10},
		"an order of TLS keys":   {1, 0},
		"zebra":                  nil,
		"":                       nil,
		"·":                      nil,
		`"*^-():`:                nil,
		// FTS5 would read each of these as syntax.
		`github NOT issue`:   {4},
		`github AND zebra`:   {4},
		`"github`:            {4},
		`body:github`:        {4},
		`NEAR(github zebra)`: {4},
		`certif*`:            {1}, // the stem of "certificates"
		`cert*`:              nil,
		"github\x00\xff":     {4},
	} {
		if got, err := Rank(query, texts); err != nil || !slices.Equal(got, want) {
			t.Errorf("Rank(%q) = %v, %v, want %v", query, got, err, want)
		}
	}
}

func TestARareWordCountsForMore(t *testing.T) {
	got, err := Rank("refund the order", []string{"get order", "list orders", "cancel order", "issue refund", "send mail"})
	if want := []int{3, 0, 1, 2}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func TestAWordInHalfOfAFewTextsStillCounts(t *testing.T) {
	got, err := Rank("refund the broken kettle today", []string{"send mail today", "kettle refund broken", "kettle refund broken", "count the stock"})
	if want := []int{1, 2, 0}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func TestEveryWordOfALongQueryCounts(t *testing.T) {
	var filler strings.Builder
	for i := range 20 * batch {
		fmt.Fprintf(&filler, "w%d ", i)
	}
	got, err := Rank("kettle "+filler.String()+"refund", []string{"mail", "refund", "kettle refund", "stock", "fax"})
	if want := []int{2, 1}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func TestAnyTextFindsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.String(), 1, 5).Draw(t, "texts")
		got, err := Rank(texts[0], texts)
		if hasWords := len(split(withParts(texts[0]))) > 0; err != nil || slices.Contains(got, 0) != hasWords {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestCallsShareNothing(t *testing.T) {
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			if got, err := Rank("kettle", append(make([]string, i), "kettle")); err != nil || !slices.Equal(got, []int{i}) {
				t.Errorf("call %d got %v, %v", i, got, err)
			}
		})
	}
	calls.Wait()
}

func BenchmarkRankAThousandTools(b *testing.B) {
	texts := make([]string, 1000)
	for i := range texts {
		texts[i] = fmt.Sprintf("getSensor%d Read the latest value of sensor %[1]d in building %d, with its unit and the time of the reading. sensor_id since", i, i%30)
	}
	for b.Loop() {
		if got, err := Rank("Read sensor 250 in building 10 and mail the latest value to the caretaker", texts); err != nil || got[0] != 250 {
			b.Fatal(got, err)
		}
	}
}
