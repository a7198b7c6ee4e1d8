package extract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	mainPart = regexp.MustCompile(`^word/document\d*\.xml$`)
	sidePart = regexp.MustCompile(`^word/(footnotes|endnotes|header\d*|footer\d*)\.xml$`)
)

func readDOCX(data []byte) (Contents, error) {
	archive, err := openOffice(data, "docx")
	if err != nil {
		return Contents{}, err
	}
	main := slices.IndexFunc(archive.File, func(f *zip.File) bool { return mainPart.MatchString(f.Name) })
	if main < 0 {
		return Contents{}, errors.New("not a DOCX file: the archive holds no Word document")
	}
	parts := []*zip.File{archive.File[main]}
	for _, f := range archive.File {
		if sidePart.MatchString(f.Name) {
			parts = append(parts, f)
		}
	}
	w, attached := wordText{lists: readLists(archive)}, newDrawingText(archive)
	for _, part := range parts {
		w.links = archive.links(part.Name)
		if err := cmp.Or(archive.read(part.Name, walk(w.visit)), attached.readAttached(part.Name)); err != nil {
			return Contents{}, err
		}
	}
	text := strings.TrimSpace(string(bytes.TrimSpace(w.out)) + "\n\n" + attached.text())
	contents := Contents{Documents: []Document{{Title: Line(cmp.Or(w.title, w.heading), maxTitle), Text: text}}, Faults: attached.faults}
	if w.unread.count > 0 {
		contents.fault("it has %s", unreadPictures)
	}
	return contents, nil
}
