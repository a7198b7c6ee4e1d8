package rig

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/activities/presets"
	"github.com/planward/planward/internal/temporal/tuning"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/worker"
)

// StartWorker writes the config and starts a worker. New has started the first.
func (r *Rig) StartWorker() {
	r.t.Helper()
	if r.stopWorker != nil {
		r.t.Fatal("the rig's worker is already running")
	}
	r.writeConfig()
	if r.options.Process {
		r.startProcess()
		return
	}
	acts, err := activities.Open(context.Background(), activities.Options{ConfigFile: r.ConfigFile(), Presets: presets.All, Logger: r.log})
	r.must(err)
	options := tuning.WorkerOptions()
	// A starved machine, or the race detector, must not pass for a deadlock in the workflow.
	options.WorkerStopTimeout, options.DeadlockDetectionTimeout = testbed.Patience, testbed.Patience
	w := worker.New(r.Client, r.Queue, options)
	workflows.Register(w)
	acts.Register(w)
	r.must(w.Start())
	r.stopWorker = func() {
		w.Stop()
		if err := acts.Close(); err != nil {
			r.t.Errorf("close the activities: %v", err)
		}
	}
}

// lasting keeps a process until the rig stops it, since the last checks need it.
type lasting struct{ testing.TB }

func (lasting) Cleanup(func()) {}

func (r *Rig) startProcess() {
	r.t.Helper()
	cmd := exec.Command(testbed.Build(r.t, "./worker"), "--address", r.Address, "--task-queue", r.Queue)
	cmd.Dir = r.Dir
	tie(cmd)
	p := testbed.Start(lasting{r.t}, cmd)
	r.process, r.stopWorker = p, func() {
		p.Stop()
		_, _ = r.logged.Write([]byte(p.Stderr()))
	}
	p.Await(`Task queue:`)
}

// StopWorker stops the worker in good order: it waits for the calls in flight.
func (r *Rig) StopWorker() {
	if stop := r.stopWorker; stop != nil {
		r.stopWorker, r.process = nil, nil
		r.stopped.Store(true)
		stop()
	}
}

// StopWorkerAnd is StopWorker, with something to do once the worker polls no more.
func (r *Rig) StopWorkerAnd(then func()) {
	r.t.Helper()
	var stopping sync.WaitGroup
	stopping.Go(r.StopWorker)
	Until(r.t, "the worker to stop polling", func() bool { return r.stopped.Load() && r.polls.Load() == 0 })
	then()
	stopping.Wait()
}

// Kill ends the worker as kill -9 does. It needs Options.Process.
func (r *Rig) Kill() {
	r.t.Helper()
	if r.process == nil {
		r.t.Fatal("there is no worker process to kill: set Options.Process")
	}
	r.process.Kill()
	r.StopWorker()
}

// Log returns the warnings and errors of the rig's workers so far.
func (r *Rig) Log() string {
	if r.process != nil {
		return r.logged.String() + r.process.Stderr()
	}
	return r.logged.String()
}
