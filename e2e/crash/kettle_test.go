package crash

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
)

const (
	kettleID = "kettle"
	// kettleGate is the run's one gate. Version 1 is replaced before its first write.
	kettleGate = 2
)

// A blow says when "planward serve" is killed: in a call, or at a gate.
type blow struct {
	call point
	gate int
	// approved puts the kill just after the gate's approval was acknowledged.
	approved bool
}

func (b blow) String() string {
	switch {
	case b.gate == 0:
		return b.call.String()
	case b.approved:
		return fmt.Sprintf("gate %d, approved", b.gate)
	}
	return fmt.Sprintf("gate %d, waiting", b.gate)
}

// An ending is all that a crash must leave as it would have been.
type ending struct {
	Status                workflows.Phase
	Version, Replans      int
	ModelCalls            int
	Answer                string
	Steps, Gaps, Effects  []string
	Gates, ProvenClaims   int
	IgnoredSignals, Asked int
}

func TestKettleSurvivesAKillAtEveryPoint(t *testing.T) {
	var mu sync.Mutex
	var worst time.Duration
	var worstAt string
	t.Cleanup(func() {
		t.Logf("the longest from a restart until the run moved: %.1f s (%s)", worst.Seconds(), worstAt)
	})

	for review, modelCalls := range map[plan.Review]int{plan.ReviewBeforeWrites: 2, plan.ReviewEveryStep: 6} {
		calm := newKettle(t, blow{})
		want := calm.run(review)
		undisturbed := calm.proxy.counts()
		if want.Status != workflows.Completed || want.Gates != 1 || want.ModelCalls != modelCalls || len(want.Effects) != 2 || len(calm.proxy.shop.Calls()) != 5 {
			t.Fatalf("the undisturbed run made the calls %v and ended %+v", undisturbed, want)
		}
		calm.server.Kill()

		for _, b := range blows(review, undisturbed) {
			t.Run(fmt.Sprintf("%s/%s", review, b), func(t *testing.T) {
				t.Parallel()
				k := newKettle(t, b)
				if diff := cmp.Diff(want, k.run(review)); diff != "" {
					t.Errorf("it ended otherwise than the undisturbed run (-want +got):\n%s", diff)
				}
				if k.restarted.IsZero() {
					t.Fatal("the run never came to the point of the kill")
				}
				record := readRecord(t, k.client, kettleID)
				record.check(t, kettleID, k.proxy.counts(), undisturbed)
				if b.gate == 0 && record.lost == 0 {
					t.Error("the history shows no lost attempt")
				}
				k.checkKeys()
				passesAudit(t, k.client, k.dir, kettleID, 2)

				t.Logf("moving again %.1f s after the restart", k.moved.Seconds())
				mu.Lock()
				defer mu.Unlock()
				if k.moved > worst {
					worst, worstAt = k.moved, b.String()
				}
			})
		}
	}
}

// blows lists the points of a run from the calls that it makes. A review after
// every step adds only those reviews.
func blows(review plan.Review, calls map[string]int) (all []blow) {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		for nth := 1; nth <= calls[name]; nth++ {
			switch {
			case name == wire.TaskReview:
				all = append(all, blow{call: point{name, nth, true}})
			case review != plan.ReviewEveryStep:
				all = append(all, blow{call: point{name, nth, false}}, blow{call: point{name, nth, true}})
			}
		}
	}
	if review != plan.ReviewEveryStep {
		all = append(all, blow{gate: kettleGate}, blow{gate: kettleGate, approved: true})
	}
	return all
}

// A kettle is one run of the kettle goal, with a shop and a server of its own.
type kettle struct {
	t      *testing.T
	dir    string
	blow   blow
	proxy  *proxy
	server *testbed.Process
	client client.Client

	restarted time.Time
	moved     time.Duration
}

func newKettle(t *testing.T, b blow) *kettle {
	k := &kettle{t: t, dir: t.TempDir(), blow: b, proxy: newProxy(b.call)}
	endpoint := httptest.NewServer(k.proxy)
	t.Cleanup(endpoint.Close)
	must(t, os.WriteFile(filepath.Join(k.dir, "planward.yaml"), shop.Config(endpoint.URL, true), 0o600))
	k.serve()
	return k
}

func (k *kettle) serve() {
	k.server = testbed.Serve(k.t, k.dir)
	k.client = dial(k.t, k.server.Address)
}

// crash kills the server and starts it again. The run has moved once it makes a
// call or, if it was waiting for a person, once it shows that it still does.
func (k *kettle) crash(waiting bool) {
	k.server.Kill()
	k.restarted = time.Now()
	k.serve()
	rig.Until(k.t, "the run to move again", func() bool {
		if at, ok := k.proxy.firstSince(k.restarted); ok {
			k.moved = at.Sub(k.restarted)
			return true
		}
		s, err := status(k.t.Context(), k.client, kettleID)
		k.moved = time.Since(k.restarted)
		return err == nil && (s.Status.Ended() || len(s.Questions) > 0 || s.Gate != nil && (waiting || s.Gate.Version > k.blow.gate))
	})
}

// run plays the approver, who approves each version once, and deals the blow.
func (k *kettle) run(review plan.Review) ending {
	t, ctx := k.t, k.t.Context()
	_, err := k.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: kettleID, TaskQueue: workflows.TaskQueue},
		workflows.WorkflowType, workflows.Input{Goal: shop.KettleGoal, Review: review})
	must(t, err)
	var s workflows.Status
	approved, gates, held := 0, 0, k.proxy.held
	rig.Until(t, "the run to end", func() bool {
		select {
		case <-held:
			held = nil
			k.crash(false)
		default:
		}
		if s, err = status(ctx, k.client, kettleID); err != nil {
			return false
		}
		if g := s.Gate; g != nil && g.Version > approved {
			k.approve(*g)
			approved, gates = g.Version, gates+1
		}
		return s.Status.Ended() || len(s.Questions) > 0
	})
	if s.Status.Ended() {
		must(t, k.client.GetWorkflow(ctx, kettleID, "").Get(ctx, &s))
	}
	return k.ending(s, gates)
}

func (k *kettle) approve(g workflows.Gate) {
	here := k.blow.gate == g.Version
	if here && !k.blow.approved {
		k.crash(true)
	}
	if effects := k.proxy.shop.Effects(); len(effects) > 0 {
		k.t.Errorf("before version %d was approved, the shop did %v", g.Version, effects)
	}
	must(k.t, k.client.SignalWorkflow(k.t.Context(), kettleID, "", workflows.SignalApprove, workflows.Approve{Version: g.Version, Digest: g.Digest, By: "ops"}))
	if here && k.blow.approved {
		k.crash(false)
	}
}

func (k *kettle) ending(s workflows.Status, gates int) ending {
	e := ending{
		Status: s.Status, Version: s.Version, Replans: s.Replans, ModelCalls: s.Usage.ModelCalls, Answer: s.Answer,
		Gaps: s.Gaps, Gates: gates, IgnoredSignals: len(s.Ignored), Asked: len(s.Questions),
	}
	for _, step := range s.Steps {
		e.Steps = append(e.Steps, fmt.Sprintf("%s %s %s", step.ID, step.Args, step.Status))
	}
	for _, claim := range s.Claims {
		e.ProvenClaims += min(len(claim.Evidence), 1)
	}
	for _, effect := range k.proxy.shop.Effects() {
		e.Effects = append(e.Effects, effect.Text)
	}
	return e
}

// checkKeys wants one key for each write, however often it was sent, and the
// refund, which is not idempotent, to reach the shop once.
func (k *kettle) checkKeys() {
	keys := map[string][]string{}
	for _, call := range k.proxy.shop.Calls() {
		keys[call.Tool] = append(keys[call.Tool], call.Key)
	}
	if refunds := keys["issue_refund"]; len(refunds) != 1 || refunds[0] == "" {
		k.t.Errorf("the refund came with the keys %q", refunds)
	}
	if emails := slices.Compact(keys["email_customer"]); len(emails) != 1 || emails[0] == "" {
		k.t.Errorf("the email came with the keys %q", emails)
	}
}
