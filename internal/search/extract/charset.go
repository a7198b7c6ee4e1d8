package extract

import (
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/yamldoc"
	"golang.org/x/net/html/charset"
)

// tidy drops what is no part of a text: the byte order marks of files that were
// joined, and the Ctrl-Z with which some programs end a file.
var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "", "\x00", "")

// fileText returns the text of a file, or says why it is not text.
func fileText(data []byte, kind format) (text string, err error) {
	if kind == webPage {
		if data, err = fromCharset(data, ""); err != nil {
			return "", err
		}
	}
	data, err = yamldoc.Text(data)
	return tidy.Replace(string(data)), err
}

// pageText returns the text of a web response. Nobody here can save the page
// again, so a broken character shows as U+FFFD, as it does in a browser.
func pageText(body []byte, contentType string) (string, error) {
	text, err := fromCharset(body, contentType)
	if err != nil || http.DetectContentType(text) == "application/octet-stream" {
		return "", errors.New("the page is binary data, not text")
	}
	return tidy.Replace(strings.ToValidUTF8(string(text), "\uFFFD")), nil
}

// fromCharset decodes a page by its byte order mark, content type or meta tag.
func fromCharset(page []byte, contentType string) ([]byte, error) {
	encoding, name, _ := charset.DetermineEncoding(page, contentType)
	// Windows-1252 is also the library's answer for a UTF-8 page whose first 1,024 bytes are ASCII.
	if name == "utf-8" || name == "windows-1252" && utf8.Valid(page) {
		return page, nil
	}
	return encoding.NewDecoder().Bytes(page)
}
