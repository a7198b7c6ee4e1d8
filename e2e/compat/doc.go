// Package compat holds planward to its releases. Each folder in testdata/releases
// was written by that release, and is never changed: data folders with runs in
// every kind of state, a backup, histories, and a list of the public
// surface. To add a release:
//
//	go test ./internal/audit -run TestLive -record
//	go test ./e2e/compat -run TestRecord -release NAME
package compat
