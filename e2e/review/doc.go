// Package review tests the review page in a real browser, on a real Temporal
// server, with a model's replies scripted over the wire.
package review
