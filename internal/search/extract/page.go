package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// Page reads the body of a web response by its content type, which may be "".
func (r *Reader) Page(ctx context.Context, body []byte, contentType string, address *url.URL) (Document, error) {
	kind, _, _ := mime.ParseMediaType(contentType) // one that is malformed is as good as none
	if kind == "" || strings.HasSuffix(kind, "/octet-stream") {
		kind, _, _ = strings.Cut(http.DetectContentType(body), ";")
	}
	var d Document
	var contents Contents
	var err error
	switch {
	case kind == "application/pdf" || bytes.HasPrefix(body, []byte("%PDF-")):
		contents, err = r.readPDF(ctx, body)
	case strings.HasSuffix(kind, "wordprocessingml.document") || kind == "application/zip" && formatOf(address.Path) == docx:
		contents, err = readDOCX(body)
	case strings.HasSuffix(kind, "presentationml.presentation") || kind == "application/zip" && formatOf(address.Path) == pptx:
		contents, err = readPPTX(body)
	case kind == "text/html" || kind == "application/xhtml+xml":
		d, err = article(body, contentType, address)
	case strings.HasSuffix(kind, "json"):
		// JSON is UTF-8 by its standard, so servers name no charset for it.
		d.Text, err = pageText(body, kind+"; charset=utf-8")
	case strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "xml"):
		d.Text, err = pageText(body, contentType)
	default:
		err = fmt.Errorf("the page is %s, which cannot be read as text", Line(kind, maxTitle))
	}
	if len(contents.Documents) > 0 {
		d = contents.Documents[0]
	}
	switch d.Text = strings.TrimSpace(d.Text); {
	case err != nil:
		return Document{}, err
	case d.Text == "":
		return Document{}, errors.New("the page has no text: it may need JavaScript or a login")
	case len(d.Text) > maxTextBytes:
		return Document{}, errTooLong
	}
	if len(contents.Faults) > 0 {
		d.Text += "\n\n[Not read in full: " + strings.Join(contents.Faults, "; ") + "]"
	}
	return d, nil
}
