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

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
)

var (
	faults = flag.Int("faults", 20, "how many kills and suspensions the random test makes")
	lanes  = flag.Int("lanes", 2, "how many servers, each with its workers, share those faults")
	seed   = flag.Uint64("seed", 1, "the seed of the plans and of the faults' order and spacing")
)

const runsAtOnce = 12

// workerAccounts has each worker's account at the bank. The first two can stand in for
// each other. While the third is away, only workers with other settings are left.
var workerAccounts = []string{"test", "test", "live"}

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

func TestRandomFaults(t *testing.T) {
	testbed.Binary(t)
	testbed.Build(t, "./worker")
	total, began := &tally{counts: map[string]int{}}, time.Now()
	// Subtests that are run from goroutines do not wait their turn, as parallel ones would.
	var running sync.WaitGroup
	for i := range *lanes {
		running.Go(func() {
			t.Run(fmt.Sprintf("lane %d", i), func(t *testing.T) {
				newLane(t, uint64(i), total).run((*faults + i) / *lanes)
			})
		})
	}
	running.Wait()

	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(total.counts)) {
		fmt.Fprintf(&report, "\n%6d  %s", total.counts[name], name)
	}
	t.Logf("seed %d, %v:%s", *seed, time.Since(began).Round(time.Second), &report)
	if *faults >= 20 && total.counts["faults with a call in flight"] == 0 {
		t.Error("no fault hit a call, so the test showed nothing")
	}
}

// A lane is a bank, and a server and workers on one folder, with runs going on all the time.
type lane struct {
	t      *testing.T
	number uint64
	total  *tally
	bank   *bank
	client client.Client
	// answers maps each question that the person answered to the answer.
	answers sync.Map

	dir, port string
	server    *victim
	workers   []*victim
	// settings holds the fingerprints of each account's config.
	settings map[string]fingerprint.Set
}

func newLane(t *testing.T, number uint64, total *tally) *lane {
	l := &lane{t: t, number: number, total: total, dir: t.TempDir(), port: strconv.Itoa(testbed.FreePort(t)), settings: map[string]fingerprint.Set{}}
	l.bank = newBank(l.random(0))
	endpoint := httptest.NewServer(l.bank)
	t.Cleanup(endpoint.Close)
	l.server = &victim{name: "server", start: l.startServer, process: l.startServer().AwaitServer()}
	for _, account := range workerAccounts {
		file := filepath.Join(l.dir, account+".yaml")
		must(t, os.WriteFile(file, []byte(strings.NewReplacer("BANK", endpoint.URL, "ACCOUNT", account).Replace(bankConfig)), 0o600))
		loaded, err := config.Load(file)
		must(t, err)
		l.settings[account] = fingerprint.Of(loaded)
		worker := &victim{name: "worker", start: func() *testbed.Process { return l.startWorker(file) }}
		worker.process = worker.start()
		worker.process.Await(ready)
		l.workers = append(l.workers, worker)
	}
	l.client = dial(t, "127.0.0.1:"+l.port)
	return l
}

// random returns one of the lane's streams, so that no goroutine's draws move another's.
func (l *lane) random(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, l.number<<32|stream))
}

// startServer gives the server's own worker a queue that no run is on.
func (l *lane) startServer() *testbed.Process {
	return testbed.Start(l.t, testbed.Command(l.t, l.dir, "serve", "--port", l.port, "--ui-port", "0", "--task-queue", "idle"))
}

func (l *lane) startWorker(configFile string) *testbed.Process {
	cmd := exec.Command(testbed.Build(l.t, "./worker"), "--address", "127.0.0.1:"+l.port, "--config", configFile)
	cmd.Dir = l.dir
	return testbed.Start(l.t, cmd)
}

func (l *lane) run(faults int) {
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
				j := newJob(fmt.Sprintf("run-%d-%d", l.number, n), workerAccounts[n%uint64(len(workerAccounts))], l.random(1+n))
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
	l.deal(faults)
	over.Store(true)
	defer time.AfterFunc(testbed.Patience, cancel).Stop()
	people.Wait()
	l.count()
}

// count holds the bank's records against what each job had to do.
func (l *lane) count() {
	t, b := l.t, l.bank
	var jobs []*job
	var applied map[write]int
	var unapproved, misdirected []write
	b.locked(func() {
		jobs, applied, unapproved, misdirected = slices.Collect(maps.Values(b.jobs)), maps.Clone(b.applied), b.unapproved, b.misdirected
		l.total.add("retries under other settings, which the person was told of and allowed", len(b.redirected))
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
		if passesAudit(t, l.client, l.dir, j.id, len(j.due)) {
			l.total.add("runs that pass the audit", 1)
		}
	}
	// What is left had been dropped by a revision, or was in one that was rejected.
	unapproved = slices.AppendSeq(unapproved, maps.Keys(applied))
	for fault, writes := range map[string][]write{"repeated": repeated, "unapproved": unapproved, "misdirected": misdirected, "lost": lost} {
		if l.total.add("writes "+fault, len(writes)); len(writes) > 0 {
			t.Errorf("writes %s: %+v", fault, writes)
		}
	}
	for _, answer := range l.answers.Range {
		l.total.add(fmt.Sprintf("%s questions answered %s", workflows.QuestionUnknownOutcome, answer), 1)
	}
}
