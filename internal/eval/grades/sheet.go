// Package grades writes a sample of what models judged as a sheet for people to
// grade, reads the sheet back, and measures how far the two agree. It is pure.
package grades

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/visible"
	"github.com/planward/planward/internal/text/yamldoc"
)

// The kinds of item.
const (
	Report   = "report"
	Citation = "citation"
)

const (
	Pass        = "pass"
	Fail        = "fail"
	Supported   = "supported"
	Partly      = "partly"
	Unsupported = "unsupported"
)

var scales = map[string][]string{Report: {Pass, Fail}, Citation: {Supported, Partly, Unsupported}}

// maxCell stays under the 32,767 characters that a spreadsheet's cell holds.
const maxCell = 32_000

// An Item is one thing to grade.
type Item struct {
	Kind, Case, Route string
	// Text is a report or a sentence. Against is the goal with its rubric, or the quotes.
	Text, Against string
	// Model is a model's grade and Person a person's. Either may be empty.
	Model, Person string
}

// Sample returns at most n items of each kind, chosen by a hash of their text: the
// same ones every time, and blind to their grades.
func Sample(items []Item, n int) []Item {
	ranks := map[Item][]byte{}
	for _, item := range items {
		sum := sha256.Sum256([]byte(item.Case + "\n" + item.Route + "\n" + item.Text))
		ranks[item] = sum[:]
	}
	var sample []Item
	for _, kind := range []string{Report, Citation} {
		some := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Kind != kind })
		slices.SortStableFunc(some, func(a, b Item) int { return bytes.Compare(ranks[a], ranks[b]) })
		sample = append(sample, some[:min(n, len(some))]...)
	}
	return sample
}

// Write returns the items as CSV. Its byte order mark tells Excel that it is UTF-8.
func Write(items []Item) ([]byte, error) {
	out := bytes.NewBufferString("\ufeff")
	rows := [][]string{{"kind", "case", "text", "against", "choices", "grade", "route", "model_grade"}}
	for _, item := range items {
		row := []string{item.Kind, item.Case, item.Text, item.Against, strings.Join(scales[item.Kind], " / "), item.Person, item.Route, item.Model}
		for i, cell := range row {
			row[i] = visible.Cell(clip.To(cell, maxCell))
		}
		rows = append(rows, row)
	}
	err := csv.NewWriter(out).WriteAll(rows)
	return out.Bytes(), err
}

// Read returns the kind and the grades of each row. It takes a sheet as
// spreadsheets save one: in any common encoding, with commas, semicolons or tabs,
// and with its rows and columns in any order.
func Read(data []byte) ([]Item, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, errors.New("it is a workbook: save the sheet as CSV")
	}
	text, err := yamldoc.Text(data)
	if err != nil {
		// The cells that are read are ASCII in every legacy code page.
		if text, err = yamldoc.Text(bytes.ToValidUTF8(data, []byte("?"))); err != nil {
			return nil, err
		}
	}
	if first, rest, _ := bytes.Cut(text, []byte("\n")); bytes.HasPrefix(first, []byte("sep=")) {
		text = rest
	}
	for _, comma := range ",;\t" {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = comma, -1, true
		header, _ := reader.Read()
		for i, name := range header {
			header[i] = tidy(name)
		}
		if slices.Contains(header, "kind") && slices.Contains(header, "grade") && slices.Contains(header, "model_grade") {
			return readRows(reader, header)
		}
	}
	return nil, errors.New("its first row must name the columns kind, grade and model_grade, as eval --export writes them")
}

func tidy(cell string) string { return strings.ToLower(strings.TrimSpace(cell)) }

func readRows(reader *csv.Reader, header []string) (items []Item, _ error) {
	var faults []error
	for n := 2; len(faults) < 20; n++ {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		cell := func(column string) string {
			if i := slices.Index(header, column); i < len(row) {
				return tidy(row[i])
			}
			return ""
		}
		item := Item{Kind: cell("kind"), Model: cell("model_grade"), Person: cell("grade")}
		if item == (Item{}) {
			continue
		}
		scale, known := scales[item.Kind]
		if !known {
			faults = append(faults, fmt.Errorf("row %d: the kind is %q, not report or citation", n, clip.To(item.Kind, 40)))
			continue
		}
		for _, grade := range []string{item.Person, item.Model} {
			if grade != "" && !slices.Contains(scale, grade) {
				faults = append(faults, fmt.Errorf("row %d: %q is not a grade for a %s: write one of %s", n, clip.To(grade, 40), item.Kind, strings.Join(scale, ", ")))
			}
		}
		items = append(items, item)
	}
	return items, errors.Join(faults...)
}
