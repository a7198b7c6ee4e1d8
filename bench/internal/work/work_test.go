package work

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestWavesCostMoreThanTheCriticalPathOfUnevenBranches(t *testing.T) {
	job := Job{Steps: []Step{
		{ID: "a", Takes: 1}, {ID: "b", Takes: 5},
		{ID: "c", Takes: 6, Needs: []string{"a"}}, {ID: "d", Takes: 1, Needs: []string{"b"}},
		{ID: "e", Takes: 2, Needs: []string{"a", "c", "d"}},
	}}
	if critical, waves := job.CriticalPath(), job.WavePath(); critical != 1+6+2 || waves != 5+6+2 {
		t.Errorf("the critical path is %d and the waves take %d, want 9 and 13", critical, waves)
	}
	if job.IsChain() || !Chain(3, Read).IsChain() {
		t.Error("only the chain is a chain")
	}
	if chain, two := len(Chain(7, Read).Waves()), len(ReadsThenWrites(7).Waves()); chain != 7 || two != 2 {
		t.Errorf("got %d and %d waves, want 7 and 2", chain, two)
	}
}

const nested = `{"id": "q", "decomposition": [
	{"id": "list"},
	{"id": "one", "depends_on": ["list"], "decomposition": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]},
	{"id": "last", "depends_on": ["one"]}]}`

func TestFanoutPutsPartsBetweenAQuestionAndWhatItDependsOn(t *testing.T) {
	read := func(seed uint64) Job {
		jobs, err := Fanout(strings.NewReader(nested), seed, time.Second, 2*time.Second)
		if err != nil {
			t.Fatal(err)
		}
		return jobs[0]
	}
	var edges []string
	for _, s := range read(1).Steps {
		edges = append(edges, fmt.Sprint(s.ID, s.Needs))
		if s.Takes < time.Second || s.Takes > 2*time.Second {
			t.Errorf("%s takes %v", s.ID, s.Takes)
		}
	}
	if got, want := strings.Join(edges, " "), "s0[] s1[s0] s2[s0 s1] s3[s1 s2] s4[s3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !reflect.DeepEqual(read(1), read(1)) || reflect.DeepEqual(read(1), read(2)) {
		t.Error("the times should follow the seed, and nothing else")
	}
	if _, err := Fanout(strings.NewReader(strings.Replace(nested, `["x"]`, `["z"]`, 1)), 1, 0, 0); err == nil {
		t.Error("an unknown dependency was let through")
	}
}
