package eval

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/activities/presets"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/temporal/tuning"
	"github.com/planward/planward/internal/tool/standin"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/worker"
)

const (
	// by is who approves and answers.
	by = "eval"
	// The pause between looks at a run grows, so that a slow model is left the processor.
	leastPause, mostPause = 20 * time.Millisecond, time.Second
)

// A trial is one case on one route.
type trial struct {
	suite.Case
	evaluation *Evaluation
	route      Route
	config     *config.Config
	// tools are those that the worker does not list by itself.
	tools  plan.Catalog
	replay *suite.Replay
	// answers holds what was given for each question, by its id.
	answers map[string]string
}

func (e *Evaluation) trial(c suite.Case, route Route) *trial {
	t := &trial{
		Case: c, evaluation: e, route: route, config: e.Config.ForEvaluation(),
		tools: plan.Catalog{}, replay: suite.NewReplay(c.Results), answers: map[string]string{},
	}
	t.config.Models, t.config.Routing = route.Models, route.Routing
	if set, own := e.Suite.Toolsets[c.Toolset]; own {
		t.tools, t.config.Instructions, t.config.Rules = set.Catalog(), set.Instructions, set.Rules
		t.config.Sources, t.config.Search, t.config.Fetch = nil, nil, nil
		return t
	}
	for name, spec := range e.Tools.All {
		if !e.Tools.Sourced[name] {
			t.tools[name] = spec
		}
	}
	return t
}

// key is a hash of all that the result depends on.
func (t *trial) key() string {
	hash := sha256.New()
	// All of these were read from JSON.
	_ = json.NewEncoder(hash).Encode([]any{t.evaluation.Stamp, t.Case, t.route.Name, t.config, t.tools, t.evaluation.grader()})
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

func (t *trial) run(ctx context.Context) (record, error) {
	id := "eval-" + strings.ToLower(rand.Text()[:12])
	stop, err := t.serve(ctx, id)
	if err != nil {
		return record{}, err
	}
	defer stop()
	input := workflows.Input{
		Goal: t.Goal, Preset: t.Preset, Options: t.Options, Review: t.Review, Limits: t.Limits,
		PlanOnly: t.PlanOnly(), AutoApprove: true,
	}
	if input.PlanOnly && t.Preset == "" {
		input.Limits.Explore = new(0) // There are no results to explore.
	}
	began := time.Now()
	e, err := t.evaluation.Runs.Start(ctx, runs.Start{ID: id, Queue: id, Goal: t.Goal, Input: input})
	if err != nil {
		return record{}, err
	}
	status, err := t.driveToEnd(ctx, e)
	if err != nil {
		return record{}, err
	}
	return t.judge(ctx, e, status, time.Since(began))
}

// serve starts a worker that has no way to reach a real tool.
func (t *trial) serve(ctx context.Context, queue string) (stop func(), err error) {
	setup := &standin.Setup{Config: t.config, Recall: t.evaluation.Recall, Learn: t.evaluation.Learn}
	setup.Call = func(name string, args json.RawMessage) (json.RawMessage, error) {
		result, err := t.replay.Call(name, args)
		if err != nil {
			return nil, activities.Refused(err)
		}
		return result, nil
	}
	o := activities.Options{DataDir: t.evaluation.Scratch, Presets: presets.All, Logger: t.evaluation.Log}
	for _, spec := range t.tools {
		o.Tools = append(o.Tools, setup.Tool(spec))
	}
	acts, err := activities.Open(standin.With(ctx, setup), o)
	if err != nil {
		return nil, err
	}
	options := tuning.WorkerOptions()
	// No call in flight is worth waiting for, since none has an effect.
	options.WorkerStopTimeout, options.Interceptors = 0, append(options.Interceptors, &fastClock{})
	w := worker.New(t.evaluation.Runs.Temporal, queue, options)
	workflows.Register(w)
	acts.Register(w)
	if err := w.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start worker: %w", err), acts.Close())
	}
	return func() {
		w.Stop()
		_ = acts.Close()
	}, nil
}

// driveToEnd plays the person until the run ends, or waits for an answer that the case lacks.
func (t *trial) driveToEnd(ctx context.Context, e runs.Execution) (workflows.Status, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result workflows.Status
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = t.evaluation.Runs.Result(ctx, e)
		ended <- err
	}()
	for pause := leastPause; ; pause = min(pause*3/2, mostPause) {
		select {
		case err := <-ended:
			return result, err
		case <-time.After(pause):
		}
		// A run that cannot be asked is starting or ending.
		status, err := t.evaluation.Runs.Status(ctx, e.ID)
		if err != nil || status.Status.Ended() {
			continue
		}
		acted, err := t.steer(ctx, status)
		if err != nil || !acted && status.Idle && len(status.Questions) > 0 {
			return status, err
		}
		if acted {
			pause = leastPause
		}
	}
}

func (t *trial) steer(ctx context.Context, status workflows.Status) (acted bool, err error) {
	if gate := status.Gate; gate != nil {
		err := t.evaluation.Runs.Decide(ctx, status.ID, workflows.SignalApprove, workflows.Approve{Version: gate.Version, Digest: gate.Digest, By: by})
		if _, outdated := errors.AsType[*runs.Refusal](err); outdated {
			return true, nil
		}
		return true, err
	}
	for _, q := range status.Questions {
		answer := "yes"
		switch q.Kind {
		case workflows.QuestionBlocked:
			// The second line tells a person how to answer.
			cause, _, _ := strings.Cut(q.Text, "\nAnswer ")
			return false, errors.New(cause)
		case workflows.QuestionConfirm:
		default:
			if answer = t.answer(q); answer == "" {
				continue
			}
		}
		err := t.evaluation.Runs.Decide(ctx, status.ID, workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: answer, By: by})
		// An answer that is not among the question's options leaves it open.
		if _, refused := errors.AsType[*runs.Refusal](err); !refused {
			return true, err
		}
	}
	return false, nil
}

// answer returns what the case gives for a question, or "". It is asked once for
// each, so that answers in turn go to questions in turn.
func (t *trial) answer(q workflows.Question) string {
	if _, asked := t.answers[q.ID]; !asked {
		args, _ := json.Marshal(map[string]string{"question": q.Text}) // Text always encodes.
		result, _ := t.replay.Call(plan.ToolAskUser, args)             // With none, the question stays open.
		var given struct{ Answer json.RawMessage }
		if json.Unmarshal(result, &given) == nil {
			result = given.Answer
		}
		text := string(result)
		_ = json.Unmarshal(result, &text) // A number stands as it is written.
		t.answers[q.ID] = text
	}
	return t.answers[q.ID]
}
