// Package seeded makes property tests try the same cases on every run.
//
// A failure prints its seed, which -rapid.seed=N replays. To try more cases, and
// different ones each time, pass -rapid.checks=10000 -rapid.seed=0.
package seeded

import (
	"flag"
	"os"
	"strconv"

	_ "pgregory.net/rapid" // It defines the flags.
)

// Defaults fixes rapid's seed and sets its number of checks. Call it from init, so that flags override it.
func Defaults(checks int) {
	set := func(name, variable string, value int) {
		if os.Getenv(variable) != "" {
			return
		}
		if err := flag.Set(name, strconv.Itoa(value)); err != nil {
			panic(err)
		}
	}
	set("rapid.seed", "RAPID_SEED", 1)
	set("rapid.checks", "RAPID_CHECKS", checks)
}
