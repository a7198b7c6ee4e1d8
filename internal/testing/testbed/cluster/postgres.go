package cluster

import (
	"context"
	"errors"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// NeedPostgres starts PostgreSQL alone, for as long as a test lasts, and returns the URL of an
// empty database. Without PostgreSQL the test is skipped, or fails when CI is true.
func NeedPostgres(t testing.TB) string {
	t.Helper()
	testbed.SkipIfShort(t, "PostgreSQL")
	programs, err := findPostgres()
	if err != nil {
		unavailable(t, err)
	}
	d, err := newDatabase(programs, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	d.port = strconv.Itoa(testbed.FreePort(t))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
		defer cancel()
		if err := errors.Join(d.process.stop(ctx, syscall.SIGQUIT), os.RemoveAll(d.dir)); err != nil {
			t.Errorf("stop PostgreSQL: %v", err)
		}
	})
	if err := d.create(t.Context()); err != nil {
		t.Fatal(err)
	}
	return d.url("postgres").String()
}
