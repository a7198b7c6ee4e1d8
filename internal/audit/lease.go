package audit

import "time"

// checkLease reports an attempt at a write that outlived its lease, and one that was
// sent while the attempt before it could still send.
func (a *auditor) checkLease(c *call, e *entry) {
	in, before := c.toolIn, e.sending
	e.sending = c
	if c.timedOut && in.Lease > 0 {
		a.note(c.Place, "lease", "attempt %d of step %s (%s) outlived its lease, as its worker died or was suspended, and could send nothing after that",
			in.Attempt, excerpt(in.Step), excerpt(in.Tool))
	}
	// Temporal's own time-outs come after a lease's end. A termination or a reset comes at any time.
	if before == nil || !before.cutOff || c.write.spec.Idempotent {
		return
	}
	if left := before.ended.Add(before.toolIn.Lease.Std()).Sub(c.dispatched); before.toolIn.Lease > 0 && left > 0 {
		a.suspect(c.Place, c.dispatched, Once, "lease", "step %s (%s) was sent again %s before the lease of the attempt before it had surely ended",
			excerpt(in.Step), excerpt(in.Tool), left.Round(time.Millisecond))
	}
}
