// Package compat holds planward to its releases. Each folder in testdata/releases
// was written by that release, and is never changed: data folders with runs in
// every kind of state, a backup and histories. Beside those, the commands, flags, Go
// names and JSON keys that a release's docs showed must keep working. Nothing else is
// frozen. To add a release, add what its docs show to documented_test.go, and run:
//
//	go test ./internal/audit -run TestLive -record
//	go test ./e2e/compat -run TestRecord -release NAME
package compat
