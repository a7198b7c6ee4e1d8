// Package crash kills and suspends planward's processes in mid-run, and counts on the tools'
// side what came of it. It holds only tests.
//
// The random test makes a few faults by default. For a long one:
//
//	go test ./e2e/crash -v -run Random -timeout 1h -faults 300 -lanes 5 -seed 1
package crash
