package extract

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(got, absent) == negated {
			t.Errorf("want %s in\n%s", part, got)
		}
	}
}

func TestXLSX(t *testing.T) {
	f := excelize.NewFile()
	format := func(from, to string, style excelize.Style) error {
		id, err := f.NewStyle(&style)
		return errors.Join(err, f.SetCellStyle("Sheet1", from, to, id))
	}
	_, err := f.NewSheet("Totals")
	err = errors.Join(err,
		f.SetCellStr("Sheet1", "C1", "Bills of March"),
		f.SetSheetRow("Sheet1", "C3", &[]any{"team", "cost", "on", "share", "zip", "account"}),
		f.SetSheetRow("Sheet1", "C4", &[]any{"Ops", 1250.4, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), 0.25, 2134, 123456789012345}),
		f.SetSheetRow("Sheet1", "D6", &[]any{7, nil, nil, nil, nil, "late"}),
		f.MergeCell("Sheet1", "C4", "C6"),
		format("D4", "D6", excelize.Style{NumFmt: 3}),
		format("E4", "E4", excelize.Style{CustomNumFmt: new("dd/mm/yy")}),
		format("F4", "F4", excelize.Style{NumFmt: 9}),
		format("G4", "G4", excelize.Style{CustomNumFmt: new("00000")}),
		format("H4", "H4", excelize.Style{Font: &excelize.Font{Bold: true}}),
		f.AddComment("Sheet1", excelize.Comment{Cell: "D4", Text: "Ask Ada."}),
		f.AddShape("Totals", &excelize.Shape{Cell: "D2", Type: "rect", Paragraph: []excelize.RichTextRun{{Text: "Draft only"}}}),
		f.SetCellFormula("Totals", "A1", "SUM(Sheet1!D4:D6)"), f.UpdateLinkedValue(),
	)
	data, writeErr := f.WriteToBuffer()
	if err := errors.Join(err, writeErr); err != nil {
		t.Fatal(err)
	}
	wantParts(t, outline(t, "bills.xlsx", data.String()),
		`4|||"team: Ops\ncost: 1,250\non: 04/03/26\nshare: 25%\nzip: 02134`,
		`{"team":"Ops","cost":"1250.4","on":"2026-03-04","share":"0.25","zip":"02134","account":"123456789012345","sheet":"Sheet1"}`,
		`6|||"team: Ops\ncost: 7\ncolumn_7: late"`,
		`0||bills|"Sheet Sheet1\nBills of March\nteam | cost`, "Ask Ada.", "Draft only",
		"sheet Totals: formulas have no saved value (1)")
	wantParts(t, outline(t, "a.xlsx", data.String()[:200]), "a damaged one")
	wantParts(t, outline(t, "a.xlsx", "\xd0\xcf\x11\xe0"), "old .xls format")
}

func officeFile(t *testing.T, parts map[string]string) string {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range parts {
		part, err := archive.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(part, `<root xmlns:r="r">%s</root>`, content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func related(id, kind, target string) string {
	return fmt.Sprintf(`<Relationship Id=%q Type="http://example.com/%s" Target=%q/>`, id, kind, target)
}

func picture(inches int) string {
	return fmt.Sprintf(`<pic><spPr><xfrm><ext cx="%d" cy="%[1]d"/></xfrm></spPr></pic>`, inches*914400)
}

const chart = `<ser><tx><pt><v>Sales</v></pt></tx><cat><pt><v>Q1</v></pt><pt><v>Q2</v></pt></cat><val><f>A1</f><pt><v>3</v></pt><pt><v>4</v></pt></val></ser>`

func TestPPTX(t *testing.T) {
	p := func(text string) string { return "<p><r><t>" + text + "</t></r></p>" }
	parts := map[string]string{
		"_rels/.rels":                     related("1", "officeDocument", "ppt/presentation.xml"),
		"ppt/presentation.xml":            `<sldId id="256" r:id="b"/><sldId id="257" r:id="a"/>`,
		"ppt/_rels/presentation.xml.rels": related("a", "slide", "slides/1.xml") + related("b", "slide", "/ppt/slides/2.xml"),
		"ppt/slides/2.xml":                "<sp><ph/>" + p("Plans") + "</sp>" + picture(1) + "<tr><tc>" + p("a") + p("b") + "</tc><tc/><tc>" + p("c") + "</tc></tr>",
		"ppt/slides/_rels/2.xml.rels":     related("1", "notesSlide", "../notes.xml") + related("2", "slideLayout", "../layout.xml"),
		"ppt/notes.xml":                   p("Speak slowly."),
		"ppt/layout.xml":                  "<sp><ph/>" + p("Click here") + "</sp><sp>" + p("Confidential") + "</sp>" + picture(9),
		"ppt/slides/1.xml":                picture(5),
		"ppt/slides/_rels/1.xml.rels":     related("1", "chart", "../chart.xml"),
		"ppt/chart.xml":                   chart,
	}
	want := `0||Plans|"Slide 1\nPlans\na b | | c\nSpeak slowly.\nConfidential\n\nSlide 2\nSales\nQ1 | Q2\n3 | 4"` + "\nslide 2: " + unreadPictures
	if got := outline(t, "a.pptx", officeFile(t, parts)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	delete(parts, "ppt/chart.xml")
	wantParts(t, outline(t, "a.pptx", officeFile(t, parts)), "Speak slowly.", "ppt/chart.xml is missing")
}

func TestDOCXChartsCommentsAndPictures(t *testing.T) {
	parts := map[string]string{
		"word/document.xml":            "<p><r><t>Report</t></r></p>" + picture(1),
		"word/_rels/document.xml.rels": related("1", "chart", "chart.xml") + related("2", "comments", "comments.xml"),
		"word/chart.xml":               chart,
		"word/comments.xml":            "<p><r><t>Check this.</t></r></p>",
	}
	wantParts(t, outline(t, "a.docx", officeFile(t, parts)), `"Report\n\nSales\nQ1 | Q2\n3 | 4\nCheck this."`, "!picture")
	parts["word/document.xml"] += picture(6)
	wantParts(t, outline(t, "a.docx", officeFile(t, parts)), unreadPictures)
}

func TestPDFPagesThatAreNotText(t *testing.T) {
	const scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q "
	typed := func(text string) string { return "BT /F 2 Tf 20 100 Td (" + text + ") Tj ET " }
	drawings := []string{typed("Cover") + strings.Replace(scan, "600 0 0 800", "50 0 0 50", 1), scan, scan + typed("Page 3"), "", scan + typed(strings.Repeat("word ", 60)), "0 0 9 9 re f"}
	var kids, objects string
	for i, drawing := range drawings {
		kids += fmt.Sprintf("%d 0 R ", 10+i)
		objects += fmt.Sprintf("%d 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Resources 3 0 R%s>> endobj\n%[2]d 0 obj <</Length %[4]d>> stream\n%s\nendstream endobj\n",
			10+i, 20+i, map[int]string{0: "/Annots[<</Subtype/Widget/FT/Tx/T(Tenant)/V(Ada)/Rect[0 0 9 9]>>]"}[i], len(drawing), drawing)
	}
	file := fmt.Sprintf("%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[%s]/Count %d>> endobj\n"+
		"3 0 obj <</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>> endobj\n%strailer <</Root 1 0 R>>", kids, len(drawings), objects)
	wantParts(t, outline(t, "a.pdf", file), `Cover\nTenant: Ada`, "\npages 2-3, 6: ")
	fetched, err := reader.Page(t.Context(), []byte(file), "application/pdf", &url.URL{})
	wantParts(t, fmt.Sprint(fetched.Text, err), "[Not read in full: pages 2-3, 6: ")
}
