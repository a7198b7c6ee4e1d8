package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxCellBytes bounds the cells of a workbook, in which one long text may fill any number of them.
const maxCellBytes = 256 << 20

var errTooManyCells = errors.New("the workbook has too many cells: split it")

// A workbook reads each sheet twice: as a person sees it, and with plain numbers and ISO dates for filters.
type workbook struct {
	shown, plain *excelize.File
	archive      *officeArchive
	room         int
	contents     Contents
	// loose gathers the text that is in no record.
	loose *drawingText
}

// readXLSX returns a record for each row, and one document with the rest of the text.
func readXLSX(ctx context.Context, data []byte) (Contents, error) {
	archive, err := openOffice(data, "xlsx")
	if err != nil {
		return Contents{}, err
	}
	sheets, err := archive.listed("sheet")
	if err != nil {
		return Contents{}, err
	}
	if len(sheets) == 0 {
		return Contents{}, errors.New("not an XLSX file: the archive holds no sheets")
	}
	w := &workbook{archive: archive, room: maxCellBytes, loose: newDrawingText(archive)}
	for _, file := range []**excelize.File{&w.shown, &w.plain} {
		// With equal limits, the library keeps nothing in temporary files.
		options := excelize.Options{UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxUnpackedBytes, ShortDatePattern: "yyyy-mm-dd"}
		if *file, err = excelize.OpenReader(bytes.NewReader(data), options); err != nil {
			return Contents{}, fmt.Errorf("the workbook cannot be opened: %w", err)
		}
		defer (*file).Close()
	}
	if err := usePlainFormats(w.plain); err != nil {
		return Contents{}, fmt.Errorf("the workbook's styles are damaged: %w", err)
	}
	for _, sheet := range sheets {
		if err := w.readSheet(ctx, sheet); err != nil {
			return Contents{}, err
		}
	}
	w.contents.Documents = append(w.contents.Documents, Document{Text: w.loose.text()})
	w.contents.Faults = append(w.contents.Faults, w.loose.faults...)
	return w.contents, nil
}

func (w *workbook) readSheet(ctx context.Context, sheet listedPart) error {
	var layout sheetLayout
	if err := w.archive.read(sheet.part, walk(layout.visit)); err != nil {
		return err
	}
	rows, err := w.rows(ctx, sheet.name)
	if err != nil {
		return fmt.Errorf("sheet %s: %w", sheet.name, err)
	}
	w.loose.end("\n\n")
	w.loose.out = append(w.loose.out, "Sheet "+sheet.name+"\n"...)
	if err := w.addRecords(sheet.name, rows, layout.merged); err != nil {
		return err
	}
	w.loose.out = append(w.loose.out, layout.margins...)
	w.loose.unread = layout.unread
	if err := w.loose.readAttached(sheet.part); err != nil {
		return err
	}
	if layout.unsaved > 0 {
		w.contents.fault("sheet %s: formulas have no saved value (%d): open the file in a spreadsheet program, and save it", sheet.name, layout.unsaved)
	}
	if w.loose.unread.count > 0 {
		w.contents.fault("sheet %s: %s", sheet.name, unreadPictures)
	}
	return nil
}

// A sheetRow has the cells as they are shown, and the same cells' plain values.
type sheetRow struct {
	row
	values []string
}

// rows returns the rows of a sheet that are not blank.
func (w *workbook) rows(ctx context.Context, sheet string) (rows []sheetRow, err error) {
	shown, err := w.shown.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer shown.Close()
	plain, err := w.plain.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	for line := 1; shown.Next() && plain.Next(); line++ {
		cells, cellsErr := shown.Columns()
		values, valuesErr := plain.Columns()
		if err := errors.Join(cellsErr, valuesErr, ctx.Err()); err != nil {
			return nil, err
		}
		r := sheetRow{row{line: line}, append(values, make([]string, max(0, len(cells)-len(values)))...)}
		for i := range cells {
			if cells[i], r.values[i] = strings.TrimSpace(cells[i]), strings.TrimSpace(r.values[i]); cells[i] != "" {
				r.cells = cells[:i+1]
			}
		}
		if err := w.spend(slices.Concat(cells, r.values)...); err != nil || line > excelize.TotalRows {
			return nil, errTooManyCells
		}
		if len(r.cells) > 0 {
			rows = append(rows, r)
		}
	}
	return rows, errors.Join(shown.Error(), plain.Error())
}

func (w *workbook) spend(cells ...string) error {
	const overhead = 16
	for _, cell := range cells {
		w.room -= overhead + len(cell)
	}
	if w.room < 0 {
		return errTooManyCells
	}
	return nil
}

// addRecords adds the rows below the header. The header and the rows above it go to the loose text.
func (w *workbook) addRecords(sheet string, rows []sheetRow, merged []cellRange) error {
	// A table need not start in the first column.
	margin := excelize.MaxColumns
	for _, r := range rows {
		margin = min(margin, slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }))
	}
	var first []row
	for _, r := range rows[:min(len(rows), sampleRows)] {
		first = append(first, row{line: r.line, cells: r.cells[margin:]})
	}
	header := findHeader(first)
	for len(rows) > 0 && rows[0].line <= header.line {
		w.loose.out, rows = append(w.loose.out, rows[0].text()+"\n"...), rows[1:]
	}
	if err := w.fillDown(rows, merged); err != nil {
		return err
	}
	width := len(header.cells)
	for _, r := range rows {
		width = max(width, len(r.cells)-margin)
	}
	// The sheet's name comes last, so that a column of that name keeps it.
	names := columnNames(slices.Concat(header.cells, make([]string, width-len(header.cells)), []string{"sheet"}))
	for _, r := range rows {
		shown, values := recordOf(names, r.cells[margin:]), recordOf(names, r.values[margin:len(r.cells)])
		for _, f := range shown {
			if err := w.spend(f.Key, f.Key); err != nil {
				return err
			}
		}
		w.contents.addShown(append(values, recordOf(names[width:], []string{sheet})...), shown, r.line)
	}
	return nil
}

// fillDown repeats a merged cell in each row that it covers, so that a row can be read alone.
func (w *workbook) fillDown(rows []sheetRow, merged []cellRange) error {
	for _, m := range merged {
		top, found := slices.BinarySearchFunc(rows, m.top, func(r sheetRow, line int) int { return r.line - line })
		if !found || m.column >= len(rows[top].cells) {
			continue
		}
		cell, value := rows[top].cells[m.column], rows[top].values[m.column]
		for i := top + 1; cell != "" && i < len(rows) && rows[i].line <= m.bottom; i++ {
			r := &rows[i]
			missing := make([]string, max(0, m.column+1-len(r.cells)))
			if err := w.spend(append(missing, cell, value)...); err != nil {
				return err
			}
			r.cells, r.values = append(r.cells, missing...), append(r.values, missing...)
			r.cells[m.column], r.values[m.column] = cell, value
		}
	}
	return nil
}
