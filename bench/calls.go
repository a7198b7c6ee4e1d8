package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/planward/planward/bench/internal/meter"
	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A scenario is one goal for one side, with tools that nothing has called yet.
type scenario struct {
	goal, toolsURL string
	// config describes the tools and the house rules, to both sides.
	config  []byte
	planner meter.Script
	batches turns
	verify  func() error
}

// runScenario returns the kilobytes of history that the run left, if it has one.
type runScenario func(scenario) (report.Sample, error)

// calls counts what each side asks of the model. The counts are the same in every run.
func calls(ctx context.Context, l *lab, row *report.Row) error {
	agent, err := l.startPeer(ctx, langGraph)
	if err != nil {
		return err
	}
	s, err := l.embedded(ctx)
	if err != nil {
		return err
	}
	model := &meter.Meter{}
	modelURL := l.serve(model)
	planned := func(review plan.Review) runScenario {
		return func(e scenario) (report.Sample, error) {
			model.Play(e.planner)
			id := l.unique("goal")
			if err := l.planAndApprove(ctx, s, id, e, modelURL, review); err != nil {
				return nil, err
			}
			history, err := s.events(ctx, id)
			return report.Sample{float64(history.bytes) / 1000}, err
		}
	}
	looped := func(pace func(turns) turns) runScenario {
		return func(e scenario) (report.Sample, error) {
			model.Play(pace(e.batches).script)
			return nil, l.react(ctx, agent, e, modelURL)
		}
	}
	const ours, oneByOne, batching = "planward", "ReAct, one call a turn", "ReAct, calls in batches"
	sides := []struct {
		name string
		run  runScenario
	}{
		{ours, planned("")},
		{"planward, `review: never`", planned(plan.ReviewNever)},
		{oneByOne, looped(turns.singly)},
		{batching, looped(func(t turns) turns { return t })},
	}
	table := row.Table("Job", "Side", "Model calls", "Tokens in", "Repeated prefix, %", "Tokens in, not repeated", "Tokens out", "History, KB")
	for _, job := range []struct {
		name     string
		scenario func() scenario
		// The targets are ratios to the loop that makes one call a turn.
		calls, tokens report.Target
		historyKB     report.Target
	}{
		{"the kettle", l.kettle, report.AtMost(1.0 / 3), report.AtMost(1), report.AtMost(50)},
		{"10 reads, then 10 writes", l.scenarioOf(work.ReadsThenWrites(10)), report.AtMost(1.0 / 3), report.Target{}, report.Target{}},
		{"10 reads and 10 writes in turn", l.scenarioOf(work.LookThenSend(10)), report.AtMost(3.0 / 21), report.Target{}, report.Target{}},
		{"the same, where each read needs a write's result", l.scenarioOf(work.Chain(20, work.Read, work.Put)), report.AtMost(3.0 / 21), report.Target{}, report.Target{}},
	} {
		spent := map[string]meter.Reading{}
		for _, side := range sides {
			e := job.scenario()
			history, err := side.run(e)
			if err == nil {
				err = e.verify()
			}
			if err != nil {
				return fmt.Errorf("%s, %s: %w", job.name, side.name, err)
			}
			r := model.Read()
			if spent[side.name] = r; side.name == ours {
				row.Check(job.name+": history, KB", job.historyKB, history...)
			}
			table.Add(job.name, side.name, r.Calls, r.Input, 100*r.Repeated/r.Input, r.Input-r.Repeated, r.Output, history)
		}
		mine, loop := spent[ours], spent[oneByOne]
		row.Check(job.name+": model calls ÷ those of "+oneByOne, job.calls, float64(mine.Calls)/float64(loop.Calls))
		row.Check(job.name+": model calls ÷ those of "+batching, report.Target{}, float64(mine.Calls)/float64(spent[batching].Calls))
		row.Check(job.name+": tokens ÷ those of "+oneByOne, job.tokens, float64(mine.Input+mine.Output)/float64(loop.Input+loop.Output))
	}
	return nil
}

// kettle is the demo's goal, where the item turns out to be sold out.
func (l *lab) kettle() scenario {
	store := shop.New()
	url := l.serve(store)
	type args map[string]any
	const order, message = "1042", "The kettle is out of stock for 21 days, so we have refunded your 39.99 USD."
	return scenario{
		goal: shop.KettleGoal, toolsURL: url, config: shop.Config(url, false), planner: shop.Script,
		batches: turns{
			{toolCall("get_order", args{"order_id": order}), toolCall("get_policy", args{})},
			{toolCall("check_stock", args{"item": "kettle"})},
			{toolCall("issue_refund", args{"order_id": order, "amount": 39.99})},
			{toolCall("email_customer", args{"order_id": order, "message": message})},
		},
		verify: func() error {
			if did := store.Effects(); len(did) != 2 || did[0].Tool != "issue_refund" || did[1].Tool != "email_customer" {
				return fmt.Errorf("the shop saw %v, and not a refund and then an email", did)
			}
			return nil
		},
	}
}

func (l *lab) scenarioOf(shape work.Job) func() scenario {
	return func() scenario {
		job, url := l.expect(shape), l.toolsURL
		return scenario{
			goal: goal(job), toolsURL: url, config: tools.Config(url), planner: plannerScript(job), batches: batches(job),
			verify: func() error { return l.verify(job.Run) },
		}
	}
}

// planAndApprove runs a goal on planward, and approves at each gate as a person would.
func (l *lab) planAndApprove(ctx context.Context, s *server, id string, e scenario, modelURL string, review plan.Review) error {
	worker, err := l.planwardWorker(ctx, s, id, append(playbook.Config("", modelURL, true), e.config...))
	if err != nil {
		return err
	}
	defer worker.stop()
	run, err := s.Start(ctx, runs.Start{ID: id, Queue: id, Input: workflows.Input{Goal: e.goal, Review: review}})
	if err != nil {
		return err
	}
	err = until(ctx, 50*time.Millisecond, func() (bool, error) {
		status, err := s.Status(ctx, id)
		switch {
		case err != nil:
		case len(status.Questions) > 0:
			err = fmt.Errorf("the run asks: %s", status.Questions[0].Text)
		case status.Gate != nil:
			err = s.approve(ctx, id, status.Gate.Version)
		}
		return status.Status.Ended(), err
	})
	if err != nil {
		return err
	}
	return s.completed(ctx, run)
}

func (s *server) approve(ctx context.Context, id string, version int) error {
	return s.Decide(ctx, id, workflows.SignalApprove, workflows.Approve{Version: version, By: "ops"})
}

// react runs a goal on LangGraph's prebuilt agent, with the tools and house rules of planward's config.
func (l *lab) react(ctx context.Context, agent peer, e scenario, modelURL string) error {
	cfg, err := config.Parse(e.config, l.dir)
	if err != nil {
		return err
	}
	r := peerRequest{Form: "react", Job: work.Job{Run: l.unique("goal")}, Tools: e.toolsURL, Model: modelURL, Goal: e.goal, Instructions: cfg.Instructions}
	for _, name := range slices.Sorted(maps.Keys(cfg.Tools)) {
		r.Offers = append(r.Offers, wire.ToolOffer{Name: name, Description: cfg.Tools[name].Description, Input: cfg.Tools[name].Input})
	}
	_, err = agent.run(ctx, r)
	return err
}
