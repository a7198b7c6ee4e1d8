//go:build unix

package embedded

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"
)

func TestASuspendedHostIsNamed(t *testing.T) {
	dir := t.TempDir()
	host := spawn(t, "host", dir).await(t, "open").cmd.Process
	check(t, host.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(host.Pid, nil, syscall.WUNTRACED, nil)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = Open(ctx, Options{DataDir: dir})
	wantError(t, err, fmt.Sprint("process ", host.Pid), "resume it")
	check(t, host.Signal(syscall.SIGCONT))
	open(t, Options{DataDir: dir}).complete(t, "resumed")
}
