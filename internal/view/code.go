package view

import (
	"iter"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/plan"
)

func (p *page) files(files []plan.File) {
	if len(files) == 0 {
		return
	}
	p.heading("Files")
	width := 0
	for _, file := range files {
		width = max(width, min(ansi.StringWidth(Text(file.Path)), 40))
	}
	colors := map[plan.FileChange]string{plan.Create: green, plan.Modify: yellow, plan.Delete: red}
	for _, file := range files {
		p.hang("  "+p.paint(colors[file.Change], pad(Text(string(file.Change)), 8))+pad(Text(file.Path), width)+"  ", faint, Text(file.Why))
	}
}

// source writes one line of code behind a gutter, which it keeps if the line must
// be broken. So no part of it can be taken for a line of planward's own.
func (p *page) source(gutter, color, line string) {
	parts := []string{Text(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))}
	if p.Width > 0 {
		parts = strings.Split(ansi.Hardwrap(parts[0], max(p.Width-ansi.StringWidth(gutter)-2, 8), true), "\n")
	}
	for i, part := range parts {
		bar := "│ "
		if i > 0 {
			bar = "┊ "
		}
		p.line(gutter + p.paint(faint, bar) + p.paint(color, part))
	}
}

// diff shows a unified diff, with the colours that git gives it.
func (p *page) diff(text string) {
	if text == "" {
		return
	}
	p.heading("Diff")
	colors := map[string]string{"file": bold, "hunk": cyan, "added": green, "removed": red}
	for kind, line := range DiffLines(text) {
		p.source("  ", colors[kind], line)
	}
}

// DiffLines yields the kind and the text of each line of a unified diff. The
// kind is "file", "hunk", "added", "removed" or "".
func DiffLines(diff string) iter.Seq2[string, string] {
	lines := slices.Collect(strings.Lines(diff))
	header := func(i int) bool {
		return i >= 0 && i+2 < len(lines) && strings.HasPrefix(lines[i], "--- ") && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@")
	}
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	return func(yield func(string, string) bool) {
		for i, line := range lines {
			kind := kinds[line[0]]
			if header(i) || header(i-1) {
				kind = "file"
			}
			if !yield(kind, strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}
