package view

import (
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
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	header := func(i int) bool {
		return i >= 0 && i+2 < len(lines) && strings.HasPrefix(lines[i], "--- ") && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@")
	}
	for i, line := range lines {
		color := map[string]string{"+": green, "-": red, "@": cyan}[line[:min(1, len(line))]]
		if header(i) || header(i-1) {
			color = bold
		}
		p.source("  ", color, line)
	}
}
