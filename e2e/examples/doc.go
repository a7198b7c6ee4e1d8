// Package examples runs the programs in examples/, and the git MCP server,
// through whole runs on a real Temporal server. It also holds real runs to the
// published JSON Schemas. It has only tests.
package examples
