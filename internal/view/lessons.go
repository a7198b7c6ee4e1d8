package view

import (
	"strings"

	"github.com/planward/planward/internal/run/wire"
)

func (s Style) Lessons(lessons []wire.Lesson) string {
	p := s.page()
	for i, l := range lessons {
		if i > 0 {
			p.line("")
		}
		p.hang(Text(l.ID)+"  ", "", Text(l.Kind+" · "+strings.Join(l.Tools, ", ")+" · run "+l.Run+" · "+moment(l.At)))
		p.hang("  Assumed  ", "", Text(l.Assumed))
		p.hang("  Found    ", "", Text(l.Found))
	}
	return p.String()
}
