// Embed adds planward, and a tool of its own, to its own Temporal worker.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/worker"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

type note struct {
	Text string `json:"text" jsonschema:"what the note says"`
}

type saved struct {
	File string `json:"file"`
}

// saveNote names the file by the write's key, so a second attempt makes no second note.
func saveNote(ctx context.Context, n note) (saved, error) {
	file := "note-" + activities.IdempotencyKey(ctx) + ".txt"
	return saved{file}, os.WriteFile(file, []byte(n.Text+"\n"), 0o600)
}

func main() {
	c, err := client.Dial(envconfig.MustLoadDefaultClientOptions())
	if err != nil {
		log.Fatalf("%v: start Temporal, or set TEMPORAL_ADDRESS", err)
	}
	defer c.Close()
	tool := activities.Func(plan.Tool{Name: "save_note", Description: "Save a note.", Idempotent: true}, saveNote)
	acts, err := activities.Open(context.Background(), activities.Options{Tools: []activities.Tool{tool}})
	if err != nil {
		log.Fatal(err)
	}
	defer acts.Close()

	w := worker.New(c, "notes", worker.Options{WorkerStopTimeout: time.Minute})
	workflows.Register(w)
	acts.Register(w)
	if err := w.Run(worker.InterruptCh()); err != nil {
		log.Fatal(err)
	}
}
