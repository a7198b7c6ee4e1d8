package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/testing/testbed"
)

// A bank has a write tool for each account, at /ACCOUNT, and counts what each account was sent.
type bank struct {
	t        *testing.T
	dir, url string

	mu   sync.Mutex
	paid map[string]int
}

// openBank writes a config whose tool "pay" goes to $ACCOUNT, and a plan of n payments, pay.yaml.
func openBank(t *testing.T, n int) *bank {
	t.Helper()
	b := &bank{t: t, dir: t.TempDir(), paid: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.paid[r.URL.Path[1:]]++
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	b.configure(`tools: {pay: {http: {url: "BANK/${ACCOUNT:-test}"}}}`)
	steps := "steps:\n"
	for i := range n {
		steps += fmt.Sprintf("- {id: pay%d, tool: pay, args: {n: %[1]d}}\n", i)
	}
	write(t, b.dir, "pay.yaml", steps)
	return b
}

func (b *bank) configure(text string) {
	write(b.t, b.dir, "planward.yaml", strings.ReplaceAll(text, "BANK", b.url))
}

func (b *bank) as(account string, args ...string) *testbed.Process {
	cmd := testbed.Command(b.t, b.dir, args...)
	cmd.Env = append(cmd.Env, "ACCOUNT="+account)
	return testbed.Start(b.t, cmd)
}

func (b *bank) count(account string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.paid[account]
}

func (b *bank) want(paid map[string]int) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if diff := cmp.Diff(paid, b.paid); diff != "" {
		b.t.Errorf("payments by account (-want +got):\n%s", diff)
	}
}
