package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	sdklog "go.temporal.io/sdk/log"
)

const workerReady = `Task queue: +(\S+)`

// A server is a Temporal server, with a client of it.
type server struct {
	*runs.Client
	address string
	// variables let a worker into the embedded server.
	variables access.Variables
	// process is nil for a cluster.
	process *process
}

// embedded starts planward serve on an empty folder. Its own worker stays idle,
// as the sides have task queues and processes of their own.
func (l *lab) embedded(ctx context.Context) (*server, error) {
	program, err := l.program(ctx, "planward")
	if err != nil {
		return nil, err
	}
	dir, err := l.project("server", tools.Config(l.toolsURL))
	if err != nil {
		return nil, err
	}
	p, err := l.start("server", subprocess.Program{Dir: dir, Args: []string{program, "serve", "--port", "0", "--ui-port", "0"}})
	if err != nil {
		return nil, err
	}
	address, err := p.await(ctx, `Temporal: +(\S+)\n`)
	if err != nil {
		return nil, err
	}
	credential, err := access.Load(filepath.Join(dir, ".planward"))
	if err != nil {
		return nil, err
	}
	return l.dial(ctx, address, credential.Variables(address, ""), p)
}

func (l *lab) dial(ctx context.Context, address string, variables access.Variables, p *process) (*server, error) {
	quiet := sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true, EnvLookup: variables})
	if err != nil {
		return nil, err
	}
	options.HostPort, options.Identity, options.Logger = address, "bench", quiet
	c, err := runs.Dial(ctx, options, time.Minute)
	if err != nil {
		return nil, fmt.Errorf("reach Temporal: %w", err)
	}
	l.onClose(c.Close)
	return &server{c, address, variables, p}, nil
}

// An engine is a side that runs on Temporal, on one task queue.
type engine struct {
	// program is the worker's, among sources.
	name, program string
	worker        func(ctx context.Context) (*process, error)
	// begin starts a run, and returns what waits for it to complete.
	begin func(context.Context, work.Job) (wait func(context.Context) error, err error)
}

// side gives an engine one worker. A job's time runs from the request that
// starts it until its result is back.
func (e engine) side(ctx context.Context, s *server) (side, error) {
	worker, err := e.worker(ctx)
	run := func(ctx context.Context, job work.Job) (time.Duration, error) {
		began := time.Now()
		wait, err := e.begin(ctx, job)
		if err == nil {
			err = wait(ctx)
		}
		return time.Since(began), err
	}
	return side{name: e.name, run: run, worker: worker, server: s.process}, err
}

// planward applies each job as a saved plan, as apply --yes does.
func (l *lab) planward(s *server, limits plan.LimitSettings) engine {
	queue := l.unique("planward")
	return engine{
		name: "planward", program: l.workerProgram(),
		worker: func(ctx context.Context) (*process, error) {
			return l.planwardWorker(ctx, s, queue, tools.Config(l.toolsURL))
		},
		begin: func(ctx context.Context, job work.Job) (func(context.Context) error, error) {
			input := workflows.Input{Plan: work.JSON(job.Plan()), AutoApprove: true, Limits: limits}
			e, err := s.Start(ctx, runs.Start{ID: job.Run, Queue: queue, Input: input})
			return func(ctx context.Context) error { return s.completed(ctx, e) }, err
		},
	}
}

func (s *server) completed(ctx context.Context, e runs.Execution) error {
	status, err := s.Result(ctx, e)
	if err == nil && status.Status != workflows.Completed {
		err = fmt.Errorf("the run ended %s: %s %v", status.Status, status.Reason, status.Gaps)
	}
	return err
}

func (l *lab) workerProgram() string {
	if l.profile != "" {
		return "profiled"
	}
	return "worker"
}

func (l *lab) planwardWorker(ctx context.Context, s *server, queue string, config []byte) (*process, error) {
	return l.workerOf(ctx, l.workerProgram(), s, queue, config)
}

// workerOf starts one of the programs that take the flags of planward's worker.
func (l *lab) workerOf(ctx context.Context, program string, s *server, queue string, config []byte) (*process, error) {
	dir, err := l.project("worker", config)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	maps.Copy(env, s.variables)
	if l.profile != "" {
		if env["BENCH_PROFILE"], err = filepath.Abs(filepath.Join(l.profile, l.name+"-"+filepath.Base(dir))); err != nil {
			return nil, err
		}
		if err := os.MkdirAll(l.profile, 0o755); err != nil {
			return nil, err
		}
	}
	// The workers of a benchmark share one blob store, as those of a cluster must.
	args := []string{"--address", s.address, "--task-queue", queue, "--data-dir", filepath.Join(l.dir, "data")}
	return l.startWorker(ctx, program, subprocess.Program{Dir: dir, Env: env, Args: args})
}

func (l *lab) startWorker(ctx context.Context, name string, program subprocess.Program) (*process, error) {
	path, err := l.program(ctx, name)
	if err != nil {
		return nil, err
	}
	program.Args = append([]string{path}, program.Args...)
	p, err := l.start(name, program)
	if err == nil {
		_, err = p.await(ctx, workerReady)
	}
	return p, err
}

// bare runs each job as a workflow of bench/bare.
func (l *lab) bare(s *server) engine {
	queue := l.unique("bare")
	return engine{
		name: "bare workflow", program: "bare",
		worker: func(ctx context.Context) (*process, error) {
			return l.startWorker(ctx, "bare", subprocess.Program{Env: s.variables, Args: []string{"--address", s.address, "--task-queue", queue, "--tools", l.toolsURL}})
		},
		begin: func(ctx context.Context, job work.Job) (func(context.Context) error, error) {
			workflow := "Graph"
			if job.IsChain() {
				workflow = "Chain"
			}
			started, err := s.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: job.Run, TaskQueue: queue}, workflow, job)
			return func(ctx context.Context) error {
				// Result waits through an outage. This workflow returns nothing for it to decode.
				_, err := s.Result(ctx, runs.Execution{ID: job.Run, RunID: started.GetRunID()})
				return err
			}, err
		},
	}
}

// bothEngines starts the embedded server, with a worker of planward's and a bare one.
func (l *lab) bothEngines(ctx context.Context, limits plan.LimitSettings) (s *server, ours, bare side, err error) {
	if s, err = l.embedded(ctx); err != nil {
		return nil, ours, bare, err
	}
	if ours, err = l.planward(s, limits).side(ctx, s); err != nil {
		return nil, ours, bare, err
	}
	bare, err = l.bare(s).side(ctx, s)
	return s, ours, bare, err
}
