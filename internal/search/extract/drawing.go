package extract

import (
	"bytes"
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// largePicture is the area, in square inches, from which a picture may be a scan or a screenshot and not a logo.
const largePicture = 12

// attachedKinds are the relations that lead to more of what a person sees, and templateKinds those of them that slides share.
var (
	templateKinds = []string{"slideLayout", "slideMaster"}
	attachedKinds = append([]string{"drawing", "chart", "chartEx", "chartUserShapes", "diagramData", "notesSlide", "comments"}, templateKinds...)
)

// drawingText gathers the text of the parts that all Office formats share: shapes, tables, charts, diagrams and comments.
type drawingText struct {
	archive *officeArchive
	seen    map[string]bool
	out     []byte
	unread  unreadObjects
	// faults name the attached parts that could not be read.
	faults []string

	// template is true in a slide's layout, whose placeholders hold only prompts such as "Click to add a title".
	template, placeholder bool
	// shape is where the present shape begins in out.
	shape int
}

func newDrawingText(archive *officeArchive) *drawingText {
	return &drawingText{archive: archive, seen: map[string]bool{}}
}

// read adds the text of a part and of those attached to it, unless it has been added before.
func (d *drawingText) read(part string, template bool) error {
	if d.seen[part] {
		return nil
	}
	d.seen[part], d.template = true, template
	if err := d.archive.read(part, walk(d.visit)); err != nil {
		return err
	}
	d.end("\n")
	return d.readAttached(part)
}

func (d *drawingText) readAttached(part string) error {
	for _, r := range d.archive.relations(part) {
		// A master leads on to all its layouts, of which only those in use are seen.
		fromMaster := r.Kind == "slideLayout" && strings.Contains(part, "slideMaster")
		if slices.Contains(attachedKinds, r.Kind) && r.Mode != "External" && !fromMaster {
			if err := d.read(r.Target, slices.Contains(templateKinds, r.Kind)); errors.Is(err, errTooLong) {
				return err
			} else if err != nil {
				d.faults = append(d.faults, err.Error())
			}
		}
	}
	return nil
}

func (d *drawingText) visit(token xml.Token, open []string) error {
	if slices.Contains(open, "Fallback") {
		return nil
	}
	if !d.template {
		d.unread.visit(token, open)
	}
	switch token := token.(type) {
	case xml.StartElement:
		switch token.Name.Local {
		case "sp":
			d.shape, d.placeholder = len(d.out), false
		case "ph":
			d.placeholder = true
		case "br", "tab":
			d.out = append(d.out, ' ')
		}
	case xml.CharData:
		if name := innermost(open); name == "t" || name == "v" || name == "pt" && slices.Contains(open, "lvl") || name == "text" && len(bytes.TrimSpace(token)) > 0 {
			d.out = append(d.out, token...)
		}
	case xml.EndElement:
		d.leave(token.Name.Local, open)
	}
	if len(d.out) > maxTextBytes {
		return errTooLong
	}
	return nil
}

func (d *drawingText) leave(name string, open []string) {
	switch {
	case name == "sp" && d.template && d.placeholder:
		d.out = d.out[:min(d.shape, len(d.out))]
	case name == "p" && slices.Contains(open, "tc"):
		d.out = append(d.out, ' ')
	case name == "tc", name == "pt" && innermost(open) != "ptLst":
		d.out = append(bytes.TrimRight(d.out, " "), " | "...)
	case slices.Contains([]string{"p", "tr", "text", "tx", "cat", "val", "xVal", "yVal", "lvl"}, name):
		d.end("\n")
	}
}

func (d *drawingText) end(separator string) {
	if d.out = bytes.TrimRight(bytes.TrimSuffix(d.out, []byte(" | ")), " \n"); len(d.out) > 0 {
		d.out = append(d.out, separator...)
	}
}

func (d *drawingText) text() string { return string(bytes.TrimSpace(d.out)) }

// unreadObjects counts what a person sees and no text holds: large pictures, and files of other programs.
type unreadObjects struct {
	count int
	// small is true if the present picture, or its anchor, states a size below largePicture.
	small bool
}

func (u *unreadObjects) visit(token xml.Token, open []string) {
	const unitsPerInch = 914400
	switch token := token.(type) {
	case xml.StartElement:
		switch name := token.Name.Local; {
		case name == "oleObj" || name == "oleObject" || name == "OLEObject" || name == "altChunk":
			u.count++
		case (name == "ext" || name == "extent") && xmlAttribute(token, "cx") != "":
			width, _ := strconv.ParseFloat(xmlAttribute(token, "cx"), 64)
			height, _ := strconv.ParseFloat(xmlAttribute(token, "cy"), 64)
			u.small = width > 0 && width/unitsPerInch*height/unitsPerInch < largePicture
		}
	case xml.EndElement:
		if token.Name.Local == "pic" && !u.small && !slices.Contains(open, "oleObj") {
			u.count++
		}
		if slices.Contains([]string{"pic", "sp", "graphicFrame", "cxnSp", "grpSpPr"}, token.Name.Local) {
			u.small = false
		}
	}
}

const unreadPictures = "a large picture or an embedded file, whose text is not read"
