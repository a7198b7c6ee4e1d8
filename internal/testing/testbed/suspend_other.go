//go:build !unix

package testbed

func (p *Process) Suspend() { p.t.Skip("this system cannot suspend a process by a signal") }

func (p *Process) Continue() {}
