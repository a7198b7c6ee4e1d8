package extract

import (
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	pointsPerInch = 72
	// stampBytes is the most text that a stamp or a page number puts on a scan. A scan with more has been through OCR.
	stampBytes = 200
	// maxFormDepth bounds the search for pictures in groups within groups.
	maxFormDepth = 4
)

// A pdfPage is one page of an open PDF.
type pdfPage struct {
	engine pdfium.Pdfium
	page   requests.Page
}

// text returns the page's text layer, and then what is written in its form fields and comments.
func (p pdfPage) text() (string, error) {
	layer, err := p.engine.GetPageText(&requests.GetPageText{Page: p.page})
	if err != nil {
		return "", err
	}
	annotations, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.page})
	if err != nil {
		return "", err
	}
	lines := []string{layer.Text}
	for i := range annotations.Count {
		if line := p.annotation(i); line != "" {
			lines = append(lines, line)
		}
	}
	return pdfMarks.Replace(strings.Join(lines, "\n")), nil
}

func (p pdfPage) annotation(index int) string {
	found, err := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.page, Index: index})
	if err != nil {
		return "" // a viewer shows nothing for it either
	}
	defer func() {
		_, _ = p.engine.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: found.Annotation})
	}()
	value := func(key string) string {
		if got, err := p.engine.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: found.Annotation, Key: key}); err == nil {
			return strings.TrimSpace(got.Value)
		}
		return ""
	}
	if filled := value("V"); filled != "" {
		return strings.TrimPrefix(value("T")+": "+filled, ": ")
	}
	kind, err := p.engine.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: found.Annotation})
	if err != nil || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_LINK || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_POPUP {
		return ""
	}
	return value("Contents")
}

// showsMore reports whether the page shows something that its text may lack: it has
// drawings and no text, or large pictures that are not a scan with a text layer.
func (p pdfPage) showsMore(text string) (bool, error) {
	text = strings.TrimSpace(text)
	objects, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.page})
	if err != nil {
		return false, err
	}
	var drawn bool
	var area float64
	for i := range objects.Count {
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.page, Index: i})
		if err != nil {
			return false, err
		}
		if drawn = drawn || p.kind(object.PageObject) != enums.FPDF_PAGEOBJ_TEXT; !p.hasPicture(object.PageObject, maxFormDepth) {
			continue
		}
		box, err := p.engine.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
		if err != nil {
			return false, err
		}
		// Scanners may store a page as many strips.
		area += float64(box.Right-box.Left) * float64(box.Top-box.Bottom)
	}
	size, err := p.engine.GetPageSize(&requests.GetPageSize{Page: p.page})
	if err != nil {
		return false, err
	}
	recognized := area >= 0.8*size.Width*size.Height && len(text) > stampBytes
	return text == "" && drawn || area >= largePicture*pointsPerInch*pointsPerInch && !recognized, nil
}

func (p pdfPage) kind(object references.FPDF_PAGEOBJECT) enums.FPDF_PAGEOBJ {
	if kind, err := p.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object}); err == nil {
		return kind.Type
	}
	return enums.FPDF_PAGEOBJ_UNKNOWN
}

func (p pdfPage) hasPicture(object references.FPDF_PAGEOBJECT, depth int) bool {
	if kind := p.kind(object); kind != enums.FPDF_PAGEOBJ_FORM || depth == 0 {
		return kind == enums.FPDF_PAGEOBJ_IMAGE
	}
	inside, err := p.engine.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: object})
	for i := 0; err == nil && i < inside.Count; i++ {
		inner, err := p.engine.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)})
		if err == nil && p.hasPicture(inner.PageObject, depth-1) {
			return true
		}
	}
	return false
}
