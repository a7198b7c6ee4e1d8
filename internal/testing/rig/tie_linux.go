package rig

import (
	"os/exec"
	"syscall"
)

// tie ends a program with the test binary, even if that panics or times out.
func tie(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
