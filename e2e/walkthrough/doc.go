// Package walkthrough uses planward as a newcomer does: with the README's own
// commands, the stock Temporal CLI, and Temporal Web in a browser. It holds only
// tests.
//
// To make the README's screenshot again:
//
//	go test ./e2e/walkthrough -run WebShowsTheWaitingRun -update
package walkthrough
