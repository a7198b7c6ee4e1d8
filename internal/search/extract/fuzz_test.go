package extract

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// These targets call the readers directly, because Reader.File would turn a panic into an error.

func checkContents(t *testing.T, contents Contents, lines int) {
	for _, d := range contents.Documents {
		if !utf8.ValidString(d.ID+" "+d.Title+" "+d.Text) || strings.Contains(d.Title, "\n") || utf8.RuneCountInString(d.Title) > maxTitle ||
			d.Line < 0 || d.Line > lines || d.Fields != nil && (!json.Valid(d.Fields) || d.Fields[0] != '{') {
			t.Fatalf("got the document %+v", d)
		}
	}
}

func FuzzTextFormats(f *testing.F) {
	for _, seed := range []string{
		"sep=;\nTitle\nid;text;;id\n1;\"a\n\"\"b\" ;x\n2;\"open\n", "[{\"id\":1,\"text\":\"a\"},\n{\"b\":[null,{}]}]", "{\"id\":\n{\"title\":\"\\ud800\"}\n7",
		"---\nid: 1\ntitle: [a]\n---\n# *Head*\ntext", "<title>A</title><table><tr><td colspan=2>b<li><a href=c>d</a><pre>e", "\xff\xfea\x00,\x00b\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []format{plain, markdown, webPage, table, jsonLines} {
			if contents, err := readText(kind, []byte(text)); err == nil {
				checkContents(t, contents, 1+strings.Count(text, "\n")+strings.Count(text, "\r"))
			}
		}
		// What the standard library writes must read back.
		cell := "<" + tidy.Replace(strings.ToValidUTF8(text, "?")) + ">"
		var sheet bytes.Buffer
		_ = csv.NewWriter(&sheet).WriteAll([][]string{{"id", "text"}, {"1", cell}, {"2", "last"}}) // A buffer takes everything.
		first, _ := json.Marshal(map[string]string{"id": "1", "text": cell})
		for _, got := range []Contents{readCSV(sheet.String()), readJSONLines(string(first) + "\n" + `{"id":2,"text":"last"}`)} {
			if d := got.Documents; got.Faults != nil || len(d) != 2 || d[0].ID != "1" || d[0].Text != cell || d[1].ID != "2" {
				t.Fatalf("%q reads back as %+v", cell, got)
			}
		}
	})
}

// FuzzOffice varies the XML inside the archive, since a change to the archive's bytes would only break a checksum.
func FuzzOffice(f *testing.F) {
	f.Add(`<p><pPr><pStyle val="Title"/><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><hyperlink id="1"><r><t>a</t><tab/><br/></r></hyperlink></p>`+picture(6),
		`<abstractNum abstractNumId="0"><lvl ilvl="1"><start val="49"/><numFmt val="upperRoman"/><lvlText val="%1.%2"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num>`,
		related("1", "hyperlink", "https://example.com"))
	f.Add(`<sp><ph/><tbl><tr><tc><gridSpan val="2"/><p><t>é</t></p></tc></tr><tr><tc><vMerge/><tbl><tr><tc/></tr></tbl></tc></tr></tbl></sp>`,
		chart, related("1", "chart", "numbering.xml")+related("2", "notesSlide", "document.xml"))
	f.Fuzz(func(t *testing.T, body, side, relations string) {
		data := []byte(officeFile(t, map[string]string{
			"word/document.xml": body, "word/numbering.xml": side, "word/_rels/document.xml.rels": relations,
			// These parts make the same body a slide.
			"_rels/.rels": related("1", "officeDocument", "show.xml"), "show.xml": `<sldId r:id="a"/>`, "_rels/show.xml.rels": related("a", "slide", "word/document.xml"),
		}))
		for _, read := range []func([]byte) (Contents, error){readDOCX, readPPTX} {
			if contents, err := read(data); err == nil {
				checkContents(t, contents, 0)
			}
		}
	})
}
