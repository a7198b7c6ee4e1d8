// Package schemas holds the published JSON Schemas of planward's config, and of
// what a Temporal client sends to a run and gets from it.
//
// All but config.schema.json are made from the types of the workflows package:
//
//	go test ./schemas -update
package schemas
