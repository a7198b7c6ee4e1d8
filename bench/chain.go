package main

import (
	"context"
	"fmt"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/plan"
)

// chain measures what a step costs, as a read and as a write.
func chain(ctx context.Context, l *lab, row *report.Row) error {
	s, ours, bare, err := l.bothEngines(ctx, plan.LimitSettings{})
	if err != nil {
		return err
	}
	peers, err := l.graphPeers(ctx, row, stateGraph)
	if err != nil {
		return err
	}
	n := l.size.chainSteps
	times := stepTable(row)
	for _, kind := range []struct{ name, tool string }{{"reads", work.Read}, {"writes", work.Put}} {
		job, what := work.Chain(n, kind.tool), fmt.Sprintf("%d %s", n, kind.name)
		all := []*trials{{side: ours, job: job}, {side: bare, job: job}}
		for _, peer := range peers {
			all = append(all, &trials{side: peer, job: job})
		}
		if err := l.interleave(ctx, l.roundsOr(l.size.chainRounds), all...); err != nil {
			return err
		}
		histories, err := s.eventTable(ctx, row, []string{"planward, " + what, "bare workflow"}, all[:2]...)
		if err != nil {
			return err
		}
		row.Check(what+": time ÷ the bare workflow's", report.AtMost(1.15), all[0].time.Over(all[1].time)...)
		row.Check(what+": history events ÷ the bare workflow's", report.AtMost(1.25), float64(histories[0].count)/float64(histories[1].count))
		for _, t := range all[2:] {
			row.Check(what+": time ÷ that of "+t.name, report.Target{}, all[0].time.Over(t.time)...)
		}
		for _, t := range all {
			t.addTo(times, t.name+", "+what)
		}
	}
	return nil
}

// long measures whether a step costs more in a long plan.
func long(ctx context.Context, l *lab, row *report.Row) error {
	s, err := l.embedded(ctx)
	if err != nil {
		return err
	}
	ours, err := l.planward(s, plan.LimitSettings{}).side(ctx, s)
	if err != nil {
		return err
	}
	short := &trials{side: ours, job: work.Chain(l.size.shortSteps, work.Read)}
	long := &trials{side: ours, job: work.Chain(l.size.longSteps, work.Read)}
	if err := l.interleave(ctx, l.roundsOr(l.size.longRounds), short, long); err != nil {
		return err
	}
	peak, err := ours.worker.peakMB()
	if err != nil {
		return err
	}
	row.Check(fmt.Sprintf("time for each of %d steps ÷ for each of %d", l.size.longSteps, l.size.shortSteps),
		report.AtMost(1.2), long.perStep(long.time).Over(short.perStep(short.time))...)
	row.Check("worker's peak memory, MB", report.Under(500), peak)
	names := []string{fmt.Sprintf("%d steps", l.size.shortSteps), fmt.Sprintf("%d steps", l.size.longSteps)}
	times := stepTable(row)
	short.addTo(times, names[0])
	long.addTo(times, names[1])
	_, err = s.eventTable(ctx, row, names, short, long)
	return err
}

func stepTable(row *report.Row) *report.Table {
	return row.Table("Run", "Seconds", "ms a step", "Worker's CPU, ms a step", "Server's CPU, ms a step")
}

func (t *trials) addTo(table *report.Table, name string) {
	table.Add(name, t.time, t.perStep(t.time), t.perStep(t.workerCPU), t.perStep(t.serverCPU))
}

// perStep turns seconds a run into milliseconds a step.
func (t *trials) perStep(seconds report.Sample) report.Sample {
	return seconds.Times(1000 / float64(len(t.job.Steps)))
}
