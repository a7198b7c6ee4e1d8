package cluster

import "syscall"

// attributes run a program as owner, and send it a signal when this process ends.
func attributes(orphaned syscall.Signal, owner *account) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: orphaned, Credential: owner.credential()}
}
