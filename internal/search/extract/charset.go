package extract

import (
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/yamldoc"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
)

// tidy drops what is no part of a text: the byte order marks of files that were
// joined, and the Ctrl-Z with which some programs end a file.
var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "", "\x00", "")

// fileText returns the text of a file, or says why it is not text.
func fileText(data []byte, kind format) (string, error) {
	if kind == webPage {
		return pageText(data, "")
	}
	text, err := yamldoc.Text(data)
	return tidy.Replace(string(text)), err
}

// pageText returns the text of a web response or an HTML file, in the encoding that
// the HTML standard chooses. A broken character shows as U+FFFD, as it does in a browser.
func pageText(body []byte, contentType string) (string, error) {
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	if !certain && utf8.Valid(body) {
		// The library looks only at the first 1,024 bytes, and would garble the many UTF-8 pages that start in ASCII.
		encoding = unicode.UTF8
	}
	text, err := encoding.NewDecoder().Bytes(body)
	if err != nil || http.DetectContentType(text) == "application/octet-stream" {
		return "", errors.New("the page is binary data, not text")
	}
	return tidy.Replace(strings.ToValidUTF8(string(text), "\uFFFD")), nil
}
