// Package scenarios holds tests that put runs through the ways in which agents
// fail their users, on a real Temporal server, with effects counted on the tools'
// side. With PLANWARD_FULL=1 the large cases run at their full size, which takes
// some minutes; otherwise they are just large enough to continue as new.
package scenarios
