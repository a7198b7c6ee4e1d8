package crash

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/rig"
	"github.com/planward/planward/internal/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
)

var (
	kills = flag.Int("kills", 20, "how many kills the random test makes")
	lanes = flag.Int("lanes", 2, "how many servers, each with a worker, share those kills")
	seed  = flag.Uint64("seed", 1, "the seed of the plans and of the kills' order and spacing")
)

const (
	runsAtOnce = 12
	// longestLife is the most time between a process being ready and the next kill.
	longestLife = 4 * time.Second
	// Every serverOdds-th kill is of the server. One in startOdds hits a process as it starts.
	serverOdds, startOdds = 5, 12
)

// A tally holds the counts that the test reports, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name] += n
}

func TestRandomKills(t *testing.T) {
	testbed.Binary(t)
	testbed.Build(t, "./worker")
	total, began := &tally{counts: map[string]int{}}, time.Now()
	// Subtests that are run from goroutines do not wait their turn, as parallel ones would.
	var running sync.WaitGroup
	for i := range *lanes {
		running.Go(func() {
			t.Run(fmt.Sprintf("lane %d", i), func(t *testing.T) {
				newLane(t, uint64(i), total).run((*kills + i) / *lanes)
			})
		})
	}
	running.Wait()

	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(total.counts)) {
		fmt.Fprintf(&report, "\n%6d  %s", total.counts[name], name)
	}
	t.Logf("seed %d, %v:%s", *seed, time.Since(began).Round(time.Second), &report)
	if *kills >= 20 && total.counts["kills with a call in flight"] == 0 {
		t.Error("no kill hit a call, so the test showed nothing")
	}
}

// A lane is a server, a worker and a bank, with runs going on all the time.
type lane struct {
	t      *testing.T
	number uint64
	total  *tally
	bank   *bank
	client client.Client
	// answers maps each question that the person answered to the answer.
	answers sync.Map

	serverDir, workerDir, port string
	server, worker             *testbed.Process
}

func newLane(t *testing.T, number uint64, total *tally) *lane {
	l := &lane{t: t, number: number, total: total, serverDir: t.TempDir(), workerDir: t.TempDir(), port: strconv.Itoa(testbed.FreePort(t))}
	l.bank = newBank(l.random(0))
	endpoint := httptest.NewServer(l.bank)
	t.Cleanup(endpoint.Close)
	must(t, os.WriteFile(filepath.Join(l.workerDir, "planward.yaml"), []byte(strings.ReplaceAll(bankConfig, "BANK", endpoint.URL)), 0o600))
	l.startServer()
	l.server.AwaitServer()
	l.startWorker()
	l.worker.Await(ready)
	l.client = dial(t, "127.0.0.1:"+l.port)
	return l
}

const ready = `Task queue:`

// random returns one of the lane's streams, so that no goroutine's draws move another's.
func (l *lane) random(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, l.number<<32|stream))
}

// startServer gives the server's own worker a queue that no run is on.
func (l *lane) startServer() {
	l.server = testbed.Start(l.t, testbed.Command(l.t, l.serverDir, "serve", "--port", l.port, "--ui-port", "0", "--task-queue", "idle"))
}

func (l *lane) startWorker() {
	cmd := exec.Command(testbed.Build(l.t, "./worker"), "--address", "127.0.0.1:"+l.port)
	cmd.Dir = l.workerDir
	l.worker = testbed.Start(l.t, cmd)
}

func (l *lane) run(kills int) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var people sync.WaitGroup
	defer people.Wait()
	defer cancel()
	var over atomic.Bool
	var serial atomic.Uint64
	for range runsAtOnce {
		people.Go(func() {
			for !over.Load() && ctx.Err() == nil {
				n := serial.Add(1)
				j := newJob(fmt.Sprintf("run-%d-%d", l.number, n), l.random(1+n))
				s, err := l.attend(ctx, j)
				if err != nil {
					l.t.Errorf("%s: %v", j.id, err)
				} else if s.Status != j.ending() {
					l.t.Errorf("%s should end %s: %s", j.id, j.ending(), rig.Show(s))
				}
				l.total.add("runs that ended "+string(s.Status), 1)
			}
		})
	}
	l.kill(kills)
	over.Store(true)
	defer time.AfterFunc(testbed.Patience, cancel).Stop()
	people.Wait()
	l.count()
}

func (l *lane) kill(kills int) {
	random := l.random(1)
	victim, start, name, starting := &l.worker, l.startWorker, "worker", false
	for i := range kills {
		life := time.Duration(random.Int64N(int64(longestLife)))
		if starting {
			life /= 10
		} else if victim, start, name = &l.worker, l.startWorker, "worker"; i%serverOdds == serverOdds-1 {
			victim, start, name = &l.server, l.startServer, "server"
		}
		time.Sleep(life)
		call, write := l.bank.inFlight()
		(*victim).Kill()
		if exit := (*victim).Wait(); exit != -1 {
			l.t.Errorf("the %s had already left, with code %d:\n%s", name, exit, (*victim).Stderr())
		}
		for what, holds := range map[string]bool{
			"kills": true, "kills of the " + name: true, "kills during start-up": starting,
			"kills with a call in flight": call, "kills with a write in flight": write,
		} {
			if holds {
				l.total.add(what, 1)
			}
		}
		start()
		if starting = random.IntN(startOdds) == 0 && i < kills-1; !starting {
			(*victim).Await(ready)
		}
	}
}

// count holds the bank's records against what each job had to do.
func (l *lane) count() {
	t, b := l.t, l.bank
	var jobs []*job
	var applied map[write]int
	var unapproved []write
	b.locked(func() {
		jobs, applied, unapproved = slices.Collect(maps.Values(b.jobs)), maps.Clone(b.applied), b.unapproved
	})
	var repeated, lost []write
	for _, j := range jobs {
		for _, w := range j.due {
			if applied[w] == 0 {
				lost = append(lost, w)
			} else if applied[w] > 1 {
				repeated = append(repeated, w)
			}
			l.total.add("writes applied: "+w.tool, applied[w])
			delete(applied, w)
		}
		record := readRecord(t, l.client, j.id)
		record.check(t, j.id, b.requests(j.id), j.calls)
		l.total.add("attempts lost with a process", record.lost)
		l.total.add("reconcile reads", b.requests(j.id)["find"])
		l.total.add("runs", 1)
		if passesAudit(t, l.client, l.workerDir, j.id, len(j.due)) {
			l.total.add("runs that pass the audit", 1)
		}
	}
	// What is left had been dropped by a revision, or was in one that was rejected.
	unapproved = slices.AppendSeq(unapproved, maps.Keys(applied))
	for fault, writes := range map[string][]write{"repeated": repeated, "unapproved": unapproved, "lost": lost} {
		if l.total.add("writes "+fault, len(writes)); len(writes) > 0 {
			t.Errorf("writes %s: %+v", fault, writes)
		}
	}
	for _, answer := range l.answers.Range {
		l.total.add(fmt.Sprintf("%s questions answered %s", workflows.QuestionUnknownOutcome, answer), 1)
	}
}
