// Starter has planward's client commands for a Temporal cluster, by default the
// one at localhost:7233. It calls no model and no tool: a worker does that.
package main

import (
	"os"

	"github.com/planward/planward/internal/cli"
)

func main() { os.Exit(cli.Starter()) }
