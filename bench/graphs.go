package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/plan"
)

// graphs measures how near each side comes to a graph's critical path.
func graphs(ctx context.Context, l *lab, row *report.Row) error {
	jobs, err := l.fanout()
	if err != nil {
		return err
	}
	// No peer has a limit on the calls at once, so planward's is out of the way too.
	widest := slices.MaxFunc(jobs, func(a, b work.Job) int { return len(a.Steps) - len(b.Steps) })
	_, ours, bare, err := l.bothEngines(ctx, plan.LimitSettings{MaxParallel: new(len(widest.Steps))})
	if err != nil {
		return err
	}
	peers, err := l.graphPeers(ctx, row, stateGraph, functional, planExecute, einoWorkflow)
	if err != nil {
		return err
	}
	sides := append([]side{ours, bare}, peers...)
	times, err := l.runGraphs(ctx, sides, jobs)
	if err != nil {
		return err
	}

	var critical report.Sample
	var all, uneven []int
	for i, job := range jobs {
		critical, all = append(critical, job.CriticalPath().Seconds()), append(all, i)
		if job.WavePath() > job.CriticalPath() {
			uneven = append(uneven, i)
		}
	}
	// ratio is of the total times of some graphs. It is empty if there are none.
	ratio := func(graphs []int, times, base report.Sample) report.Sample {
		if len(graphs) == 0 || times == nil || base == nil {
			return nil
		}
		var sum, baseSum float64
		for _, i := range graphs {
			sum, baseSum = sum+times[i], baseSum+base[i]
		}
		return report.Sample{sum / baseSum}
	}
	row.Check("time ÷ the critical path", report.AtMost(1.05), ratio(all, times[ours.name], critical)...)
	for _, f := range []form{stateGraph, functional, planExecute} {
		row.Check("time ÷ that of "+f.name, report.Under(1), ratio(all, times[ours.name], times[f.name])...)
	}
	row.Check("time ÷ that of "+einoWorkflow.name+", which saves nothing", report.Target{}, ratio(all, times[ours.name], times[einoWorkflow.name])...)

	table := row.Table("Side", "Total ÷ critical path", "The same, of graphs that waves slow down", "Each graph ÷ its critical path", "ms over it, median")
	for _, s := range sides {
		t := times[s.name]
		over := make(report.Sample, len(t))
		for i := range t {
			over[i] = (t[i] - critical[i]) * 1000
		}
		table.Add(s.name, ratio(all, t, critical), ratio(uneven, t, critical), t.Over(critical), over.Median())
	}
	row.Note("%d graphs, with seed %d, tool times of %v to %v, and %d runs at once. Their critical paths add up to %.0f s. Running in waves makes %d of them longer.",
		len(jobs), l.seed, l.size.leastTool, l.size.mostTool, l.size.graphsAtOnce, critical.Sum(), len(uneven))
	return nil
}

func (l *lab) fanout() ([]work.Job, error) {
	data := cmp.Or(l.data, filepath.Join(l.root, "..", "shared", "data"))
	file, err := os.Open(filepath.Join(data, "fanoutqa", "questions.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, skipf("fanoutqa/questions.jsonl is not in %s: name its folder with --data", data)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	jobs, err := work.Fanout(file, l.seed, l.size.leastTool, l.size.mostTool)
	if err == nil && len(jobs) == 0 {
		err = errors.New(file.Name() + " holds no questions")
	}
	return jobs[:min(len(jobs), l.size.graphs)], err
}

// runGraphs returns each side's median seconds for each job. The graphs mostly
// sleep, so several run at once, with the sides mixed so that all meet the same load.
func (l *lab) runGraphs(ctx context.Context, sides []side, jobs []work.Job) (map[string]report.Sample, error) {
	for _, s := range sides {
		if _, _, err := l.attempt(ctx, s, work.Chain(3, work.Read)); err != nil {
			return nil, err
		}
	}
	rounds, atOnce := l.roundsOr(1), l.size.graphsAtOnce
	pairs := len(jobs) * len(sides)
	seconds := make([]report.Sample, pairs)
	for i := range seconds {
		seconds[i] = make(report.Sample, rounds)
	}
	err := each(ctx, rounds*pairs, atOnce, func(ctx context.Context, i int) (err error) {
		if i < atOnce {
			time.Sleep(l.size.mostTool * time.Duration(i) / time.Duration(atOnce))
		}
		// A graph's sides are spread over the round. Run together, their tools would
		// end together, and they would wait for each other's use of the CPU.
		round, s := i/pairs, i%len(sides)
		job := (i%pairs/len(sides) + s*len(jobs)/len(sides)) % len(jobs)
		_, seconds[s*len(jobs)+job][round], err = l.attempt(ctx, sides[s], jobs[job])
		return err
	})
	times := map[string]report.Sample{}
	for i, repeats := range seconds {
		name := sides[i/len(jobs)].name
		times[name] = append(times[name], repeats.Median())
	}
	return times, err
}
