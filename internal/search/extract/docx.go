package extract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
)

const (
	maxUnpackedBytes = 128 << 20
	// maxTableBytes bounds a part that is held whole: the styles, the numbering or the links.
	maxTableBytes = 8 << 20
)

var (
	mainPart = regexp.MustCompile(`^word/document\d*\.xml$`)
	sidePart = regexp.MustCompile(`^word/(footnotes|endnotes|header\d*|footer\d*)\.xml$`)

	errUnpacked = fmt.Errorf("the document unpacks to over %d MB: split it", maxUnpackedBytes>>20)
)

// A wordArchive gives out the parts of a DOCX file, up to a total size.
type wordArchive struct {
	*zip.Reader
	room uint64
}

func (a *wordArchive) read(part *zip.File, decode func(*xml.Decoder) error) error {
	// archive/zip fails a part that runs past its stated size.
	if part.UncompressedSize64 > a.room {
		return errUnpacked
	}
	a.room -= part.UncompressedSize64
	file, err := part.Open()
	if err == nil {
		defer file.Close()
		err = decode(xml.NewDecoder(file))
	}
	if err != nil && !errors.Is(err, errTooLong) {
		return fmt.Errorf("the document is damaged: %s: %w", part.Name, err)
	}
	return err
}

// table reads a part that adds to the text. Without it the text is plainer, and still whole.
func (a *wordArchive) table(name string, into any) {
	if i := slices.IndexFunc(a.File, func(f *zip.File) bool { return f.Name == name }); i >= 0 && a.File[i].UncompressedSize64 <= maxTableBytes {
		_ = a.read(a.File[i], func(d *xml.Decoder) error { return d.Decode(into) })
	}
}

// links maps the ids in a part to the addresses that they stand for.
func (a *wordArchive) links(part string) map[string]string {
	var relations struct {
		List []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	a.table("word/_rels/"+path.Base(part)+".rels", &relations)
	links := map[string]string{}
	for _, r := range relations.List {
		links[r.ID] = r.Target
	}
	return links
}

func readDOCX(data []byte) (Contents, error) {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return Contents{}, errors.New("the file has a password or is in the old .doc format: save it as .docx with no password")
	}
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Contents{}, fmt.Errorf("not a DOCX file, or a damaged one: %w", err)
	}
	archive := &wordArchive{zipped, maxUnpackedBytes}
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
	w := wordText{lists: readLists(archive)}
	for _, part := range parts {
		w.links = archive.links(part.Name)
		if err := archive.read(part, w.read); err != nil {
			return Contents{}, err
		}
	}
	return Contents{Documents: []Document{{Title: Line(cmp.Or(w.title, w.heading), maxTitle), Text: string(bytes.TrimSpace(w.out))}}}, nil
}
