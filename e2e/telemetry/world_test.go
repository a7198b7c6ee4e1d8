// Package telemetry_test watches real workers from outside, through their health
// checks, their metrics and their traces, with scripted model replies.
package telemetry_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A watched is a worker or a server that serves metrics.
type watched struct {
	*testbed.Process
	t   *testing.T
	url string
}

// watch starts a command in the rig's folder, and returns once it is ready.
func watch(t *testing.T, r *rig.Rig, env []string, args ...string) watched {
	t.Helper()
	cmd := testbed.Command(t, r.Dir, append(args, "--metrics-address", "127.0.0.1:0")...)
	cmd.Env = testbed.Env(env...)
	p := testbed.Start(t, cmd)
	return watched{p, t, p.Await(`Metrics: +(http://\S+)/metrics\n`)[1]}
}

// worker starts a worker program on the rig's queue.
func worker(t *testing.T, r *rig.Rig, env ...string) watched {
	t.Helper()
	return watch(t, r, env, "worker", "--address", r.Address, "--task-queue", r.Queue)
}

func (w watched) get(path string) (int, string) {
	w.t.Helper()
	response, err := http.Get(w.url + path)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

// await waits until a path answers with a status, and a body that holds text.
func (w watched) await(path string, status int, text string) {
	w.t.Helper()
	rig.Until(w.t, path+" to say "+text, func() bool {
		got, body := w.get(path)
		return got == status && strings.Contains(body, text)
	})
}

type metrics map[string]*dto.MetricFamily

func (w watched) scrape() metrics {
	w.t.Helper()
	_, body := w.get("/metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	return families
}

// sum adds the series that have every one of the labels, given as "name=value".
// A histogram gives its count.
func (m metrics) sum(name string, labels ...string) (total float64) {
	for _, series := range m[name].GetMetric() {
		matched := 0
		for _, label := range series.GetLabel() {
			for _, want := range labels {
				if want == label.GetName()+"="+label.GetValue() {
					matched++
				}
			}
		}
		if matched == len(labels) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return total
}

func (m metrics) want(t *testing.T, want int, name string, labels ...string) {
	t.Helper()
	if got := m.sum(name, labels...); got != float64(want) || m[name] == nil {
		t.Errorf("%s%v is %v, want %d", name, labels, got, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
