//go:build unix

package console

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const defaultEditor = "vi"

// foreground reports whether f is a terminal that this process may change. A
// background job that tried would be stopped. Only a process's controlling
// terminal has job control; of any other, the question is an error.
func foreground(f *os.File) bool {
	group, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err != nil || group == 0 || group == own
}

func mute(f *os.File) (restore func()) {
	fd := int(f.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil || !foreground(f) {
		return func() {}
	}
	quiet := *before
	quiet.Lflag &^= unix.ECHO
	_ = unix.IoctlSetTermios(fd, setTermios, &quiet)
	return func() {
		if foreground(f) {
			_ = unix.IoctlSetTermios(fd, setTermios, before)
		}
	}
}

func discardInput(f *os.File) {
	if settings, err := unix.IoctlGetTermios(int(f.Fd()), getTermios); err == nil {
		_ = unix.IoctlSetTermios(int(f.Fd()), setTermiosAndFlush, settings)
	}
}

// readable uses select because poll does not work on the terminals of macOS.
func readable(f *os.File, within time.Duration) bool {
	var set unix.FdSet
	set.Set(int(f.Fd()))
	timeout := unix.NsecToTimeval(within.Nanoseconds())
	n, err := unix.Select(int(f.Fd())+1, &set, nil, nil, &timeout)
	return n > 0 || err != nil && err != unix.EINTR
}
