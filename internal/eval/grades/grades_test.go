package grades

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestNoCellIsAFormula(t *testing.T) {
	var items []Item
	for _, text := range []string{"=1+1", " +1", "-2", "@SUM(A1)", "\t=1", "\r=1", "a;=1", "a;\"=1", "a\n=1", "＝1"} {
		items = append(items, Item{Kind: Report, Case: text, Text: text, Against: text, Route: text, Model: Pass})
	}
	sheet, err := Write(items)
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`[,;\t\n\r]["\s]*[=+\-@＝]`).Find(sheet); found != nil {
		t.Errorf("a cell could begin at %q:\n%s", found, sheet)
	}
	if read, err := Read(sheet); err != nil || len(read) != len(items) {
		t.Errorf("read %d of %d rows back: %v", len(read), len(items), err)
	}
}

func TestReadTakesWhatSpreadsheetsSave(t *testing.T) {
	const sheet = "kind,text,grade,model_grade\nreport,\"café\nand \"\"tea\"\"\",Pass ,fail\ncitation,x,,partly\n,,,\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sheet, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": sheet, "UTF-16 with tabs": wide, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(sheet, "\n", "\r\n"),
		"semicolons": "sep=;\n" + strings.ReplaceAll(sheet, ",", ";"), "Windows-1252": strings.ReplaceAll(sheet, "é", "\xe9"),
		"columns moved": "Grade,note,Model_Grade,kind\npass,,fail,report\n,,partly,citation",
	} {
		got, err := Read([]byte(text))
		if want := []Item{{Kind: Report, Person: Pass, Model: Fail}, {Kind: Citation, Model: Partly}}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "first row", "PK\x03\x04": "save the sheet as CSV", strings.Replace(sheet, "Pass", "good", 1): `row 2: "good" is not a grade for a report`,
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAgree(t *testing.T) {
	rows := func(n int, model, person string) []Item {
		return slices.Repeat([]Item{{Kind: Report, Model: model, Person: person}}, n)
	}
	// They agree on 0.7, and would on 0.5 by chance.
	got := Agree(slices.Concat(rows(20, Pass, Pass), rows(5, Pass, Fail), rows(10, Fail, Pass), rows(15, Fail, Fail), rows(3, Pass, ""), rows(2, "", Pass)))
	if a := got[0]; len(got) != 1 || a.Rows != 55 || a.Graded != 52 || a.Accepted != 32 || a.Compared != 50 || a.Agreed != 35 || math.Abs(*a.Kappa-0.4) > 1e-9 {
		t.Errorf("got %+v", got)
	}
	if a := Agree(rows(4, Pass, Pass))[0]; a.Kappa != nil {
		t.Errorf("with one grade only, kappa is %v", *a.Kappa)
	}
}

func TestSampleHasEachKindAndIgnoresOrder(t *testing.T) {
	items := []Item{{Kind: Report}}
	for i := range 50 {
		items = append(items, Item{Kind: Citation, Text: fmt.Sprint(i)})
	}
	sample := Sample(items, 5)
	slices.Reverse(items)
	if len(sample) != 6 || !reflect.DeepEqual(sample, Sample(items, 5)) {
		t.Errorf("got %v, then %v", sample, Sample(items, 5))
	}
}
