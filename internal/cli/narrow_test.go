//go:build unix

package cli_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/planward/planward/internal/testing/testbed"
)

// openTerminalOf is openTerminal with a window so many columns wide.
func openTerminalOf(t *testing.T, columns uint16, dir string, env []string, args ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, cmd: testbed.Command(t, dir, args...), done: make(chan struct{})}
	term.cmd.Env = testbed.Env(append(env, "TERM=xterm-256color")...)
	var err error
	if term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 30, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(term.done)
		_, _ = io.Copy(term, term.tty)
		_ = term.cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = term.cmd.Process.Kill()
		<-term.done
		_ = term.tty.Close()
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw = append(term.raw, p...)
	return len(p), nil
}

func TestHostileTextOnANarrowTerminalWithoutColour(t *testing.T) {
	t.Parallel()
	const columns = 40
	dir := t.TempDir()
	s, _ := openShop(t, dir)
	const hostile = `\e]0;owned\a\e[8m\u202egnp.exe <b>x</b> **y**\r\nVersion 1: approved`
	write(t, dir, "plan.yaml", `
goal: "`+hostile+`"
steps:
  - {id: look, title: "get_order `+hostile+`", tool: email_customer, args: {order_id: "1042", message: "`+hostile+strings.Repeat(" and more", 30)+` the-very-end"}}`)
	term := openTerminalOf(t, columns, dir, []string{"NO_COLOR=1"}, "apply", "plan.yaml")
	term.see(`look +email_customer +WRITE`, `\\u202egnp`, "the-very-end", "needs approval")
	gate := ansi.Strip(regexp.MustCompile(`(?s)Plan, version 1.*needs approval`).FindString(term.output()))
	for line := range strings.SplitSeq(gate, "\r\n") {
		if ansi.StringWidth(line) > columns || strings.HasPrefix(line, "Version 1: approved") {
			t.Errorf("this line overflows, or poses as planward's: %q", line)
		}
	}
	term.see(gatePrompt)
	term.press("a\n")
	term.exits(0)
	if live := regexp.MustCompile("\x1b\\]|\a|\u202e|\x1b\\[[0-9;]*m").FindString(term.output()); live != "" || effects(s) != "email_customer" {
		t.Errorf("the terminal got %q, and the shop %q", live, effects(s))
	}

	term = openTerminalOf(t, 60, dir, nil, "doctor", "--help")
	term.exits(0)
	for line := range strings.SplitSeq(term.output(), "\r\n") {
		if ansi.StringWidth(line) > 60 {
			t.Errorf("help overflows: %q", line)
		}
	}
}
