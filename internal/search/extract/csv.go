package extract

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// sampleRows is how many rows decide the separator and the header.
const sampleRows = 50

// Spreadsheets write and obey this first line.
var separatorLine = regexp.MustCompile(`\A(?i)"?sep=([,;|\t])"?[,;|\t]*\n`)

type row struct {
	line int
	// cells are trimmed, and end with the last that is not blank.
	cells []string
	// width counts the blank cells at the end too.
	width int
	// broken marks a row with a quote that is never closed.
	broken bool
}

// text returns the cells that are not blank, on one line.
func (r row) text() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" }), " | ")
}

// readCSV returns a record for each row, and one document with any titles and notes above the header.
func readCSV(text string) Contents {
	var separator rune
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separator, text = rune(match[1][0]), text[len(match[0])-1:]
	} else {
		separator = findSeparator(text)
	}
	var contents Contents
	header := findHeader(sample(text, separator))
	names := columnNames(header.cells)
	var above []string
	for r := range rows(text, separator) {
		switch {
		case r.broken:
			contents.fault("line %d: a quote is never closed", r.line)
		case r.line < header.line && !strings.HasPrefix(r.cells[0], "```"):
			above = append(above, r.text())
		case r.line <= header.line || slices.Equal(r.cells, header.cells) || len(r.cells) == 1 && r.cells[0] == "```":
		case len(r.cells) > header.width && header.width > 1:
			contents.fault("line %d: %d values for %d columns: put quotes around a value that holds %q", r.line, len(r.cells), header.width, separator)
		default:
			if header.width == 1 {
				r.cells = []string{strings.Join(r.cells, string(separator)+" ")}
			}
			for len(names) < len(r.cells) {
				names = append(names, fmt.Sprintf("column_%d", len(names)+1))
			}
			contents.add(recordOf(names, r.cells), r.line)
		}
	}
	if len(above) > 0 {
		contents.Documents = append(contents.Documents, Document{Text: strings.Join(above, "\n")})
	}
	return contents
}

// rows yields the rows that are not blank. A row with faulty quotes is read
// alone, from its first line, so that it cannot swallow those below it.
func rows(text string, separator rune) iter.Seq[row] {
	open := func(text string, lazy bool) *csv.Reader {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, lazy
		reader.TrimLeadingSpace = separator != '\t'
		return reader
	}
	return func(yield func(row) bool) {
		rest, line := text, 1
		skip := func(n int) {
			line += strings.Count(rest[:n], "\n")
			rest = rest[n:]
		}
		for reader := open(rest, false); ; {
			before := reader.InputOffset()
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			blank := len(rest) - len(strings.TrimLeft(rest, "\n"))
			r := row{line: line + blank}
			if err == nil {
				skip(int(reader.InputOffset() - before))
			} else {
				first, _, _ := strings.Cut(rest[blank:], "\n")
				r.broken = !errors.Is(err, csv.ErrBareQuote) && strings.Count(first, `"`)%2 == 1
				cells, _ = open(paddedQuote.ReplaceAllString(first, `"$1`), true).Read() // lazy quotes have no faults
				skip(min(blank+len(first)+1, len(rest)))
				reader = open(rest, false)
			}
			for i, cell := range cells {
				if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
					r.cells = cells[:i+1]
				}
			}
			if r.width = len(cells); (r.broken || len(r.cells) > 0) && !yield(r) {
				return
			}
		}
	}
}

var paddedQuote = regexp.MustCompile(`" +([,;|\t]|$)`)

func sample(text string, separator rune) (first []row) {
	for r := range rows(text, separator) {
		if first = append(first, r); len(first) == sampleRows {
			break
		}
	}
	return first
}

// findSeparator picks the one under which most rows are as wide as the header.
func findSeparator(text string) rune {
	best, most := ',', 0
	for _, separator := range "\t;,|" {
		first := sample(text, separator)
		header := findHeader(first)
		score := 0
		for _, r := range first {
			if !r.broken && header.width > 1 && r.width == header.width {
				score++
			}
		}
		if score > 0 && slices.ContainsFunc(header.cells, isKnownName) {
			score += sampleRows
		}
		if score > most {
			best, most = separator, score
		}
	}
	return best
}

func isKnownName(cell string) bool {
	cell = strings.ToLower(cell)
	return slices.Contains(idNames, cell) || slices.Contains(titleNames, cell) || slices.Contains(textNames, cell)
}

// findHeader passes over titles and notes above the table, which are narrower than its rows.
func findHeader(first []row) row {
	counts, usual := map[int]int{}, 0
	for _, r := range first {
		n := len(r.cells)
		if counts[n]++; counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	for i, r := range first {
		if r.broken {
			continue
		}
		filled := len(slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" }))
		known := slices.ContainsFunc(r.cells, isKnownName)
		laterKnown := slices.ContainsFunc(first[i+1:], func(r row) bool { return len(r.cells) >= usual && slices.ContainsFunc(r.cells, isKnownName) })
		if len(r.cells) >= usual && (filled*2 > usual || len(r.cells) == 2 && r.cells[0] == "") || known && !laterKnown {
			return r
		}
	}
	if len(first) == 0 {
		return row{}
	}
	return first[0]
}

// columnNames gives every column a name of its own.
func columnNames(header []string) []string {
	names := make([]string, len(header))
	taken := map[string]bool{}
	for i, name := range header {
		if name = Line(name, maxTitle); name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		for taken[name] {
			name = fmt.Sprintf("%s_%d", name, i+1)
		}
		names[i], taken[name] = name, true
	}
	return names
}
