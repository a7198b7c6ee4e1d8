package sim

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/testsuite"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A world is one seed's clock and all that happens by it. Only one goroutine
// works at a time: the world waits for each workflow task and each activity.
type world struct {
	seed   uint64
	sc     scenario
	now    time.Time
	events []*event
	rolls  map[string]uint64
	names  int

	activities *testsuite.TestActivityEnvironment
	functions  map[string]any
	root       *run
	runs       []*run
	// current is the attempt that an activity is making.
	current *attempt
	// queue is the task queue, which keeps this world's writes apart from those of the others.
	queue    string
	onceKeys map[string]*common.Memo

	attempts []*attempt
	effects  []*effect
	// rivals are the writes of other runs. Unwarned are the attempts that repeated one, and so owe a warning.
	rivals   []*effect
	unwarned []*attempt
	readings []reading
	person   person
	bill     bill
	// outage is how many more requests the model endpoint fails.
	outage     int
	topVersion int

	// checkpoint is the state that a resume or an undo inherits. earlierAttempts counts those from before an undo.
	checkpoint      json.RawMessage
	undoing         bool
	earlierAttempts int

	story    []string
	breaches []breach
	seen     map[string]bool
}

type event struct {
	at time.Time
	do func()
	// passive marks a person's act or a gate's expiry, neither of which is the
	// run moving by itself.
	passive bool
}

// A breach is a broken promise. Rule names its kind, and is the same for all seeds.
type breach struct{ promise, rule, detail string }

func (w *world) after(d time.Duration, do func()) *event {
	e := &event{at: w.now.Add(d), do: do}
	i := slices.IndexFunc(w.events, func(other *event) bool { return other.at.After(e.at) })
	if i < 0 {
		i = len(w.events)
	}
	w.events = slices.Insert(w.events, i, e)
	return e
}

func (w *world) drop(e *event) {
	w.events = slices.DeleteFunc(w.events, func(other *event) bool { return other == e })
}

// spin runs events until the run ends, or surely never will.
func (w *world) spin() {
	const maxEvents = 5000
	for n := 0; !w.root.ended; n++ {
		if n == maxEvents {
			w.breach("P4", "the run never ends", "it is still going after %d events", n)
			return
		}
		if w.checkIdle(); len(w.events) == 0 {
			w.breach("P4", "the run hangs", "nothing is under way, and nobody is asked")
			return
		}
		e := w.events[0]
		w.events, w.now = w.events[1:], e.at
		e.do()
	}
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf("%14s  ", w.now.Sub(epoch))+fmt.Sprintf(format, args...))
}

func (w *world) breach(promise, rule, format string, args ...any) {
	if slices.ContainsFunc(w.breaches, func(b breach) bool { return b.rule == rule }) {
		return
	}
	b := breach{promise, rule, fmt.Sprintf(format, args...)}
	w.breaches = append(w.breaches, b)
	w.tell("BROKEN %s, %s: %s", b.promise, b.rule, b.detail)
}

// saw notes that this seed reached a feature.
func (w *world) saw(group, feature string) { w.seen[group+": "+feature] = true }

// name returns a name that this world has not used.
func (w *world) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

type dice struct{ *rand.Rand }

// dice depend on the seed, on what they are for, and on how often that has come
// up. So a change to one part of a run leaves the luck of the others alone.
func (w *world) dice(purpose string) dice {
	h := fnv.New64a()
	fmt.Fprint(h, w.seed, purpose, w.rolls[purpose])
	w.rolls[purpose]++
	return dice{rand.New(rand.NewPCG(w.seed, h.Sum64()))}
}

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d dice) span(least, most time.Duration) time.Duration {
	return (least + time.Duration(d.Int64N(int64(most-least)+1))).Truncate(time.Millisecond)
}

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

type object = map[string]any

// encode sorts an object's keys, so equal objects give equal text.
func encode(v any) json.RawMessage {
	return must(json.Marshal(v))
}

func decode[T any](data []byte) (v T) {
	if len(data) > 0 {
		check(json.Unmarshal(data, &v))
	}
	return v
}

func canonical(data json.RawMessage) string { return string(encode(decode[any](data))) }

// check and must are for what can fail only if the simulation itself is wrong.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
