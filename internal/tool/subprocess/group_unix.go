//go:build unix

package subprocess

import (
	"os"
	"syscall"
)

type group int

func groupOf(p *os.Process) group { return group(p.Pid) }

func (g group) terminate() { _ = syscall.Kill(-int(g), syscall.SIGTERM) }
func (g group) kill()      { _ = syscall.Kill(-int(g), syscall.SIGKILL) }
func (g group) release()   {}
