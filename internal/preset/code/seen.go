package code

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/plan"
)

// A seenFile is what a planner has been shown of one file.
type seenFile struct {
	// read is its last code_read, and declarations holds the stamps that code_symbol gave since.
	read         *excerpt
	declarations map[string]string
	// planned are its writes in the current version that have not been made.
	planned []change
}

type seenFiles map[string]*seenFile

func filesSeen(d *preset.Draft) (seenFiles, error) {
	seen := seenFiles{}
	of := func(path string) *seenFile {
		if seen[path] == nil {
			seen[path] = &seenFile{declarations: map[string]string{}}
		}
		return seen[path]
	}
	for _, step := range d.Current.Steps {
		c, writes := changeOf(step)
		switch done := happened(d.Status[step.ID]); {
		case writes && done:
			delete(seen, c.Path)
		case writes:
			of(c.Path).planned = append(of(c.Path).planned, c)
		case step.Tool == plan.ToolSubplan && d.Status[step.ID] != "":
			clear(seen)
		case done && (step.Tool == toolRead || step.Tool == toolSymbol):
			result, err := d.Result(step.ID)
			if err != nil {
				return nil, err
			}
			if step.ForEach == "" {
				result = slices.Concat([]byte("["), result, []byte("]"))
			}
			var reads []struct {
				excerpt
				Symbol string `json:"symbol"`
			}
			_ = json.Unmarshal(result, &reads) // What cannot be read was not seen.
			for _, read := range reads {
				s := of(read.Path)
				s.planned = slices.DeleteFunc(s.planned, func(c change) bool { return read.Symbol == "" || c.Symbol == read.Symbol })
				if read.Symbol == "" {
					*s = seenFile{read: &read.excerpt, declarations: map[string]string{}}
				} else {
					s.declarations[read.Symbol] = read.Hash
				}
			}
		}
	}
	return seen, nil
}

// stamp returns the stamp for a planner's write: that of what the planner last
// saw, so that it cannot overwrite what it has not seen. now is the disk's.
func (seen seenFiles) stamp(e *edit, now string) string {
	s := seen[e.Path]
	if s == nil || e.Old != "" { // An exact text either is there or is not.
		return now
	}
	planned := slices.DeleteFunc(slices.Clone(s.planned), func(c change) bool { return c.Symbol != e.Symbol || c.Old != "" })
	if len(planned) > 0 {
		// A refusal shows the planner the current source. If it repeats its content, it has ignored that, so the old stamp stays.
		if slices.ContainsFunc(planned, func(c change) bool { return c.tool == e.tool && c.Content == e.Content }) && planned[0].Was != "" {
			return planned[0].Was
		}
		return now
	}
	if was, ok := s.declarations[e.Symbol]; ok {
		return was
	}
	if s.read == nil || s.read.Hash == e.before.Hash() {
		return now
	}
	if e.Symbol == "" || strings.Contains(s.read.Text, member(e.Symbol)) && !strings.Contains(s.read.Text, e.source(e.before)) {
		return s.read.Hash
	}
	return now
}
