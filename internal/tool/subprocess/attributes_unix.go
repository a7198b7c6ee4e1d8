//go:build unix && !linux

package subprocess

import "syscall"

// These systems have no parent-death signal. A child learns of our death when its pipes close.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
