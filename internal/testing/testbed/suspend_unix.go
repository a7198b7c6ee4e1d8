//go:build unix

package testbed

import "syscall"

// Suspend stops the process where it stands, as Ctrl-Z or a paused machine does.
func (p *Process) Suspend() { p.Signal(syscall.SIGSTOP) }

// Continue lets a suspended process go on.
func (p *Process) Continue() { p.Signal(syscall.SIGCONT) }
