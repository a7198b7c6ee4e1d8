// Package tuning holds the settings of planward's own Temporal worker, so that the
// commands and the benchmarks run the same one.
package tuning

import (
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/worker"
)

// cachedRuns bounds a worker's memory. Most open runs wait for a person, and one
// that has left the cache is replayed when it moves again.
const cachedRuns = 2000

// These hold for the process, and only if they are set before any worker starts.
func init() {
	worker.SetStickyWorkflowCacheSize(cachedRuns)
	// Otherwise the SDK identifies the build by hashing the whole program, which takes half a second.
	if info, ok := debug.ReadBuildInfo(); ok {
		worker.SetBinaryChecksum("planward " + info.Main.Version)
	}
}

// WorkerOptions returns the options of a worker. The caller adds its
// interceptors and what to do on a fatal error.
func WorkerOptions() worker.Options {
	return worker.Options{
		// Commands come and go, so a run must not wait long for the one that had it last.
		StickyScheduleToStartTimeout: 2 * time.Second,
		// A cancellation reaches a call only in the reply to a heartbeat.
		MaxHeartbeatThrottleInterval: 2 * time.Second,
		DeadlockDetectionTimeout:     10 * time.Second,
		// Each call has a time-out of its own. To cut a write short would put it in doubt.
		WorkerStopTimeout: 24 * time.Hour,
	}
}
