package cluster

import (
	"errors"
	"os"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// Need starts a cluster that lasts as long as a test. Without PostgreSQL the
// test is skipped, or fails when CI is true.
func Need(t testing.TB, o Options) *Cluster {
	t.Helper()
	testbed.SkipIfShort(t, "a Temporal server on PostgreSQL")
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	c, err := Start(t.Context(), o)
	if errors.Is(err, ErrUnavailable) {
		unavailable(t, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("close the cluster: %v", err)
		}
	})
	return c
}

func unavailable(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must run this test: %v", err)
	}
	t.Skip(err)
}
