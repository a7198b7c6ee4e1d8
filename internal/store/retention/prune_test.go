package retention

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/store/writelog"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/once"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A fixture is a new blob store, and the package's one namespace. Its tests take turns.
type fixture struct {
	*testing.T
	Job
	client       client.Client
	address, dir string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, address: rig.New(t, rig.Options{}).Address, dir: t.TempDir()}
	store, err := blob.Open(t.Context(), f.dir)
	f.must(err)
	t.Cleanup(func() { _ = store.Close() })
	f.client = f.dial(nil)
	f.Job = Job{Namespace: Namespace{f.client.WorkflowService(), client.DefaultNamespace}, Store: store, OwnsStore: true}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) dial(keys *seal.Keys) client.Client {
	options := client.Options{HostPort: f.address, Logger: logging.SDK(nil)}
	options.ConnectionOptions.TLS, options.ConnectionOptions.GetSystemInfoTimeout = testbed.TLS(f.address), testbed.Patience
	codec.Install(&options, keys)
	c, err := client.DialContext(f.Context(), options)
	f.must(err)
	f.Cleanup(c.Close)
	return c
}

// put stores a blob that no other test has.
func (f *fixture) put(text string) string {
	hash, err := f.Store.Put(f.Context(), []byte(f.dir+" "+text))
	f.must(err)
	return hash
}

// age takes every blob so far out of its grace period.
func (f *fixture) age() {
	then := time.Now().Add(-Grace - time.Hour)
	f.must(filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, then, then))
	}))
}

func (f *fixture) awaitListed(query string, want int) {
	rig.Until(f.T, query, func() bool {
		page, err := f.Service.ListWorkflowExecutions(ignoreMissingKeys(f.Context()),
			&workflowservice.ListWorkflowExecutionsRequest{Namespace: client.DefaultNamespace, Query: query})
		return err == nil && len(page.GetExecutions()) == want
	})
}

// start starts a workflow that no worker takes.
func (f *fixture) start(c client.Client, id string, input any) execution {
	run, err := c.ExecuteWorkflow(f.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "nobody"}, "Waiting", input)
	f.must(err)
	f.awaitListed("RunId = '"+run.GetRunID()+"'", 1)
	return execution{id, run.GetRunID()}
}

func (f *fixture) end(e execution) {
	f.must(f.client.TerminateWorkflow(f.Context(), e.id, e.runID, ""))
	f.awaitListed("RunId = '"+e.runID+"' AND ExecutionStatus = 'Terminated'", 1)
}

func (f *fixture) prune(want Report) {
	f.Helper()
	got, err := f.Job.Run(f.Context())
	if got.Bytes = 0; err != nil || got != want {
		f.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func (f *fixture) wantRefusal(why string) {
	f.Helper()
	if _, err := f.Job.Run(f.Context()); err == nil || !strings.Contains(err.Error(), "nothing was deleted") || !strings.Contains(err.Error(), why) {
		f.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func (f *fixture) wantBlobs(want ...string) {
	f.Helper()
	blobs, err := f.Store.List(f.Context())
	f.must(err)
	var got []string
	for _, b := range blobs {
		got = append(got, b.Hash)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Errorf("the store holds %q, want %q", got, want)
	}
}

func TestOnlyAnOldBlobThatNothingNamesIsDeleted(t *testing.T) {
	f := newFixture(t)
	inner, signaled, packed, scheduled, recorded, again := f.put("inner"), f.put("signaled"), f.put("packed"), f.put("scheduled"), f.put("recorded"), f.put("again")
	outer := f.put("outer names " + inner)
	behindOrphan := f.put("behind the orphan")
	orphan := f.put("the orphan names " + behindOrphan)

	f.start(f.client, "waiting", "see "+outer)
	f.must(f.client.SignalWorkflow(t.Context(), "waiting", "", "edit", signaled))
	f.start(f.client, "large", wire.Packed[[]any]{Value: []any{packed, make([]byte, 300<<10)}})
	_, err := f.client.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID: "nightly", Paused: true, Action: &client.ScheduleWorkflowAction{ID: "nightly", Workflow: "Waiting", TaskQueue: "nobody", Args: []any{scheduled}},
	})
	f.must(err)
	rig.Until(t, "the schedule to be listed", func() bool {
		page, _ := f.Service.ListSchedules(t.Context(), &workflowservice.ListSchedulesRequest{Namespace: client.DefaultNamespace})
		return len(page.GetSchedules()) > 0
	})
	f.must(f.Store.PutRecord(t.Context(), "lessons", "one", []byte(recorded)))
	f.age()
	kept := []string{inner, outer, signaled, packed, scheduled, recorded, f.put("again"), f.put("new")}

	f.DryRun = true
	f.prune(Report{DryRun: true, Blobs: 2, Named: 6, Recent: 2})
	f.wantBlobs(append(kept, orphan, behindOrphan)...)
	f.DryRun = false
	f.prune(Report{Blobs: 2, Named: 6, Recent: 2})
	f.wantBlobs(kept...)
	if _, err := f.Store.Get(t.Context(), again); err != nil {
		t.Errorf("a blob that was put again is gone: %v", err)
	}
}

func TestOnlyRunsThatEndedBeforeTheDateAreDeleted(t *testing.T) {
	f := newFixture(t)
	own, shared, ofOpen, ofRecent := f.put("own"), f.put("shared"), f.put("open"), f.put("recent")
	f.age()
	old := f.start(f.client, "resumed", own+shared)
	f.end(old)
	// The same id goes on, as after a resume.
	resumed, open, recent := f.start(f.client, "resumed", shared), f.start(f.client, "open", ofOpen), f.start(f.client, "recent", ofRecent)
	date := time.Now()
	f.end(recent)
	wantRuns := func(want map[execution]bool) {
		t.Helper()
		for e, kept := range want {
			if _, err := f.client.DescribeWorkflowExecution(t.Context(), e.id, e.runID); (err == nil) != kept {
				t.Errorf("%v: kept should be %v, and the error is %v", e, kept, err)
			}
		}
	}

	f.prune(Report{Named: 4})
	f.EndedBefore, f.DryRun = date, true
	f.prune(Report{DryRun: true, Executions: 1, Blobs: 1, Named: 3})
	wantRuns(map[execution]bool{old: true})
	f.wantBlobs(own, shared, ofOpen, ofRecent)

	f.DryRun = false
	f.prune(Report{Executions: 1, Blobs: 1, Named: 3})
	wantRuns(map[execution]bool{old: false, resumed: true, open: true, recent: true})
	f.wantBlobs(shared, ofOpen, ofRecent)
	f.remove(recent)
}

func TestOldWritesAreForgottenWhileOnceKeysAndChangeSetsStay(t *testing.T) {
	f := newFixture(t)
	log := writelog.Log{Blobs: f.Store, Queue: "nobody"}
	for hash, age := range map[string]time.Duration{"old": writelog.Window + time.Hour, "recent": writelog.Window - time.Hour} {
		_, _, _, err := log.Add(t.Context(), hash, changeset.Earlier{Run: hash, Key: hash, At: time.Now().Add(-age)}, wire.Origin{Run: hash})
		f.must(err)
	}
	changes := f.put("a large change set")
	f.age()
	gate := f.start(f.client, "gate", wire.Record{Record: wire.RecordGate, Changes: wire.Value{Blob: changes}})
	defer f.remove(gate)
	keys := once.Keys{Temporal: f.client, Queue: "nobody"}
	_, _, err := keys.Take(t.Context(), "INV-1", once.Holder{Earlier: changeset.Earlier{Key: "first"}}, "")
	f.must(err)
	f.awaitListed("WorkflowType = '"+wire.OnceWorkflow+"'", 1)
	wantRecords := func(want int) {
		t.Helper()
		if names, err := f.Store.ListRecords(t.Context(), "writes"); err != nil || len(names) != want {
			t.Errorf("the log of writes has the records %q (%v), want %d", names, err, want)
		}
	}

	f.EndedBefore, f.DryRun = time.Now(), true
	f.prune(Report{DryRun: true, Named: 1})
	wantRecords(2)
	f.DryRun = false
	f.prune(Report{Named: 1})
	wantRecords(1)
	f.wantBlobs(changes)
	if found, err := log.Find(t.Context(), "recent", wire.Origin{Run: "another"}); err != nil || found == nil {
		t.Errorf("the recent write is forgotten (%v)", err)
	}
	if holder, err := keys.Holder(t.Context(), "INV-1"); err != nil || holder == nil || holder.Key != "first" {
		t.Errorf("the once key is held by %+v (%v)", holder, err)
	}
}

// remove takes an execution out of the way of the other tests.
func (f *fixture) remove(e execution) {
	f.must(f.delete(f.Context(), []execution{e}))
	f.awaitListed("RunId = '"+e.runID+"'", 0)
}

func TestNothingIsDeletedFromAStoreWhoseUsersAreNotAllKnown(t *testing.T) {
	f := newFixture(t)
	orphan := f.put("orphan")
	f.age()
	f.OwnsStore = false
	f.wantRefusal("no worker of namespace default")

	const stranger = "00000000-0000-4000-8000-000000000000"
	f.must(Enlist(t.Context(), f.Store, f.Namespace, "here"))
	f.must(f.Store.PutRecord(t.Context(), usersKind, stranger, []byte("another server")))
	f.wantRefusal("another server")
	f.wantBlobs(orphan)

	f.must(f.Store.DeleteRecord(t.Context(), usersKind, stranger))
	f.prune(Report{Blobs: 1})
}

func TestNothingIsDeletedWhileAHistoryCannotBeDecrypted(t *testing.T) {
	f := newFixture(t)
	var keys seal.Keys
	f.must(keys.Add(seal.Generate()))
	withKey, named, orphan := f.dial(&keys), f.put("named"), f.put("orphan")
	f.age()
	sealed := f.start(withKey, "sealed", named)
	defer f.remove(sealed)

	f.wantRefusal(keys.Sealing())
	f.wantBlobs(named, orphan)
	if uses, err := f.KeysInUse(t.Context()); err != nil || uses[keys.Sealing()] != 1 {
		t.Errorf("the keys in use are %v (%v)", uses, err)
	}
	f.Service = withKey.WorkflowService()
	f.prune(Report{Blobs: 1, Named: 1})
	f.wantBlobs(named)
}

func TestFindHashesLooksInsideCompressedValuesOrSaysThatItCannot(t *testing.T) {
	hash := "sha256:" + strings.Repeat("a", 64)
	data := []byte(hash)
	for depth := 1; depth <= maxNesting+1; depth++ {
		// As text, each level is escaped inside the next.
		var err error
		if data, err = json.Marshal(wire.Packed[[]any]{Value: []any{string(data), make([]byte, 300<<10)}}); err != nil {
			t.Fatal(err)
		}
		var found string
		err = findHashes(data, func(hash string) { found = hash }, 0)
		if tooDeep := depth > maxNesting; (err != nil) != tooDeep || !tooDeep && found != hash {
			t.Errorf("%d levels deep: found %q, with the error %v", depth, found, err)
		}
	}
}
