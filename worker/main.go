// Worker runs planward's workflows, model calls and tool calls for a Temporal
// cluster, by default the one at localhost:7233.
package main

import (
	"os"

	"github.com/planward/planward/internal/cli"
)

func main() { os.Exit(cli.Worker()) }
