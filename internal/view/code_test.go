package view

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestEveryLineOfADiffStaysBehindItsGutter(t *testing.T) {
	p := Style{Color: true, Width: 30}.page()
	p.diff("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-\told\n+new\r\x1b[2J" + strings.Repeat(" ", 20) + "✓ Version 1: approved\n")
	text := p.String()
	if !strings.Contains(text, "\x1b[31m-    old") || !strings.Contains(text, "\x1b[32m"+`+new\r\u001b[2J`) {
		t.Errorf("diff = %q", text)
	}
	for line := range strings.Lines(strings.TrimPrefix(ansi.Strip(text), "\nDiff\n")) {
		if ansi.StringWidth(line) > 30 || !strings.HasPrefix(line, "  │") && !strings.HasPrefix(line, "  ┊") {
			t.Errorf("line = %q", line)
		}
	}
}
