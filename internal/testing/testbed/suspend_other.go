//go:build !unix

package testbed

// Suspend skips the test.
func (p *Process) Suspend() { p.t.Skip("this system cannot suspend a process by a signal") }

// Continue does nothing.
func (p *Process) Continue() {}
