package storage

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/retention"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"
)

// dial connects as a Go program with its own client does.
func dial(t *testing.T, server *testbed.Process, w *world) client.Client {
	options, err := activities.WithEncryption(client.Options{HostPort: server.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
		activities.Options{ConfigFile: filepath.Join(w.dir, "planward.yaml")})
	must(t, err)
	options.ConnectionOptions.TLS, options.ConnectionOptions.GetSystemInfoTimeout = testbed.TLS(server.Address), testbed.Patience
	c, err := client.DialContext(t.Context(), options)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// store opens a blob store with the world's keys.
func (w *world) store(location string) *blob.Store {
	cfg, err := config.LoadOnly(filepath.Join(w.dir, "planward.yaml"), "encryption")
	must(w.t, err)
	store, err := blob.OpenSealed(w.t.Context(), filepath.Join(w.dir, location), cfg.Keys())
	must(w.t, err)
	w.t.Cleanup(func() { _ = store.Close() })
	return store
}

func (w *world) put(store *blob.Store, text string) string {
	hash, err := store.Put(w.t.Context(), []byte(text))
	must(w.t, err)
	return hash
}

// age makes every file in a store older than the grace period.
func (w *world) age(below string) {
	then := time.Now().Add(-retention.Grace - time.Hour)
	for _, path := range w.files(below) {
		must(w.t, os.Chtimes(path, then, then))
	}
}

func (w *world) wantReport(want retention.Report, args ...string) {
	w.t.Helper()
	got := decoded[retention.Report](w, 0, append([]string{"prune"}, args...)...)
	if got.Bytes = 0; got != want {
		w.t.Errorf("prune %q = %+v, want %+v", args, got, want)
	}
}

// hold starts a workflow that no worker takes, and waits until it is listed.
func hold(t *testing.T, c client.Client, id string, input any) {
	_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "nobody"}, "Held", input)
	must(t, err)
	awaitListed(t, c, "WorkflowId = '"+id+"'")
}

func awaitListed(t *testing.T, c client.Client, query string) {
	rig.Until(t, query, func() bool {
		listed, _ := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		return len(listed.GetExecutions()) > 0
	})
}

func TestPrune(t *testing.T) {
	t.Parallel()
	key, keyID := newKey(t)
	w := newWorld(t, encryption(key), "retention: {runs: 30d}")
	server := testbed.Serve(t, w.dir)
	c, store := dial(t, server, w), w.store(".planward/blobs")
	described, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	if must(t, err); described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration() != 720*time.Hour {
		t.Errorf("the namespace has %v", described.GetConfig())
	}
	w.run(0, "apply", w.plan("early", "pay"), "--id", "early", "--yes")
	between := time.Now()
	w.run(0, "apply", w.plan("late", "pay"), "--id", "late", "--yes")
	// A prune reads the runs that the server lists, and its list lags.
	awaitListed(t, c, "WorkflowId = 'early' AND ExecutionStatus = 'Completed'")
	awaitListed(t, c, "WorkflowId = 'late'")

	// A large state is compressed, and here names a blob that names another.
	inner := w.put(store, `"inner"`)
	hold(t, c, "packed", wire.Packed[[]any]{Value: []any{w.put(store, `{"blob": "`+inner+`"}`), make([]byte, 300<<10)}})
	scheduled := w.put(store, `"scheduled"`)
	_, err = c.ScheduleClient().Create(t.Context(), client.ScheduleOptions{ID: "nightly", Paused: true,
		Action: &client.ScheduleWorkflowAction{ID: "nightly", Workflow: "PlanAndExecute", TaskQueue: "planward", Args: []any{json.RawMessage(`"` + scheduled + `"`)}}})
	must(t, err)
	rig.Until(t, "the schedule", func() bool {
		listed, _ := c.WorkflowService().ListSchedules(t.Context(), &workflowservice.ListSchedulesRequest{Namespace: "default"})
		return len(listed.GetSchedules()) > 0
	})
	must(t, store.PutRecord(t.Context(), "notes", "one", []byte(w.put(store, `"recorded"`))))
	orphan := w.put(store, `"orphan"`)
	w.put(store, `"put again"`)
	w.age("blobs")
	w.put(store, `"put again"`)
	files := len(w.files("blobs"))

	w.wantReport(retention.Report{DryRun: true, Blobs: 1, Named: 6, Recent: 1}, "--dry-run")
	w.configure()
	wantText(t, w.run(1, "prune"), "nothing was deleted", keyID)
	w.configure(encryption(key))
	wantText(t, w.run(2, "prune", "--address", server.Address), "embedded server")
	if now := len(w.files("blobs")); now != files {
		t.Fatalf("%d of %d files are left", now, files)
	}
	w.wantReport(retention.Report{Blobs: 1, Named: 6, Recent: 1})
	if _, err := store.Get(t.Context(), orphan); err == nil || len(w.files("blobs")) != files-1 {
		t.Errorf("the orphan is not the one file deleted: %v", err)
	}

	// The config takes no retention under an hour, so the job is given its date.
	report, err := retention.Job{Namespace: retention.Namespace{Service: c.WorkflowService(), Name: "default"}, Store: store, OwnsStore: true, EndedBefore: between}.Run(t.Context())
	if must(t, err); report.Executions != 1 || report.Blobs != 1 || report.Named != 5 {
		t.Errorf("with the early run expired: %+v", report)
	}
	wantText(t, w.run(2, "show", "early"), "there is no run")
	wantText(t, w.run(0, "audit", "late"), "passed")
}

func TestPruneOfAStoreThatNamespacesShare(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "blobs: .planward/shared")
	server := testbed.Serve(t, w.dir)
	server.Await("Ready")
	c, store := dial(t, server, w), w.store(".planward/shared")
	_, err := c.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{Namespace: "other", WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour)})
	must(t, err)
	other, err := client.NewClientFromExisting(c, client.Options{Namespace: "other"})
	must(t, err)
	defer other.Close()
	rig.Until(t, "the namespace", func() bool {
		_, err := other.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
		return err == nil
	})
	hold(t, other, "theirs", w.put(store, `"theirs"`))
	w.put(store, `"orphan"`)
	w.age("shared")

	onOther := []string{"--address", server.Address, "--namespace", "other"}
	wantText(t, w.run(1, append([]string{"prune"}, onOther...)...), "no worker of namespace other")
	testbed.Start(t, testbed.Command(t, w.dir, append([]string{"worker"}, onOther...)...)).Await("Ready")
	w.wantReport(retention.Report{DryRun: true, Blobs: 1, Named: 1}, "--dry-run")

	// Another data folder is another server, whose runs cannot be read from here.
	w.run(0, "apply", w.plan("elsewhere", "pay"), "--yes", "--data-dir", "second")
	wantText(t, w.run(1, "prune"), "nothing was deleted", "second", "cannot be read from here")
}
