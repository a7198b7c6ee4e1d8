// Package storage tests what runs leave on disk, through the planward program:
// encryption and its keys, pruning, backup and restore.
package storage
