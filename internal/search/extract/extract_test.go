package extract

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

// reader is shared, and its cache outlives the tests, since compiling the PDF engine is slow.
var reader = NewReader(filepath.Join(os.TempDir(), fmt.Sprint("planward-test-pdf-engine-", os.Getuid())))

// outline writes a file's contents on a line for each document and fault.
func outline(t *testing.T, name, data string) string {
	t.Helper()
	contents, err := reader.File(t.Context(), name, []byte(data))
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, d := range contents.Documents {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d|%s|%s|%q %s", d.Line, d.ID, d.Title, d.Text, d.Fields)))
	}
	return strings.Join(append(lines, contents.Faults...), "\n")
}

func TestFiles(t *testing.T) {
	const notText = "the text is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8"
	for _, c := range []struct{ name, data, want string }{
		{"a/Notes.TXT", "café\r\nbar\x1a", `0||Notes|"café\nbar"`},
		{"a.txt", "naïve\ncaf\xe9", "error: line 2: " + notText},
		{"a.txt", "a\x00b\x00", "error: line 1: " + notText},
		{"a.txt", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "error: line 1: " + notText},
		{"a.html", "<meta charset=utf-8><p>caf\xe9", "0||a|\"caf\uFFFD\""},
		{"a.html", "\xff\xfe<\x00p\x00>\x00\xe9\x00", `0||a|"é"`},
		{"a.xls", "", "error: " + ErrFormat.Error()},
		{"a.txt", strings.Repeat("x", maxTextBytes+1), "error: the text is over 8 MB: split it"},
		{"a.md", "```\n# not this\n```\n# The *real* one", "0||The real one|\"```\\n# not this\\n```\\n# The *real* one\""},
		{"a.md", "---\nid: 7\ntitle: Leave\ntags: [hr]\n---\n# Other\n", `0|7|Leave|"# Other" {"id":7,"title":"Leave","tags":["hr"]}`},
		{"a.md", "---\ntitle: [\n---\n# T", `0||T|"---\ntitle: [\n---\n# T"` + "\nthe front matter is not valid YAML, so it was read as text and gives no fields"},
		{"a.html", "<meta charset=koi8-r><title>T</title><nav>Menu</nav><script>x()</script><p>\xc4\xc1<p>b &amp; c", `0||T|"да\n\nb & c"`},
		{"a.jsonl", `{"id":9007199254740993,"title":"T","text":"x","tags":["a"]}`, `1|9007199254740993|T|"x" {"id":9007199254740993,"title":"T","tags":["a"]}`},
		{"a.jsonl", "\n{\"a\": {\"b\": 1}}\n{\"a\":\n{\"a\":2}\n{\"a\":3}\n7", `2|||"a: 1" {"a":{"b": 1}}` + "\n" + `4|||"a: 2" {"a":2}` + "\n" + `5|||"a: 3" {"a":3}` +
			"\nline 3: not valid JSON (invalid character '{' after object key:value pair)\nline 6: a record must be a JSON object"},
		{"a.jsonl", "[\n{\n\"text\":\"x\"},\n{\"text\":\"y\"}]", `2|||"x" {}` + "\n" + `4|||"y" {}`},
		{"a.jsonl", strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100), "line 1: the record is too large or nests too deeply"},
		{"a.csv", "sku,sku,,price\n007,b,c,\n", `2|||"sku: 007\nsku_2: b\ncolumn_3: c" {"sku":"007","sku_2":"b","column_3":"c"}`},
		{"a.csv", "id,text\n1,\"open\n2,a 5\" nail\n3,x,y\n4,\"two\nlines\"\n", `3|2||"a 5\" nail" {"id":"2"}` + "\n" + `5|4||"two\nlines" {"id":"4"}` +
			"\nline 2: a quote is never closed\nline 4: 3 values for 2 columns: put quotes around a value that holds ','"},
		{"a.csv", "note\nred, round\nblue\n", `2|||"note: red, round" {"note":"red, round"}` + "\n" + `3|||"note: blue" {"note":"blue"}`},
		{"a.csv", "", ""},
		{"a.pdf", "<html>", "error: not a PDF file"},
		{"a.docx", "\xd0\xcf\x11\xe0", "error: the file has a password or is in the old .doc format: save it as .docx with no password"},
	} {
		if got := outline(t, c.name, c.data); got != c.want {
			t.Errorf("%s %.80q gives\n%s\nwant\n%s", c.name, c.data, got, c.want)
		}
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const plain = "id,title,text\n1,Café,\"hot, strong\"\n2,Tea,mild\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, data := range map[string]string{
		"plain": plain, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":          utf16,
		"semicolons":      "id;title;text\n1;Café;hot, strong\n2;Tea;mild",
		"tabs":            "id\ttitle\ttext\n1\tCafé\thot, strong\n2\tTea\tmild",
		"sep line":        "sep=|\nid|title|text\n1|Café|hot, strong\n2|Tea|mild",
		"title rows":      "Drinks,,\nExported,today,\n,,\n" + plain + ",,\n\n",
		"padding":         "id , title, text,\n1, Café , \"hot, strong\" ,\n2, Tea, mild,\n",
		"fenced":          "```csv\n" + plain + "```\n",
		"repeated header": plain + "id,title,text\n",
	} {
		contents, err := reader.File(t.Context(), "a.csv", []byte(data))
		got := fmt.Sprint(err, contents.Faults)
		for _, d := range contents.Documents {
			got += fmt.Sprintf(" %s %s", d.Text, d.Fields)
		}
		above := map[string]string{"title rows": " Drinks\nExported | today "}[name]
		if got != `<nil> [] hot, strong {"id":"1","title":"Café"} mild {"id":"2","title":"Tea"}`+above {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func wordFile(t *testing.T, body string, statedSize uint64) string {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range map[string]string{
		"document.xml": body,
		"styles.xml":   `<style styleId="Titel1"><name val="heading 1"/></style><style styleId="Clause"><pPr><numPr><numId val="1"/></numPr></pPr></style>`,
		"numbering.xml": `<abstractNum abstractNumId="0"><lvl ilvl="0"><start val="49"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
			<lvl ilvl="1"><start val="1"/><numFmt val="lowerLetter"/><lvlText val="%1(%2)"/></lvl><lvl ilvl="2"><numFmt val="bullet"/></lvl></abstractNum>
			<num numId="1"><abstractNumId val="0"/></num>
			<num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>`,
		"_rels/document.xml.rels": `<Relationship Id="r1" Target="https://example.com"/>`,
	} {
		part, err := archive.Create("word/" + name)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(part, "<root>%s</root>", content)
	}
	if statedSize > 0 {
		if _, err := archive.CreateRaw(&zip.FileHeader{Name: "word/footnotes.xml", UncompressedSize64: statedSize}); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestDOCX(t *testing.T) {
	p := func(properties, text string) string {
		return "<p><pPr>" + properties + "</pPr><r><t>" + text + "</t></r></p>"
	}
	item := func(list, level int) string {
		return p(fmt.Sprintf(`<numPr><ilvl val="%d"/><numId val="%d"/></numPr>`, level, list), "x")
	}
	body := p(`<pStyle val="Titel1"/><tabs><tab/></tabs>`, "Prices") +
		`<p><r><t>Ke</t></r><moveFrom><r><t>old</t></r></moveFrom><hyperlink id="r1"><r><t>pt</t><tab/><instrText>PAGE</instrText><t>x</t></r></hyperlink></p>`
	lists := p(`<pStyle val="Clause"/>`, "x") + item(1, 1) + item(1, 1) + item(1, 2) + item(1, 0) + item(1, 1) + item(2, 0) + item(2, 0)
	table := "<tbl><tr><tc>" + p("", "a") + p("", "b") + `</tc><tc><gridSpan val="2"/>` + p("", "c") + "</tc></tr><tr><tc><vMerge/><p/></tc><tc><p/></tc><tc>" + p("", "d") + "</tc></tr></tbl>"
	for want, data := range map[string]string{
		`0||Prices|"Prices\n\nKept\tx (https://example.com)"`:             wordFile(t, body, 0),
		`"XLIX. x\nXLIX(a) x\nXLIX(b) x\n- x\nL. x\nL(a) x\nI. x\nII. x"`: wordFile(t, lists, 0),
		`"a b | c | c\na b |  | d"`:                                       wordFile(t, table, 0),
		"unpacks to over 128 MB":                                          wordFile(t, "", 1<<40),
		"the text is over 8 MB":                                           wordFile(t, p("", strings.Repeat("x", maxTextBytes+1)), 0),
		"nests too deeply":                                                wordFile(t, strings.Repeat("<p>", 1000), 0),
		"a damaged one":                                                   wordFile(t, body, 0)[:100],
	} {
		if got := outline(t, "a.docx", data); !strings.Contains(got, want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}

func pdfFile(drawing string) string {
	return fmt.Sprintf(`%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length %d>> stream
%s
endstream endobj
trailer <</Root 1 0 R>>`, len(drawing), drawing)
}

var kettlePDF = pdfFile("BT /F 12 Tf 20 100 Td (Descale the kettle.) Tj ET")

func TestPDF(t *testing.T) {
	for want, data := range map[string]string{`0||a|"Descale the kettle."`: kettlePDF, "no text layer": pdfFile("0 0 9 9 re f"), "is damaged": "%PDF-1.4 and no more"} {
		if got := outline(t, "a.pdf", data); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 4 * maxPDFsOpen {
		if _, err := reader.File(ended, "a.pdf", []byte(kettlePDF)); err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("a canceled read gives %v", err)
		}
	}
	if got := outline(t, "a.pdf", kettlePDF); !strings.Contains(got, "Descale") {
		t.Errorf("after canceled reads: %s", got)
	}
}

func TestPDFEngineWaitsForAPDF(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "engine")
	r := NewReader(cache)
	if _, err := r.File(t.Context(), "a.md", []byte("text")); err != nil || r.Close() != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(cache); err == nil {
		t.Error("the engine started")
	}
}

func TestPages(t *testing.T) {
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String("<p>日本語の本文</p>")
	for _, c := range []struct{ contentType, body, want string }{
		{"text/html; charset=Shift_JIS", shiftJIS, "日本語の本文"},
		{"text/html", `<meta http-equiv="Content-Type" content="text/html; charset=shift_jis">` + shiftJIS, "日本語の本文"},
		{"text/html; charset=iso-8859-1", "<p>caf\xe9</p>", "café"},
		{"text/plain; charset=iso-8859-2", "\xb3\xf3d\xbc <b>", "łódź <b>"},
		{"text/html", "<p>café</p>", "café"},
		{"text/html; charset=utf-8", "<!--" + strings.Repeat(" ", 2000) + "--><p>café</p>", "café"},
		{"text/html", "<!--" + strings.Repeat(" ", 2000) + "--><p>café</p>", "café"},
		{"application/json", strings.Repeat(" ", 2000) + `"café"`, `"café"`},
		{"text/html", "<p>caf\xe9</p>", "café"},
		{"text/plain; charset=utf-8", "\ufeffcaf\xe9\r\nbar", "caf\uFFFD\nbar"},
		{"text/plain", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "the page is binary data, not text"},
		{"", "<html><p>sniffed</p>", "sniffed"},
		{"application/octet-stream", kettlePDF, "Descale the kettle."},
		{"image/png", "x", "the page is image/png, which cannot be read as text"},
		{"text/html", "<script>app()</script>", "the page has no text: it may need JavaScript or a login"},
		{"text/html", strings.Repeat("<div>", 100_000), "the HTML cannot be parsed"},
	} {
		d, err := reader.Page(t.Context(), []byte(c.body), c.contentType, &url.URL{Scheme: "https", Host: "example.com"})
		if d.Text != c.want && (err == nil || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v, want %s", c.contentType, d.Text, err, c.want)
		}
	}
}
