package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/tool/subprocess"
)

const (
	changesConfig = `tools:
  invoices: {http: {url: BASE/invoices}, effect: read}
  refund: {http: {url: BASE/refund}}
`
	changesPlan = `steps:
  - {id: list, tool: invoices}
  - {id: pay, for_each: list.rows, max_items: %d, tool: refund, args: {invoice_id: "${item.id}", amount: "${item.amount}"}}
`
)

// A changeSetTrial is what a change set of one size cost: the seconds of each command, and the worker's memory.
type changeSetTrial struct {
	seconds      [len(changeSetCommands)]float64
	workerMB     float64
	largestEvent int
}

var changeSetCommands = [...]struct {
	name, args string
	exitCode   int
}{
	{"show", "apply plan.yaml --id RUN", 5},
	{"export", "show RUN --changes --csv", 0},
	{"approve and send", "approve RUN --version 1", 0},
	{"audit", "audit RUN", 0},
}

// changes measures how the cost of a change set grows with its calls.
func changes(ctx context.Context, l *lab, row *report.Row) error {
	s, err := l.embedded(ctx)
	if err != nil {
		return err
	}
	table := row.Table("Calls", "Show, s", "Export, s", "Approve and send, s", "Audit, s", "Worker's peak, MB", "Largest event, KB")
	var trials [2]changeSetTrial
	for i, n := range []int{l.size.changes / 10, l.size.changes} {
		t, err := l.tryChangeSet(ctx, s, n)
		if err != nil {
			return err
		}
		table.Add(n, t.seconds[0], t.seconds[1], t.seconds[2], t.seconds[3], t.workerMB, t.largestEvent>>10)
		trials[i] = t
	}
	against := fmt.Sprintf(" at %d calls ÷ at %d", l.size.changes, l.size.changes/10)
	for i, command := range changeSetCommands {
		row.Check("time to "+command.name+against, report.AtMost(12), trials[1].seconds[i]/trials[0].seconds[i])
	}
	row.Check("worker's peak memory"+against, report.AtMost(12), trials[1].workerMB/trials[0].workerMB)
	row.Check("largest event ÷ Temporal's limit for a payload", report.Under(0.5), float64(trials[1].largestEvent)/(2<<20))
	return nil
}

func (l *lab) tryChangeSet(ctx context.Context, s *server, n int) (t changeSetTrial, err error) {
	id, rows := l.unique("changes"), make([]map[string]any, n)
	for i := range rows {
		rows[i] = map[string]any{"id": fmt.Sprint("INV-", i), "customer": fmt.Sprintf("customer%d@example.com", i), "amount": i%400 + 1}
	}
	var refunds atomic.Int64
	config := []byte(strings.ReplaceAll(changesConfig, "BASE", l.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/invoices" {
			_, _ = w.Write(work.JSON(map[string]any{"rows": rows}))
		} else {
			_, _ = fmt.Fprintf(w, `{"refund_id": %d}`, refunds.Add(1))
		}
	}))))
	program, err := l.program(ctx, "planward")
	if err != nil {
		return t, err
	}
	dir, err := l.project("approver", config)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "plan.yaml"), fmt.Appendf(nil, changesPlan, n), 0o600)
	}
	if err != nil {
		return t, err
	}
	worker, err := l.planwardWorker(ctx, s, id, config)
	if err != nil {
		return t, err
	}
	defer worker.stop()
	for i, command := range changeSetCommands {
		args := append([]string{program}, strings.Fields(strings.ReplaceAll(command.args, "RUN", id))...)
		args = append(args, "--address", s.address, "--task-queue", id, "--data-dir", filepath.Join(l.dir, "data"))
		began := time.Now()
		p, err := l.start("command", subprocess.Program{Dir: dir, Env: s.variables, Args: args})
		if err != nil {
			return t, err
		}
		if err := p.wait(ctx); ctx.Err() != nil || p.State().ExitCode() != command.exitCode {
			return t, fmt.Errorf("%s did not exit %d: %w", command.args, command.exitCode, err)
		}
		t.seconds[i] = time.Since(began).Seconds()
	}
	if got := refunds.Load(); got != int64(n) {
		return t, fmt.Errorf("the tool got %d refunds of %d", got, n)
	}
	history, err := s.events(ctx, id)
	if t.largestEvent = history.largest; err == nil {
		t.workerMB, err = worker.peakMB()
	}
	return t, err
}
