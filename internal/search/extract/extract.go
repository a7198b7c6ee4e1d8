// Package extract turns files and web pages into text: Markdown, plain text,
// HTML, PDF, DOCX, XLSX, PPTX, CSV and JSON Lines.
package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
)

const (
	// MaxFileBytes is the size of the largest file that is read.
	MaxFileBytes = 64 << 20
	maxTextBytes = 8 << 20
	maxTitle     = 300
)

var errTooLong = fmt.Errorf("the text is over %d MB: split it", maxTextBytes>>20)

// A Document is a whole file, or one record of a sheet, a CSV file or a JSON Lines file.
type Document struct {
	// ID is the document's own, or "" if it has none.
	ID    string
	Title string
	Text  string
	// Fields is a JSON object, or nil.
	Fields json.RawMessage
	// Line is where a record starts. It is zero for a whole file.
	Line int
}

type Contents struct {
	Documents []Document
	// Faults name the parts that could not be read.
	Faults []string
}

func (c *Contents) fault(format string, args ...any) {
	c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
}

// numbered names pages or slides by their sorted numbers, as in "pages 2-4, 7".
func numbered(noun string, numbers []int) string {
	var runs []string
	for start, end := 0, 0; start < len(numbers); start = end {
		for end = start + 1; end < len(numbers) && numbers[end] == numbers[end-1]+1; end++ {
		}
		if runs = append(runs, fmt.Sprint(numbers[start])); end-start > 1 {
			runs[len(runs)-1] += fmt.Sprint("-", numbers[end-1])
		}
	}
	if len(numbers) > 1 {
		noun += "s"
	}
	return noun + " " + strings.Join(runs, ", ")
}

type format int

const (
	unknown format = iota
	plain
	markdown
	webPage
	pdf
	docx
	xlsx
	pptx
	table
	jsonLines
)

var formats = map[string]format{
	".txt": plain, ".text": plain, ".rst": plain, ".adoc": plain,
	".md": markdown, ".markdown": markdown, ".mdx": markdown,
	".html": webPage, ".htm": webPage, ".xhtml": webPage,
	".pdf": pdf, ".docx": docx, ".xlsx": xlsx, ".xlsm": xlsx, ".pptx": pptx,
	".csv": table, ".tsv": table, ".jsonl": jsonLines, ".ndjson": jsonLines,
}

func formatOf(name string) format { return formats[strings.ToLower(path.Ext(name))] }

// ErrFormat is the error for a file whose name is of no format that can be read.
var ErrFormat = errors.New("not a supported format: save it as .md, .txt, .html, .pdf, .docx, .xlsx, .pptx, .csv or .jsonl")

// Supported reports whether a file's name is of a format that can be read.
func Supported(name string) bool { return formatOf(name) != unknown }

// File reads a file in the format that its name gives. An error that wraps
// ErrEngine, or comes after ctx has ended, says nothing about the file.
func (r *Reader) File(ctx context.Context, name string, data []byte) (contents Contents, err error) {
	// One file that breaks a parser must not hide the rest of its folder.
	defer func() {
		if cause := recover(); cause != nil {
			contents, err = Contents{}, fmt.Errorf("the file cannot be parsed: %v", cause)
		}
	}()
	switch kind := formatOf(name); kind {
	case unknown:
		err = ErrFormat
	case pdf:
		contents, err = r.readPDF(ctx, data)
	case docx:
		contents, err = readDOCX(data)
	case xlsx:
		contents, err = readXLSX(ctx, data)
	case pptx:
		contents, err = readPPTX(data)
	default:
		contents, err = readText(kind, data)
	}
	if err != nil {
		return Contents{}, err
	}
	for i := range contents.Documents {
		d := &contents.Documents[i]
		if d.Line == 0 {
			if len(d.Text) > maxTextBytes {
				return Contents{}, errTooLong
			}
			d.Title = cmp.Or(d.Title, strings.TrimSuffix(path.Base(name), path.Ext(name)))
		}
	}
	return contents, nil
}

func readText(kind format, data []byte) (Contents, error) {
	text, err := fileText(data, kind)
	if err != nil {
		return Contents{}, err
	}
	switch kind {
	case markdown:
		return readMarkdown(text), nil
	case webPage:
		d, err := wholePage(text)
		return Contents{Documents: []Document{d}}, err
	case table:
		return readCSV(text), nil
	case jsonLines:
		return readJSONLines(text), nil
	}
	return Contents{Documents: []Document{{Text: strings.TrimSpace(text)}}}, nil
}

// Line returns text on one line, cut to at most limit characters.
func Line(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	for at := range text {
		if limit--; limit < 0 {
			return strings.TrimSpace(text[:at])
		}
	}
	return text
}
