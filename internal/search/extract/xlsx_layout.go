package extract

import (
	"encoding/xml"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A cellRange is the first column of a merged cell. Rows count from 1, and columns from 0.
type cellRange struct{ column, top, bottom int }

// A sheetLayout is what a sheet says beside its values. The library would load a whole sheet to tell this.
type sheetLayout struct {
	merged []cellRange
	// unsaved counts the formulas that no spreadsheet program has worked out.
	unsaved int
	unread  unreadObjects
	// margins is the text of the printed page's header and footer.
	margins string

	lacksValue, isText bool
}

// marginCode matches the marks for fonts, places and page numbers in a header or footer.
var marginCode = regexp.MustCompile(`&("[^"]*"|K\w{6}|\d+|[A-Z])`)

func (l *sheetLayout) visit(token xml.Token, open []string) error {
	switch token := token.(type) {
	case xml.StartElement:
		switch token.Name.Local {
		case "c":
			l.lacksValue, l.isText = false, xmlAttribute(token, "t") == "str"
		case "f":
			l.lacksValue = true
		case "v":
			// A formula may give an empty text.
			l.lacksValue = l.lacksValue && !l.isText
		case "oleObject":
			l.unread.count++
		case "mergeCell":
			from, to, _ := strings.Cut(xmlAttribute(token, "ref"), ":")
			column, top, fromErr := excelize.CellNameToCoordinates(from)
			if _, bottom, toErr := excelize.CellNameToCoordinates(to); fromErr == nil && toErr == nil {
				l.merged = append(l.merged, cellRange{column - 1, top, bottom})
			}
		}
	case xml.CharData:
		if name := innermost(open); name == "v" {
			l.lacksValue = false
		} else if strings.HasSuffix(name, "Header") || strings.HasSuffix(name, "Footer") && name != "headerFooter" {
			l.margins += strings.TrimSpace(marginCode.ReplaceAllString(string(token), " ")) + "\n"
		}
	case xml.EndElement:
		if token.Name.Local == "c" && l.lacksValue {
			l.unsaved++
		}
	}
	return nil
}
