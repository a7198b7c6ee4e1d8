//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
)

// A terminal is a person at a pseudo-terminal.
type terminal struct {
	t    *testing.T
	cmd  *exec.Cmd
	tty  *os.File
	done chan struct{}

	mu  sync.Mutex
	raw []byte
	// read is how much of the plain text has been matched already.
	read int
}

func openTerminal(t *testing.T, dir string, env []string, args ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, cmd: testbed.Command(t, dir, args...), done: make(chan struct{})}
	term.cmd.Env = testbed.Env(append(env, "TERM=xterm-256color", "TMPDIR="+dir)...)
	var err error
	if term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 30, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(term.done)
		buffer := make([]byte, 4096)
		for {
			n, err := term.tty.Read(buffer)
			term.mu.Lock()
			term.raw = append(term.raw, buffer[:n]...)
			term.mu.Unlock()
			if err != nil {
				_ = term.cmd.Wait()
				return
			}
		}
	}()
	t.Cleanup(func() {
		_ = term.cmd.Process.Kill()
		<-term.done
		_ = term.tty.Close()
	})
	return term
}

func (term *terminal) output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

// see waits for each pattern in turn.
func (term *terminal) see(patterns ...string) {
	term.t.Helper()
	for _, pattern := range patterns {
		want := regexp.MustCompile(pattern)
		for deadline, ended := time.After(testbed.Patience), false; ; {
			text := ansi.Strip(term.output())
			if at := want.FindStringIndex(text[term.read:]); at != nil {
				term.read += at[1]
				break
			}
			if ended {
				term.t.Fatalf("never saw %q in:\n%s", pattern, text[term.read:])
			}
			select {
			case <-term.done:
				ended = true
			case <-deadline:
				ended = true
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	if _, err := term.tty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) exits(want int) {
	term.t.Helper()
	select {
	case <-term.done:
	case <-time.After(testbed.Patience):
		term.t.Fatalf("the command did not end:\n%s", ansi.Strip(term.output()))
	}
	if got := term.cmd.ProcessState.ExitCode(); got != want {
		term.t.Fatalf("exit code %d, want %d:\n%s", got, want, ansi.Strip(term.output()))
	}
}

const gatePrompt = `(?s)\[a\]pprove.*?› `

// openShopWithTwoGates approves plans before they run, so that the kettle's run waits at both of its versions.
func openShopWithTwoGates(t *testing.T, dir string) *shop.Shop {
	t.Helper()
	s, url := openShop(t, dir)
	write(t, dir, "planward.yaml", string(shop.Config(url, true))+"\napproval: {when: first}\n")
	return s
}

func TestOnlyATypedApprovalOfAShownVersionCounts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := openShopWithTwoGates(t, dir)
	term := openTerminal(t, dir, nil, "run", shop.KettleGoal)
	term.press("a\na")
	term.see("Version 1 needs approval", gatePrompt)
	term.press("\n")
	term.see("Type a to approve", gatePrompt)
	if calls := s.Calls(); len(calls) > 0 {
		t.Fatalf("typing ahead or Enter approved the plan: %v", calls)
	}
	term.press("a\na\n")
	term.see("Changes from version 1", "Version 2 needs approval", gatePrompt)
	term.press("\n")
	term.see("Type a to approve", gatePrompt)
	if got := effects(s); got != "" {
		t.Fatalf("a second key approved version 2 unseen: %s", got)
	}
	term.press("approve\n")
	term.see(`✓ refund`, "completed")
	term.exits(0)
	if got := effects(s); got != "issue_refund email_customer" {
		t.Errorf("effects: %s", got)
	}
	if !strings.Contains(term.output(), "\x1b[32m") {
		t.Error("a terminal got no colour")
	}
}

func TestChangesThenAnEditThatIsCorrected(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, _ := openShop(t, dir)
	// The first edit breaks a rule. The second can only succeed on the first's text.
	editor := write(t, dir, "editor.sh", `#!/bin/sh
if grep -q 'amount: 900' "$1"; then sed 's/amount: 900/amount: 40/' "$1" > next.yaml
else echo 'steps: [{id: refund, tool: issue_refund, args: {order_id: "1077", amount: 900}}]' > next.yaml; fi
cp next.yaml "$1"
`)
	term := openTerminal(t, dir, []string{"EDITOR=" + editor, "NO_COLOR=1"}, "run", shop.BlenderGoal)
	term.see(gatePrompt)
	term.press("c\n")
	term.see(`What should change\?`)
	term.press("Refund it instead.\n")
	term.see("issue_refund", "Version 2 needs approval", gatePrompt)
	term.press("e\n")
	term.see("finance", "Your edit is kept", gatePrompt)
	term.press("e\n")
	term.see("amount: 40", "Version 3 needs approval", gatePrompt)
	term.press("a\n")
	term.exits(0)
	if got := s.Effects(); len(got) != 1 || !strings.Contains(string(got[0].Args), `"amount":40`) {
		t.Errorf("effects: %v", got)
	}
	if color := regexp.MustCompile("\x1b\\[[0-9;]*m").FindString(term.output()); color != "" {
		t.Errorf("NO_COLOR is set, but the output has %q", color)
	}
}

func TestLeavingAGateAndComingBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := openShopWithTwoGates(t, dir)
	term := openTerminal(t, dir, nil, "run", shop.KettleGoal, "--id", "k")
	term.see(gatePrompt)
	term.press("\x03")
	term.see("resume k")
	term.exits(130)

	term = openTerminal(t, dir, nil, "approve", "k")
	term.see("Version 1 needs approval", gatePrompt)
	term.press("\x04")
	term.see("approve k --version 1")
	term.exits(5)

	term = openTerminal(t, dir, nil, "resume", "k")
	term.see(gatePrompt)
	if _, stderr, exit := testbed.Run(t, dir, "approve", "k", "--version", "1"); exit != 5 {
		t.Fatalf("exit code %d: %s", exit, stderr)
	}
	term.see("Version 1 is no longer waiting", "Version 2 needs approval", gatePrompt)
	term.press("r\n")
	term.see("rejected")
	term.exits(6)
	if got := effects(s); got != "" {
		t.Errorf("effects: %s", got)
	}
}

func TestCallsAreLeftOutByFlagAndAtThePrompt(t *testing.T) {
	t.Parallel()
	b := openBank(t, 0)
	write(t, b.dir, "pay.yaml", `steps: [{id: pay, for_each: "[10, 20, 30]", max_items: 3, tool: pay, args: {n: "${item}"}}]`)
	wantExit(t, start(t, b.dir, "apply", "pay.yaml", "--id", "r"), 5)
	term := openTerminal(t, b.dir, nil, "approve", "r", "--except", "pay[0]")
	term.see("n 60 in all", `leaves out pay\[0\], and`, gatePrompt)
	term.press("l\n")
	term.see("Leave out")
	term.press("pay[3]\n")
	term.see(`has no call "pay\[3\]"`, gatePrompt)
	term.press("l\n")
	term.see("Leave out")
	term.press("pay[2]\n")
	term.see(`leaves out pay\[0\], pay\[2\], and`, gatePrompt)
	b.want(map[string]int{})
	term.press("a\n")
	term.exits(3)
	b.want(map[string]int{"test": 1})
}

func TestQuestionIsAskedInline(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "ask.yaml", `
steps: [{id: pick, tool: ask_user, args: {question: "Which office?", options: [London, Oslo]}}]
answer: Chose ${pick.answer}`)
	term := openTerminal(t, dir, nil, "apply", "ask.yaml", "--yes")
	term.see(`2\. Oslo`, "Your answer")
	term.press("Paris\n")
	term.see("Your answer")
	term.press("2\n")
	term.see("Chose Oslo")
	term.exits(0)
}

func TestInterruptedDemoCancelsItsRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	term := openTerminal(t, dir, nil, "demo")
	term.see(gatePrompt)
	term.press("\x03")
	term.exits(130)
	if stdout, _, _ := testbed.Run(t, dir, "list"); !strings.Contains(stdout, "canceled") {
		t.Errorf("list:\n%s", stdout)
	}
}
