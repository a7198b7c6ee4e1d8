//go:build !linux

package rig

import "os/exec"

// tie can do nothing here: only Linux ends a program with its parent.
func tie(*exec.Cmd) {}
