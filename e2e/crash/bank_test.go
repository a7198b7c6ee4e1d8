package crash

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/model/scripted"
)

const bankConfig = `
models:
  default: {base_url: BANK/v1, name: scripted}
limits: {max_steps: 30}
tools:
  inspect: {effect: read, http: {url: BANK/ACCOUNT/inspect}}
  find: {effect: read, http: {url: BANK/ACCOUNT/find}}
  keyed: {idempotent: true, http: {url: BANK/ACCOUNT/keyed}}
  blind: {http: {url: BANK/ACCOUNT/blind}}
  reconciled:
    http: {url: BANK/ACCOUNT/reconciled}
    reconcile:
      tool: find
      args: {run: "${args.run}", ref: "${args.ref}", amount: "${args.amount}"}
      done_if: result.applied
      settles_within: 2s
`

// latency is the most that the bank takes before it acts, and again after. It is
// what gives a kill a call to hit.
const latency = 600 * time.Millisecond

// A bank is the tools and the model of one lane, and the witness of what they got.
type bank struct {
	mu      sync.Mutex
	settled *sync.Cond
	random  *rand.Rand
	jobs    map[string]*job
	// arrived counts requests by run, and then by tool or task.
	arrived map[string]map[string]int
	// open holds the requests being served, each with whether it is a write.
	open map[context.Context]bool
	// landing counts the requests for a write that may yet be applied.
	landing    map[write]int
	approved   map[write]bool
	applied    map[write]int
	keys       map[string]bool
	unapproved []write
	// misdirected are the calls that came to another account than their run's, unless the
	// person had allowed that, as for those that are redirected.
	misdirected []write
	redirected  map[write]bool
}

func newBank(random *rand.Rand) *bank {
	b := &bank{
		random: random, jobs: map[string]*job{}, arrived: map[string]map[string]int{}, open: map[context.Context]bool{},
		landing: map[write]int{}, approved: map[write]bool{}, applied: map[write]int{}, keys: map[string]bool{}, redirected: map[write]bool{},
	}
	b.settled = sync.NewCond(&b.mu)
	return b
}

func (b *bank) locked(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func (b *bank) expect(j *job) {
	b.locked(func() { b.jobs[j.id], b.arrived[j.id] = j, map[string]int{} })
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		scripted.Handler(b.plan).ServeHTTP(w, r)
		return
	}
	account, name, _ := strings.Cut(r.URL.Path[1:], "/")
	call := write{tool: name}
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &call.order) != nil {
		http.Error(w, "the request was cut short", http.StatusBadRequest)
		return
	}
	b.locked(func() {
		if account != b.jobs[call.Run].account && !b.redirected[call] {
			b.misdirected = append(b.misdirected, call)
		}
	})
	writes := slices.Contains(writeTools, call.tool)
	defer b.enter(r.Context(), call.Run, call.tool, writes)()
	result := `{"balance": 1}`
	if writes {
		b.write(r.Context(), call, r.Header.Get("Idempotency-Key"))
		result = `{"applied": true}`
	} else if call.tool == "find" {
		result = fmt.Sprintf(`{"applied": %t}`, b.happened(write{reconciled, call.order}))
	}
	b.dawdle()
	_, _ = io.WriteString(w, result)
}

func (b *bank) plan(r scripted.Request) scripted.Reply {
	defer b.enter(r.Context, r.Run, r.Task, false)()
	b.dawdle()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.jobs[r.Run].reply(r.Task)
}

func (b *bank) enter(ctx context.Context, run, name string, writes bool) (leave func()) {
	b.locked(func() {
		b.arrived[run][name]++
		b.open[ctx] = writes
	})
	return func() { b.locked(func() { delete(b.open, ctx) }) }
}

func (b *bank) dawdle() {
	var wait time.Duration
	b.locked(func() { wait = time.Duration(b.random.Int64N(int64(latency))) })
	time.Sleep(wait)
}

// write applies a request. Of those whose caller dies first, half are dropped
// and half land all the same.
func (b *bank) write(ctx context.Context, w write, key string) {
	b.locked(func() {
		b.landing[w]++
		if !b.approved[w] {
			b.unapproved = append(b.unapproved, w)
		}
	})
	b.dawdle()
	b.mu.Lock()
	defer b.mu.Unlock()
	dropped := ctx.Err() != nil && b.random.IntN(2) == 0
	if !dropped && (w.tool != keyed || !b.keys[key]) {
		b.applied[w]++
		b.keys[key] = true
	}
	b.landing[w]--
	b.settled.Broadcast()
}

// happened tells the truth about a write, once no request for it can still land.
func (b *bank) happened(w write) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.landing[w] > 0 {
		b.settled.Wait()
	}
	return b.applied[w] > 0
}

// inFlight reports whether a live caller waits for any call, and for a write.
func (b *bank) inFlight() (call, write bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ctx, writes := range b.open {
		if ctx.Err() == nil {
			call, write = true, write || writes
		}
	}
	return call, write
}

func (b *bank) requests(run string) map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.arrived[run])
}
