package extract

import (
	"fmt"
	"strings"
)

// readPPTX returns a presentation as one document, slide by slide.
func readPPTX(data []byte) (Contents, error) {
	archive, err := openOffice(data, "pptx")
	if err != nil {
		return Contents{}, err
	}
	slides, err := archive.listed("sldId")
	if err != nil {
		return Contents{}, err
	}
	d := newDrawingText(archive)
	var pictured []int
	for i, slide := range slides {
		d.end("\n\n")
		d.out, d.unread.count = fmt.Appendf(d.out, "Slide %d\n", i+1), 0
		if err := d.read(slide.part, false); err != nil {
			return Contents{}, err
		}
		if d.unread.count > 0 {
			pictured = append(pictured, i+1)
		}
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(d.text(), "Slide 1\n"), "\n")
	contents := Contents{Documents: []Document{{Title: Line(strings.TrimPrefix(first, "Slide 1"), maxTitle), Text: d.text()}}, Faults: d.faults}
	if len(slides) == 0 {
		contents.fault("the file has no slides")
	} else if len(pictured) > 0 {
		contents.fault("%s: %s", numbered("slide", pictured), unreadPictures)
	}
	return contents, nil
}
