// Package crash kills planward's processes in mid-run, and counts on the tools'
// side what came of it. It holds only tests.
//
// The random test makes a few kills by default. For a long one:
//
//	go test ./e2e/crash -v -run Random -timeout 1h -kills 500 -lanes 4 -seed 1
package crash
