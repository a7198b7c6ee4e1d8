// Package telemetry shows a worker to whoever operates it: health checks,
// Prometheus metrics and OpenTelemetry traces. It sees runs and calls through
// worker interceptors, and never adds a command to a workflow.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const pingTimeout = 2 * time.Second

// Health knows whether a worker is fit for work. The zero value is starting.
type Health struct {
	ping     atomic.Pointer[func(context.Context) error]
	draining atomic.Bool
	pings    singleflight.Group
}

// Ready notes that the worker polls. From now on it is ready whenever ping reaches Temporal.
func (h *Health) Ready(ping func(context.Context) error) { h.ping.Store(&ping) }

// Drain notes that the worker is leaving.
func (h *Health) Drain() { h.draining.Store(true) }

func (h *Health) ready() error {
	if h.draining.Load() {
		return errors.New("draining: the worker is finishing its calls, and takes no new ones")
	}
	return h.Reach()
}

// Reach fails unless Temporal answers.
func (h *Health) Reach() error {
	ping := h.ping.Load()
	if ping == nil {
		return errors.New("starting: the worker is not polling yet")
	}
	// Probes that come together cost Temporal one call.
	_, err, _ := h.pings.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		return nil, (*ping)(ctx)
	})
	if err != nil {
		return fmt.Errorf("unreachable: Temporal does not answer: %w", err)
	}
	return nil
}

// Handler serves /metrics and the health checks. /livez passes even while Temporal is down, because restarting
// the worker would not help.
func Handler(m *Metrics, h *Health) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m.handler())
	mux.Handle("GET /livez", probe(func() error { return nil }))
	mux.Handle("GET /healthz", probe(h.Reach))
	mux.Handle("GET /readyz", probe(h.ready))
	return mux
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	}
}
