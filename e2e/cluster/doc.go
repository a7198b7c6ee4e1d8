// Package cluster tests planward on a Temporal server that stores its runs in
// PostgreSQL: the topology of docker-compose.yml as plain processes, TLS,
// client certificates and API keys, and runs that race for a once key. No test
// here needs a Docker engine.
package cluster
