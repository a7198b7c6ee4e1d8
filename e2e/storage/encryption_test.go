package storage

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/testing/testbed"
)

func TestOnlyEncryptionHidesTheCanaries(t *testing.T) {
	t.Parallel()
	key, _ := newKey(t)
	for name, settings := range map[string]string{"off": "", "on": encryption(key)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, settings)
			// Killed, it leaves SQLite's log as it was.
			server := testbed.Serve(t, w.dir)
			id := w.status(5, "run", goalCanary+" is to be paid").ID
			w.run(5, "reject", id, "--feedback", feedbackCanary)
			w.run(4, "approve", id, "--version", "2")
			w.wantPayments(argumentCanary, 1)
			w.write("nightly.json", `{"goal": "`+scheduleCanary+`", "steps": [{"id": "look", "tool": "paid"}]}`)
			w.run(0, "schedule", "nightly.json", "--cron", "0 0 29 2 *", "--yes")

			wantText(t, w.run(0, "show", id, "--json"), goalCanary, titleCanary, resultCanary, errorCanary)
			wantText(t, w.run(0, "show", id, "--result", "large"), blobCanary)
			wantText(t, w.run(0, "audit", id), argumentCanary, "passed")
			wantText(t, w.run(0, "list"), goalCanary)
			wantText(t, w.run(0, "schedule", "list"), scheduleCanary)
			server.Kill()

			if log, err := os.Stat(filepath.Join(w.dir, ".planward", "temporal.db-wal")); err != nil || log.Size() == 0 {
				t.Errorf("there is no log to search: %v", err)
			}
			for _, canary := range []string{goalCanary, argumentCanary, resultCanary, blobCanary, errorCanary, titleCanary, feedbackCanary, scheduleCanary} {
				if found := w.grep(canary); (len(found) == 0) != (name == "on") {
					t.Errorf("with encryption %s, %s is in %q", name, canary, found)
				}
			}
			if found := w.grep(key); len(found) > 0 {
				t.Errorf("the key is in %q", found)
			}
		})
	}
}

func TestRotation(t *testing.T) {
	t.Parallel()
	old, oldID := newKey(t)
	next, nextID := newKey(t)
	w := newWorld(t)
	wantKeys := func(want ...string) {
		t.Helper()
		var got []string
		for _, use := range decoded[[]struct {
			ID, State        string
			Histories, Files int
		}](w, 0, "keys") {
			got = append(got, fmt.Sprint(use.ID, " ", use.State, " ", use.Histories, " ", use.Files > 0))
		}
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("keys = %q, want %q", got, want)
		}
	}
	w.run(0, "apply", w.plan("plain", "pay"), "--id", "plain", "--yes")
	w.configure(encryption(old), gateFirst)
	w.run(5, "apply", w.plan("waiting", "pay"), "--id", "waiting")

	// With no key, or another, nothing is shown and no worker starts.
	for _, settings := range []string{"", encryption(next)} {
		w.configure(settings)
		wantText(t, w.run(1, "show", "waiting"), oldID, "encryption.keys", seal.Variable)
		wantText(t, w.run(2, "worker"), oldID, "encryption.keys")
	}

	w.configure(encryption(next, old))
	w.run(0, "approve", "waiting")
	w.wantPayments("waiting", 1)
	wantKeys(nextID+" sealing 1 true", oldID+" needed 1 false", " plain 1 true")
	if len(w.grep(blobCanary)) == 0 {
		t.Error("the first run left no plain blob to reseal")
	}
	w.run(0, "keys", "reseal")
	if found := w.grep(blobCanary); len(found) > 0 {
		t.Errorf("after resealing, a result is still in %q", found)
	}

	// A client with no config takes the key from the environment.
	must(t, os.Remove(filepath.Join(w.dir, "planward.yaml")))
	audit := testbed.Command(t, w.dir, "show", "plain", "--result", "large")
	audit.Env = testbed.Env(seal.Variable + "=" + next)
	if output, err := audit.CombinedOutput(); err != nil || !strings.Contains(string(output), blobCanary) {
		t.Errorf("the run from before encryption: %v\n%.500s", err, output)
	}
	w.configure(encryption(next))
	wantKeys(nextID+" sealing 1 true", oldID+" missing 1 false", " plain 1 false")
}

func TestAWorkerThatLacksTheKeyLeavesTheRunWhole(t *testing.T) {
	t.Parallel()
	key, keyID := newKey(t)
	w := newWorld(t)
	behind := testbed.Serve(t, w.dir)
	behind.Await("Ready")
	w.configure(encryption(key))
	w.run(0, "apply", w.plan("late", "pay"), "--id", "late", "--yes", "--detach", "--address", behind.Address)
	behind.Await(`leaves it for a worker that has the key.*` + keyID)
	w.wantPayments("late", 0)
	behind.Stop()

	w.run(0, "resume", "late")
	w.wantPayments("late", 1)
}

func TestAClientThatLacksTheKeySaysSo(t *testing.T) {
	t.Parallel()
	key, keyID := newKey(t)
	w := newWorld(t, encryption(key))
	server := testbed.Serve(t, w.dir)
	server.Await("Ready")
	w.configure()
	output := w.run(1, "run", "Pay.", "--address", server.Address)
	if wantText(t, output, keyID, seal.Variable); strings.Contains(output, "answer") {
		t.Errorf("it waited for a worker, which was there:\n%s", output)
	}
	// A list goes on past the run, once the worker's memo has reached the index.
	for deadline := time.Now().Add(testbed.Patience); !strings.Contains(w.run(0, "list", "--address", server.Address), "encrypted with key "+keyID); {
		if time.Now().After(deadline) {
			t.Fatal("the list never showed the run as encrypted")
		}
	}
}

func TestARunFromTheReviewPageKeepsItsGoalOutOfItsID(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef0123456789abcdef"
	key, _ := newKey(t)
	w := newWorld(t, encryption(key), "web: {tokens: {support: "+token+"}}\n")
	page := testbed.Serve(t, w.dir, "--web-port", "0").Await(`Review page: +(\S+)/\n`)[1]
	jar, err := cookiejar.New(nil)
	must(t, err)
	browser := &http.Client{Jar: jar}
	visit := func(method, path, form string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, page+path, strings.NewReader(form))
		must(t, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		reply, err := browser.Do(request)
		must(t, err)
		must(t, reply.Body.Close())
		return reply.Request.URL.Path
	}
	visit(http.MethodGet, "/?token="+token, "")
	if path := visit(http.MethodPost, "/new", "goal=Dismiss+the+treasurer"); !strings.HasPrefix(path, "/runs/run-") {
		t.Errorf("the new run is at %s", path)
	}
}
