package sim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const quickSeeds = 700

var (
	seedCount = flag.Int("sim.seeds", quickSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("sim.from", 1, "the first seed")
	oneSeed   = flag.Uint64("sim.seed", 0, "run this seed alone, and print its story")
	until     = flag.String("sim.until", "", "stop when these breaches, with | between them, have all been seen")
)

// A lab runs one world at a time against one model endpoint.
type lab struct {
	world    atomic.Pointer[world]
	modelURL string
	dataDir  string
	worlds   int
}

func newLab(t *testing.T) *lab {
	// With these set, a config with no models would get one.
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "PLANWARD_MODEL"} {
		t.Setenv(name, "")
	}
	l := &lab{dataDir: t.TempDir()}
	server := httptest.NewServer(scripted.Handler(func(q scripted.Request) scripted.Reply { return l.world.Load().respond(q) }))
	t.Cleanup(server.Close)
	l.modelURL = server.URL
	return l
}

// activityRegistry takes a worker's activities, and leaves its workflows.
type activityRegistry struct {
	worker.Registry
	w *world
}

func (r activityRegistry) RegisterActivityWithOptions(fn any, options activity.RegisterOptions) {
	r.w.functions[options.Name] = fn
	r.w.activities.RegisterActivityWithOptions(fn, options)
}

func (activityRegistry) RegisterWorkflowWithOptions(any, workflow.RegisterOptions) {}

func (l *lab) simulate(t *testing.T, seed uint64) *world {
	w := &world{seed: seed, now: epoch, functions: map[string]any{}, rolls: map[string]uint64{}, seen: map[string]bool{}, person: newPerson()}
	l.worlds++
	w.queue, w.onceKeys = fmt.Sprint("queue-", l.worlds), map[string]*common.Memo{}
	w.sc = newScenario(w.dice("scenario"))
	if d := w.dice("policy"); d.chance(30) {
		w.sc.policy = policy{count: pick(d, 1, 1, 2), proven: d.chance(70)}
	}
	l.world.Store(w)
	defer func() {
		if p := recover(); p != nil {
			t.Logf("seed %d:\n%s", seed, strings.Join(w.story, "\n"))
			panic(p)
		}
	}()
	acts, err := activities.Open(context.Background(), activities.Options{ConfigText: w.sc.config(l.modelURL), DataDir: l.dataDir, Tools: w.tools()})
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	defer acts.Close()
	w.activities = newSuite().NewTestActivityEnvironment()
	w.activities.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{&attribution{w: w}}})
	acts.Register(activityRegistry{w: w})

	w.root = &run{id: "run", kind: workflows.WorkflowType}
	w.runs = []*run{w.root}
	w.tell("config %s", w.sc.config("MODEL"))
	w.start(w.input())
	w.spin()
	w.goOn()
	w.abandon()
	return w
}

// start has the requester start an execution of the root.
func (w *world) start(in workflows.Input) {
	if w.sc.policy.proven {
		in = in.SignedBy(signers[requester])
	}
	w.tell("input %s", encode(in))
	w.wander()
	w.execute(w.root, encode(in))
	if w.sc.policy.proven {
		signed := workflows.Input{}.ProveRequest(signers[requester], w.root.id, w.root.ex.runID)
		w.post(w.root, nil, func() { w.root.ex.signal(workflows.SignalRequester, signed) })
	}
}

func TestPromises(t *testing.T) {
	l := newLab(t)
	if *oneSeed != 0 {
		w := l.simulate(t, *oneSeed)
		fmt.Println(strings.Join(w.story, "\n"))
		for _, b := range w.breaches {
			t.Errorf("%s broken, %s: %s", b.promise, b.rule, b.detail)
		}
		return
	}
	if testing.Short() {
		*seedCount = min(*seedCount, 20)
	}
	counts, failing, examples := map[string]int{}, map[string][]uint64{}, map[string]string{}
	// Every seed's run has the same workflow id.
	keys := map[string]uint64{}
	attempts, effects := 0, 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*seedCount); seed++ {
		w := l.simulate(t, seed)
		attempts, effects = attempts+w.earlierAttempts+len(w.attempts), effects+len(w.effects)
		for _, e := range w.effects {
			if other, used := keys[e.key]; used && other != seed {
				w.breach("P2", "two runs share a key", "%s, as in seed %d", e.by, other)
			}
			keys[e.key] = seed
		}
		for feature := range w.seen {
			counts[feature]++
		}
		for _, b := range w.breaches {
			kind := b.promise + " broken, " + b.rule
			if failing[kind] = append(failing[kind], seed); len(failing[kind]) == 1 {
				examples[kind] = b.detail
			}
		}
		if n := seed - *firstSeed + 1; n%1000 == 0 {
			t.Logf("%d seeds so far. Failing: %v", n, failing)
		}
		if *until != "" && !slices.ContainsFunc(strings.Split(*until, "|"), func(kind string) bool { return failing[kind] == nil }) {
			break
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(failing)) {
		seeds := failing[kind]
		t.Errorf("%s, in %d seeds, first %v. With -sim.seed %d: %.1500s", kind, len(seeds), seeds[:min(len(seeds), 8)], seeds[0], examples[kind])
	}
	if *until != "" {
		return
	}
	t.Logf("%d seeds, %d attempts at calls, %d effects. Seeds that reached each feature:\n%s", *seedCount, attempts, effects, tabulate(counts))
	if *seedCount >= quickSeeds {
		checkCoverage(t, counts)
	}
}

func TestSeedsRepeat(t *testing.T) {
	if *oneSeed != 0 {
		t.Skip("one seed was asked for")
	}
	l := newLab(t)
	for seed := uint64(1); seed <= 25; seed++ {
		first, second := l.simulate(t, seed).story, l.simulate(t, seed).story
		for i, line := range first {
			if i >= len(second) || line != second[i] {
				t.Fatalf("seed %d tells another story the second time, from:\n%s\n%s", seed, line, second[min(i, len(second)-1)])
			}
		}
	}
}
