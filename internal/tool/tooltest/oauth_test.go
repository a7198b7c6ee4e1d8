package tooltest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/authserver"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/internal/tool/toolbox"
)

func TestOAuthThroughExpiryRefreshAndRevocation(t *testing.T) {
	server, data := authserver.Start(t), t.TempDir()
	c, err := config.Parse(fmt.Appendf(nil, "mcp: {desk: {url: %q, trust_hints: true, timeout: 2m, start_timeout: 5m}}", server.URL), data)
	if err != nil {
		t.Fatal(err)
	}
	signIn := oauth.For(data, "desk", server.URL)
	login := func(client oauth.Client) {
		t.Helper()
		if err := signIn.Login(t.Context(), client, nil, server.Visit); err != nil {
			t.Fatal(err)
		}
	}
	wantCounts := func(when string, want authserver.Counts) {
		t.Helper()
		if got := server.Do("counts"); got != want {
			t.Fatalf("%s, the server counts %+v, want %+v", when, got, want)
		}
	}
	if _, err := toolbox.OpenIn(t.Context(), c, data, nil, nil); err == nil || !strings.Contains(err.Error(), "run planward login desk") {
		t.Fatalf("with no sign-in, the error is %v", err)
	}

	server.Do("short-tokens")
	login(oauth.Client{})
	server.Do("long-tokens")
	time.Sleep(1100 * time.Millisecond) // The server has only the real clock.
	// Each box stands for a worker. A second use of one refresh token would end the sign-in.
	boxes := make([]*toolbox.Box, 4)
	var opening sync.WaitGroup
	for i := range boxes {
		opening.Go(func() {
			var err error
			if boxes[i], err = toolbox.OpenIn(t.Context(), c, data, nil, nil); err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(func() { _ = boxes[i].Close() })
		})
	}
	if opening.Wait(); t.Failed() {
		return
	}
	wantCounts("after expiry", authserver.Counts{Refreshes: 1})
	files, _ := filepath.Glob(filepath.Join(data, "sign-ins", "*.json"))
	if info, err := os.Stat(strings.Join(files, "")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the sign-in is in %v: %v, %v", files, info, err)
	}
	if token, err := oauth.For(data, "desk", server.URL+"/other").Token(t.Context(), ""); token != "" || err != nil {
		t.Errorf("another address gets the token %q (%v)", token, err)
	}

	write, keyed := pick(t, boxes[0], "desk_close"), tool.WithKey(t.Context(), "key-1")
	server.Do("drop-tokens")
	wantOutcome(t, keyed, write, "{}", tool.OK)
	wantCounts("after a rejected token", authserver.Counts{Refreshes: 2, Writes: 1})
	wantResult(t, boxes[1], "desk_echo_token", "{}", `{"text":"You sent [redacted]."}`)

	server.Do("drop-tokens")
	server.Do("down")
	wantOutcome(t, keyed, write, "{}", tool.Busy)
	server.Do("up")
	server.Do("revoke")
	if said := wantOutcome(t, keyed, write, "{}", tool.Refused); !strings.Contains(said, "run planward login desk") {
		t.Errorf("after revocation, the error is %s", said)
	}
	wantCounts("after revocation", authserver.Counts{Refreshes: 2, Writes: 1})

	login(oauth.Client{ID: "registered", Secret: "registered-secret"})
	server.Do("drop-tokens")
	wantOutcome(t, keyed, write, "{}", tool.OK)
	wantCounts("with a registered client", authserver.Counts{Refreshes: 3, Writes: 2})

	t.Run("results of the TypeScript SDK", func(t *testing.T) {
		wantResult(t, boxes[2], "desk_ticket", "{}", `{"id":7,"text":"The printer is on fire."}`)
		wantResult(t, boxes[2], "desk_search", "{}", `{"text":"Found one:\n[{\"id\":7}]","blocks":["Found one:",[{"id":7}]],"json":[{"id":7}]}`)
	})

	if found, err := signIn.Forget(t.Context()); !found || err != nil {
		t.Errorf("Forget gives %v, %v", found, err)
	}
	wantOutcome(t, keyed, write, "{}", tool.Refused)
}

func TestLoginRefusesUnsafeSettings(t *testing.T) {
	server := gateway(t, streamable(t, nil)).URL
	for want, c := range map[string]struct {
		client  oauth.Client
		headers map[string]string
	}{
		"an address on this machine":       {client: oauth.Client{RedirectURL: "app://callback"}},
		"has an Authorization header":      {headers: map[string]string{"authorization": "Bearer x"}},
		"check that the server uses OAuth": {},
	} {
		err := oauth.For(t.TempDir(), "s", server).Login(t.Context(), c.client, c.headers, func(string) { t.Fatal("a browser was opened") })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
