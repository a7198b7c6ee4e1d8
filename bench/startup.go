package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/tool/subprocess"
)

// devServerSettings are those that make the embedded server quick, and keep it
// from calling home.
var devServerSettings = []string{
	"--headless", "--log-level", "error", "--sqlite-pragma", "journal_mode=wal",
	"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1",
	"--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
	"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000",
}

// startup measures a whole command, on a new data folder and on a used one.
func startup(ctx context.Context, l *lab, row *report.Row) error {
	temporal, err := exec.LookPath("temporal")
	if err != nil {
		return skipf("the Temporal CLI is not on PATH")
	}
	planward, err := l.program(ctx, "planward")
	if err != nil {
		return err
	}
	bare, err := l.program(ctx, "bare")
	if err != nil {
		return err
	}
	table := row.Table("Command", "Folder", "Seconds")
	for _, folder := range []string{"new", "used"} {
		// inFolder gives a command one folder for all its runs, or a new one for each.
		inFolder := func(name string, command func(context.Context, string, work.Job) (time.Duration, error)) *trials {
			var dir string
			run := func(ctx context.Context, job work.Job) (took time.Duration, err error) {
				if dir == "" || folder == "new" {
					if dir, err = l.project("folder", tools.Config(l.toolsURL)); err != nil {
						return 0, err
					}
				}
				return command(ctx, dir, job)
			}
			return &trials{side: side{name: name, run: run}, job: work.Chain(1, work.Read)}
		}
		ours := inFolder("planward apply", func(ctx context.Context, dir string, job work.Job) (time.Duration, error) {
			return l.apply(ctx, planward, dir, job)
		})
		var unstopped report.Sample
		theirs := inFolder("temporal server start-dev and a bare worker", func(ctx context.Context, dir string, job work.Job) (time.Duration, error) {
			worked, stopped, err := l.devServer(ctx, temporal, bare, dir, job)
			unstopped = append(unstopped, worked.Seconds())
			return stopped, err
		})
		if err := l.interleave(ctx, l.roundsOr(l.size.startupRounds), ours, theirs); err != nil {
			return err
		}
		row.Check(folder+" data folder: time of `apply` ÷ that of `start-dev` and a bare worker", report.AtMost(1), ours.time.Over(theirs.time)...)
		unstopped = unstopped[len(unstopped)-len(theirs.time):]
		row.Check(folder+" data folder: the same, with the time that `start-dev` takes to stop left out", report.AtMost(1.2), ours.time.Over(unstopped)...)
		table.Add(ours.name, folder, ours.time)
		table.Add(theirs.name, folder, theirs.time)
		table.Add("the same, until the worker exits", folder, unstopped)
	}
	return nil
}

func (l *lab) apply(ctx context.Context, planward, dir string, job work.Job) (time.Duration, error) {
	if err := os.WriteFile(filepath.Join(dir, "plan.json"), work.JSON(job.Plan()), 0o600); err != nil {
		return 0, err
	}
	began := time.Now()
	p, err := l.start("apply", subprocess.Program{Dir: dir, Args: []string{planward, "apply", "plan.json", "--yes"}})
	if err == nil {
		err = p.wait(ctx)
	}
	return time.Since(began), err
}

// devServer starts the server and the worker together. It returns the time until
// the worker had exited, and until the server, interrupted then, had too.
func (l *lab) devServer(ctx context.Context, temporal, bare, dir string, job work.Job) (worked, stopped time.Duration, err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, 0, err
	}
	address := free.Addr().(*net.TCPAddr)
	if err := free.Close(); err != nil {
		return 0, 0, err
	}
	args := []string{temporal, "server", "start-dev", "--ip", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--db-filename", "temporal.db"}
	began := time.Now()
	server, err := l.start("start-dev", subprocess.Program{Dir: dir, Args: append(args, devServerSettings...)})
	if err != nil {
		return 0, 0, err
	}
	worker, err := l.start("bare", subprocess.Program{Args: []string{bare, "--address", address.String(), "--tools", l.toolsURL, "--once", string(work.JSON(job))}})
	if err == nil {
		err = worker.wait(ctx)
	}
	worked = time.Since(began)
	server.stop()
	return worked, time.Since(began), err
}
