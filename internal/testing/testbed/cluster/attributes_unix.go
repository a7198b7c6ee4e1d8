//go:build unix && !linux

package cluster

import "syscall"

// These systems have no parent-death signal.
func attributes(_ syscall.Signal, owner *account) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Credential: owner.credential()}
}
