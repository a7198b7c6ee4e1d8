// Package schemas holds the published JSON Schemas of planward's config, of what
// a Temporal client sends to a run and gets from it, and of a notification.
//
// All but config.schema.json and suite.schema.json are made from the Go types:
//
//	go test ./schemas -update
package schemas
