package cluster

import "syscall"

func attributes(syscall.Signal, *account) *syscall.SysProcAttr { return nil }
