package tooltest_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/internal/tool/tooltest"
)

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func gone(pid int) func() bool {
	return func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	}
}

func TestMCPServerIsStartedAgainAndStopped(t *testing.T) {
	box := open(t, stdioConfig(t, ""))
	pid := pick(t, box, "s_pid")
	first := number(t, wantOutcome(t, t.Context(), pid, "{}", tool.OK))
	if group, err := syscall.Getpgid(first); err != nil || group != first {
		t.Errorf("the server's process group is %d (%v), want its own", group, err)
	}
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	tooltest.Eventually(t, "the server is reaped", func() bool { return syscall.Kill(first, 0) != nil })
	result, err := pid.Call(t.Context(), nil)
	if outcome, _ := tool.Classify(err); outcome == tool.Busy {
		result, err = pid.Call(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	second := number(t, string(result))
	if err := box.Close(); err != nil || second == first || !gone(second)() {
		t.Errorf("server %d followed %d; Close gave %v, and must have stopped it", second, first, err)
	}
	wantOutcome(t, t.Context(), pid, "{}", tool.Busy)
}

func TestCommandEndsWithItsDescendants(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	slow := pick(t, open(t, fmt.Sprintf(`tools: {slow: {command: [sh, -c, 'sleep 600 & echo $! > "$0"; wait', %q], timeout: 5m}}`, file)), "slow")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := slow.Call(ctx, nil)
		ended <- err
	}()
	var written []byte
	tooltest.Eventually(t, "the descendant starts", func() bool {
		written, _ = os.ReadFile(file)
		return len(written) > 0
	})
	cancel()
	if outcome, _ := tool.Classify(<-ended); outcome != tool.Doubt {
		t.Errorf("outcome is %s", outcome)
	}
	tooltest.Eventually(t, "the descendant ends", gone(number(t, string(written))))
}

func TestCommandEndings(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "not for children")
	box := open(t, `
tools:
  missing: {command: [./missing.sh]}
  slow: {command: [sleep, "600"], timeout: 1s}
  env: {command: [env], env: {REGION: eu}, timeout: 2m}
  wrapped: {command: [sh, -c, "exit 137"], timeout: 2m}
  literal: {command: [echo, "$HOME; *"], timeout: 2m}
`)
	wantOutcome(t, t.Context(), pick(t, box, "missing"), "{}", tool.Refused)
	wantOutcome(t, t.Context(), pick(t, box, "wrapped"), "{}", tool.Doubt)
	if said := wantOutcome(t, t.Context(), pick(t, box, "slow"), "{}", tool.Doubt); !strings.Contains(said, "timed out after 1s") {
		t.Errorf("error is %s", said)
	}
	if env := wantOutcome(t, t.Context(), pick(t, box, "env"), "{}", tool.OK); strings.Contains(env, "SHOP_TOKEN") || !strings.Contains(env, "REGION=eu") {
		t.Errorf("the environment is %s", env)
	}
	if got := wantOutcome(t, t.Context(), pick(t, box, "literal"), "{}", tool.OK); got != `{"text":"$HOME; *\n"}` {
		t.Errorf("result is %s", got)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	if os.Getenv("TOOLTEST_PARENT") != "" {
		cmd := subprocess.Program{Args: []string{"sleep", "600"}}.Command()
		process, err := subprocess.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(cmd.Process.Pid)
		<-process.Exited()
		return
	}
	parent := exec.Command(self(t), "-test.run=^TestChildDiesWithItsParent$")
	parent.Env = append(os.Environ(), "TOOLTEST_PARENT=1")
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	_ = parent.Process.Kill()
	_ = parent.Wait()
	tooltest.Eventually(t, "the child ends", gone(number(t, line)))
}
