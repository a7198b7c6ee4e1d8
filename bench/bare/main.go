// Bare is the Temporal worker that planward is measured against: one activity a
// step, and no plan, gate, limit or ledger.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/temporal/tuning"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

func main() {
	address := flag.String("address", "", "Temporal's host:port")
	queue := flag.String("task-queue", "bare", "the task queue")
	tools := flag.String("tools", "", "the URL that the tools are under")
	once := flag.String("once", "", "a job, as JSON: wait for the server, run the job and exit")
	flag.Parse()
	if *address == "" || *tools == "" {
		log.Fatal("give --address and --tools")
	}
	if err := run(*address, *queue, *tools, *once); err != nil {
		log.Fatal(err)
	}
}

func run(address, queue, tools, once string) error {
	c, err := dial(address)
	if err != nil {
		return err
	}
	w := worker.New(c, queue, tuning.WorkerOptions())
	w.RegisterWorkflow(Chain)
	w.RegisterWorkflow(Graph)
	w.RegisterActivity(newCaller(tools))
	if err := w.Start(); err != nil {
		return err
	}
	if once == "" {
		fmt.Println("Task queue:", queue)
		<-worker.InterruptCh()
		w.Stop()
		return nil
	}
	var job work.Job
	if err := json.Unmarshal([]byte(once), &job); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	// An eager start hands the first task straight to this worker. It does not
	// wait for its polls to end either, so it exits as early as it can.
	options := client.StartWorkflowOptions{ID: job.Run, TaskQueue: queue, EnableEagerStart: true}
	started, err := c.ExecuteWorkflow(context.Background(), options, Chain, job)
	if err != nil {
		return err
	}
	return started.Get(context.Background(), nil)
}

// dial watches the port itself, as gRPC would wait a second after a refusal.
func dial(address string) (client.Client, error) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			break
		}
		if time.Now().After(deadline) {
			return nil, err
		}
	}
	quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true})
	if err != nil {
		return nil, err
	}
	options.HostPort, options.Logger, options.ConnectionOptions.GetSystemInfoTimeout = address, sdklog.NewStructuredLogger(quiet), time.Minute
	return client.Dial(runs.Tune(options))
}
