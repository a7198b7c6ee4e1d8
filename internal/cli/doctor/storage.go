package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/planward/planward/internal/view"
)

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// writable tries a folder or, if it is still to be made, the nearest one above it.
func writable(dir string) error {
	for absent(dir) && filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
	}
	file, err := os.CreateTemp(dir, ".planward-doctor-*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	_, err = file.WriteString("planward doctor\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func (e *checker) blobs(ctx context.Context) []view.Check {
	location, fix := e.config.Blobs, "correct "+e.at("blobs")
	if location == "" {
		location, fix = filepath.Join(e.DataDir, "blobs"), "choose a folder that you can write to with --data-dir"
	}
	name, _, _ := strings.Cut(location, "?")
	s := subject{"blobs", name}
	store, err := e.OpenBlobs(ctx)
	if err != nil {
		return s.fault(advice(err.Error(), fix))
	}
	defer store.Close()
	if lacking := store.LackingKey(ctx); lacking != nil {
		return s.fault(advice(lacking.Error(), "set the key that the other workers encrypt with"))
	}
	if !strings.Contains(location, "://") {
		if err := writable(location); err != nil {
			return s.fault(err.Error(), fix)
		}
		if e.Cluster != "" {
			return s.ok("can be written; workers on other machines need the same folder, or a bucket")
		}
		return s.ok("can be written")
	}
	hash, err := store.Put(ctx, []byte(`"planward doctor"`))
	if err == nil {
		_, err = store.Get(ctx, hash)
	}
	if err != nil {
		return e.failed(ctx, s, err, "check that the bucket exists and that the AWS_* credentials may read and write it, or "+fix)
	}
	return s.ok("stored a value and gave it back")
}

func (e *checker) temporal(ctx context.Context) []view.Check {
	if e.Cluster == "" {
		return e.dataFolder(ctx)
	}
	s := subject{"cluster", e.Cluster}
	client, err := e.client()
	if err != nil {
		cause, fix, found := strings.Cut(err.Error(), "\n")
		if !found {
			cause, fix = advice(cause, "correct --address, --namespace or the TEMPORAL_* settings")
		}
		return s.fault(cause, fix)
	}
	checks, s := s.ok("answers, and has the namespace"), subject{"worker", e.Queue}
	switch found, err := client.HasWorker(ctx, e.Queue); {
	case err != nil:
		return append(checks, e.failed(ctx, s, err, "check that these credentials may use the namespace")...)
	case !found:
		return append(checks, s.fault("no worker is listening on this task queue", "start one with planward worker, or correct --task-queue")...)
	}
	return append(checks, s.ok("a worker is listening on this task queue")...)
}

func (e *checker) dataFolder(ctx context.Context) []view.Check {
	const elsewhere = "choose a folder that you can write to with --data-dir"
	s := subject{"data", e.DataDir}
	if err := writable(e.DataDir); err != nil {
		return s.fault(err.Error(), elsewhere)
	}
	switch client, err := e.client(); {
	case err != nil:
		cause, fix := advice(err.Error(), "restore the folder from a backup, or "+elsewhere)
		return e.failed(ctx, s, errors.New(cause), fix)
	case client == nil:
		return s.ok("will be made by the first run")
	}
	return s.ok("its embedded server answers")
}

func (e *checker) activityQueue(ctx context.Context, queue string, tools []string) []view.Check {
	s, fix := subject{"activity", queue}, "start the worker that has the activity, or correct "+e.at("tools", tools[0], "activity", "task_queue")
	if e.Cluster == "" {
		fix = "run planward serve, whose port that worker can reach; then " + fix
	}
	client, err := e.client()
	if err != nil {
		return s.warn("not checked, as Temporal cannot be reached", "fix the connection to Temporal first")
	}
	if client != nil {
		polled, err := client.Polled(ctx, queue, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
		if err != nil {
			return e.failed(ctx, s, err, fix)
		}
		if polled {
			return s.ok("a worker is listening on this task queue, for %s", some(tools))
		}
	}
	return s.fault("no worker is listening on this task queue, so "+some(tools)+" cannot be called", fix)
}
