// Planward is plan and apply for agents: a model turns a goal into a plan, code
// checks and prices it, a person approves it, and a Temporal workflow carries it
// out. This program has every command, with Temporal and Temporal Web embedded.
package main

import (
	"context"
	"os"

	"github.com/planward/planward/internal/cli"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/temporal/embedded"
)

func main() {
	os.Exit(cli.Planward(func(ctx context.Context, o connection.ServerOptions) (connection.Server, error) {
		return embedded.Open(ctx, embedded.Options(o))
	}))
}
