package work

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"
)

type question struct {
	ID        string     `json:"id"`
	DependsOn []string   `json:"depends_on"`
	Parts     []question `json:"decomposition"`
}

// Fanout reads FanOutQA's questions as jobs, in a seeded order. Each
// sub-question is a read that takes a seeded time between least and most. One
// with parts of its own comes after them, and they after what it depends on.
func Fanout(questions io.Reader, seed uint64, least, most time.Duration) ([]Job, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	var jobs []Job
	for lines := json.NewDecoder(questions); lines.More(); {
		var q question
		if err := lines.Decode(&q); err != nil {
			return nil, fmt.Errorf("read question %d: %w", len(jobs)+1, err)
		}
		var job Job
		if _, err := job.add(q.Parts, nil); err != nil {
			return nil, fmt.Errorf("question %s: %w", q.ID, err)
		}
		for i := range job.Steps {
			job.Steps[i].Takes = least + time.Duration(random.Int64N(int64(most-least)+1))
		}
		jobs = append(jobs, job)
	}
	random.Shuffle(len(jobs), func(a, b int) { jobs[a], jobs[b] = jobs[b], jobs[a] })
	return jobs, nil
}

// add appends sibling questions, which all come after the given steps, and
// returns their step ids.
func (j *Job) add(siblings []question, after []string) (added []string, err error) {
	ids := map[string]string{}
	for _, q := range siblings {
		needs := slices.Clone(after)
		for _, name := range q.DependsOn {
			id, ok := ids[name]
			if !ok {
				return nil, fmt.Errorf("%s depends on %s, which is not above it", q.ID, name)
			}
			needs = append(needs, id)
		}
		if len(q.Parts) > 0 {
			if needs, err = j.add(q.Parts, needs); err != nil {
				return nil, err
			}
		}
		slices.Sort(needs)
		ids[q.ID] = stepID(len(j.Steps))
		j.Steps = append(j.Steps, Step{ID: ids[q.ID], Tool: Read, Needs: slices.Compact(needs)})
		added = append(added, ids[q.ID])
	}
	return added, nil
}
