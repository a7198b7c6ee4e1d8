package extract

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
)

const (
	maxUnpackedBytes = 128 << 20
	// maxTableBytes bounds a part that is held whole: the styles, the numbering or the links.
	maxTableBytes = 8 << 20
	maxXMLDepth   = 512
)

var errUnpacked = fmt.Errorf("the document unpacks to over %d MB: split it", maxUnpackedBytes>>20)

// An officeArchive gives out the parts of a DOCX, XLSX or PPTX file, up to a total size.
type officeArchive struct {
	*zip.Reader
	// parts has lower-case keys, as the names of parts ignore case.
	parts map[string]*zip.File
	room  uint64
}

// openOffice opens a file whose extension is "docx", "xlsx" or "pptx".
func openOffice(data []byte, extension string) (*officeArchive, error) {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return nil, fmt.Errorf("the file has a password or is in the old .%s format: save it as .%s with no password", extension[:3], extension)
	}
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("not a %s file, or a damaged one: %w", strings.ToUpper(extension), err)
	}
	a := &officeArchive{zipped, map[string]*zip.File{}, maxUnpackedBytes}
	for _, f := range zipped.File {
		a.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	return a, nil
}

func (a *officeArchive) read(name string, decode func(*xml.Decoder) error) error {
	part := a.parts[strings.ToLower(name)]
	if part == nil {
		return fmt.Errorf("the document is damaged: %s is missing", Line(name, maxTitle))
	}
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
func (a *officeArchive) table(name string, into any) {
	if part := a.parts[strings.ToLower(name)]; part != nil && part.UncompressedSize64 <= maxTableBytes {
		_ = a.read(name, func(d *xml.Decoder) error { return d.Decode(into) })
	}
}

// A relation leads from one part to another, or to an address outside the file.
type relation struct {
	ID     string `xml:"Id,attr"`
	Target string `xml:"Target,attr"`
	// Kind is the last word of its type, such as "chart".
	Kind string `xml:"Type,attr"`
	Mode string `xml:"TargetMode,attr"`
}

// relations returns those of a part, or with "" those of the file, with the full names of their targets.
func (a *officeArchive) relations(part string) []relation {
	var found struct {
		List []relation `xml:"Relationship"`
	}
	dir, name := path.Split(part)
	a.table(dir+"_rels/"+name+".rels", &found)
	for i := range found.List {
		r := &found.List[i]
		r.Kind = path.Base(r.Kind)
		if to, err := url.Parse(r.Target); err == nil && !to.IsAbs() && r.Mode != "External" {
			r.Target = strings.TrimPrefix((&url.URL{Path: "/" + part}).ResolveReference(to).Path, "/")
		}
	}
	return found.List
}

// links maps the ids in a part to the addresses or parts that they stand for.
func (a *officeArchive) links(part string) map[string]string {
	links := map[string]string{}
	for _, r := range a.relations(part) {
		links[r.ID] = r.Target
	}
	return links
}

// A listedPart is a sheet or a slide.
type listedPart struct{ name, part string }

// listed returns, in their order, the parts that the main part's elements of one name stand for.
func (a *officeArchive) listed(element string) (parts []listedPart, err error) {
	var main string
	for _, r := range a.relations("") {
		if r.Kind == "officeDocument" {
			main = r.Target
		}
	}
	if main == "" {
		return nil, errors.New("the archive holds no Office document")
	}
	links := a.links(main)
	err = a.read(main, walk(func(token xml.Token, _ []string) error {
		if e, ok := token.(xml.StartElement); ok && e.Name.Local == element {
			for _, attribute := range e.Attr {
				// A plain id is the element's own number.
				if attribute.Name.Local == "id" && attribute.Name.Space != "" && links[attribute.Value] != "" {
					parts = append(parts, listedPart{xmlAttribute(e, "name"), links[attribute.Value]})
				}
			}
		}
		return nil
	}))
	return parts, err
}

// walk returns a decoding function that calls visit with each token, and the names of the elements around it.
func walk(visit func(token xml.Token, open []string) error) func(*xml.Decoder) error {
	return func(decoder *xml.Decoder) error {
		var open []string
		for {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if _, ok := token.(xml.EndElement); ok {
				open = open[:len(open)-1]
			}
			if err := visit(token, open); err != nil {
				return err
			}
			if e, ok := token.(xml.StartElement); ok {
				if open = append(open, e.Name.Local); len(open) > maxXMLDepth {
					return errors.New("it nests too deeply")
				}
			}
		}
	}
}

func innermost(open []string) string {
	if len(open) == 0 {
		return ""
	}
	return open[len(open)-1]
}
