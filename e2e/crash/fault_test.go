package crash

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
)

const (
	// longestLife is the most time between a process being ready and the next fault.
	longestLife       = 4 * time.Second
	longestSuspension = 30 * time.Second
	// One fault in serverOdds hits the server, and one in suspendOdds is a suspension.
	// After one kill in startOdds, the process is killed again as it starts.
	serverOdds, suspendOdds, startOdds = 5, 3, 12
)

const ready = `Task queue:`

// A victim is a process that is started again whenever it is killed.
type victim struct {
	name    string
	start   func() *testbed.Process
	process *testbed.Process
	// awake is locked while it is suspended.
	awake sync.Mutex
}

// deal makes faults one after another. A suspension lasts while the next ones are made.
func (l *lane) deal(faults int) {
	random := l.random(1)
	var suspensions sync.WaitGroup
	defer suspensions.Wait()
	for faults > 0 {
		time.Sleep(time.Duration(random.Int64N(int64(longestLife))))
		v := l.workers[random.IntN(len(l.workers))]
		if random.IntN(serverOdds) == 0 {
			v = l.server
		}
		if !v.awake.TryLock() {
			continue
		}
		if faults--; random.IntN(suspendOdds) == 0 {
			length := time.Duration(random.Int64N(int64(longestSuspension)))
			l.note("suspensions", v)
			v.process.Suspend()
			suspensions.Go(func() {
				defer v.awake.Unlock()
				time.Sleep(length)
				v.process.Continue()
			})
			continue
		}
		// A worker does not start while the server is away.
		if v != l.server {
			l.server.awake.Lock()
			l.server.awake.Unlock() //nolint:staticcheck // Only this goroutine suspends it.
		}
		faults -= l.kill(v, random, faults)
		v.awake.Unlock()
	}
}

// kill kills and restarts a process. It returns how many of the spare faults it spent on the start-up.
func (l *lane) kill(v *victim, random *rand.Rand, spare int) (spent int) {
	for {
		l.note("kills", v)
		v.process.Kill()
		if exit := v.process.Wait(); exit != -1 {
			l.t.Errorf("the %s had already left, with code %d:\n%s", v.name, exit, v.process.Stderr())
		}
		v.process = v.start()
		if spent == spare || random.IntN(startOdds) > 0 {
			v.process.Await(ready)
			return spent
		}
		spent++
		l.total.add("kills during start-up", 1)
		time.Sleep(time.Duration(random.Int64N(int64(longestLife / 10))))
	}
}

func (l *lane) note(kind string, v *victim) {
	call, write := l.bank.inFlight()
	for what, holds := range map[string]bool{
		"faults": true, kind + " of a " + v.name: true, "faults with a call in flight": call, "faults with a write in flight": write,
	} {
		if holds {
			l.total.add(what, 1)
		}
	}
}
