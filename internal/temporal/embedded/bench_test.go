package embedded

import (
	"testing"
	"time"
)

// BenchmarkCommand is what a one-step command pays, on a folder that exists.
func BenchmarkCommand(b *testing.B) {
	dir := b.TempDir()
	check(b, open(b, Options{DataDir: dir}).Close())
	var opening, closing time.Duration
	for b.Loop() {
		began := time.Now()
		s := open(b, Options{DataDir: dir})
		opening += time.Since(began)
		s.complete(b, "command")
		began = time.Now()
		s.client.Close()
		check(b, s.Close())
		closing += time.Since(began)
	}
	b.ReportMetric(opening.Seconds()*1000/float64(b.N), "ms/open")
	b.ReportMetric(closing.Seconds()*1000/float64(b.N), "ms/close")
}
