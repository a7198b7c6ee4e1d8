// Profiled is planward's worker under Go's profiler. When it stops, it leaves
// $BENCH_PROFILE.cpu.pprof and $BENCH_PROFILE.heap.pprof.
package main

import (
	"errors"
	"log"
	"os"
	"runtime/pprof"

	"github.com/planward/planward/internal/cli"
)

func main() {
	cpu, heap := create(".cpu.pprof"), create(".heap.pprof")
	if err := pprof.StartCPUProfile(cpu); err != nil {
		log.Fatal(err)
	}
	exit := cli.Worker()
	pprof.StopCPUProfile()
	if err := errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), cpu.Close()); err != nil {
		log.Fatal(err)
	}
	os.Exit(exit)
}

func create(suffix string) *os.File {
	file, err := os.Create(os.Getenv("BENCH_PROFILE") + suffix)
	if err != nil {
		log.Fatal(err)
	}
	return file
}
