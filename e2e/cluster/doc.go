// Package cluster tests planward on a Temporal server that stores its runs in
// PostgreSQL: the topology of docker-compose.yml as plain processes, and TLS,
// client certificates and API keys. No test here needs a Docker engine.
package cluster
