package embedded

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/observe/logging"
)

func twoPorts(t *testing.T) (int, int) {
	t.Helper()
	ports, err := freePorts()
	check(t, err)
	return ports[services[0]], ports[services[1]]
}

func TestABusyPortIsRefusedBeforeAnythingStarts(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	busy := portOf(l)
	free, _ := twoPorts(t)
	for want, o := range map[string]Options{
		fmt.Sprintf("port %d is in use: stop the program that has it, or choose another with --port", busy): {Port: busy},
		"another with --ui-port":        {Port: free, UIPort: busy},
		"--port and --ui-port are both": {Port: free, UIPort: free},
		"--port 70000 is not a port":    {Port: 70000},
		"--ui-port -1 is not a port":    {UIPort: -1},
	} {
		o.DataDir = filepath.Join(t.TempDir(), "data")
		_, err := Open(testContext(t), o)
		wantError(t, err, want)
		if _, err := os.Stat(o.DataDir); err == nil {
			t.Errorf("%s: the data folder was created", want)
		}
	}
}

func TestThePortServesTheStockCLIWhoeverHosts(t *testing.T) {
	cli := need(t, "temporal")
	dir := t.TempDir()
	host := spawn(t, "host", dir).await(t, "open")
	port, _ := twoPorts(t)
	s := open(t, Options{DataDir: dir, Port: port})
	if want := fmt.Sprint("127.0.0.1:", port); s.Address() != want {
		t.Fatalf("Address = %s, want %s", s.Address(), want)
	}
	s.complete(t, "seen")
	describe := func() {
		t.Helper()
		cmd := exec.CommandContext(testContext(t), cli, "workflow", "describe", "-w", "seen")
		cmd.Env = append(s.link.credential.Variables(s.Address(), "").Environ(), "HOME="+t.TempDir())
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "COMPLETED") {
			t.Fatalf("temporal workflow describe: %v\n%s", err, out)
		}
	}
	describe()
	host.kill()
	describe()
}

func TestWeb(t *testing.T) {
	dir := t.TempDir()
	host := open(t, Options{DataDir: dir})
	_, port := twoPorts(t)
	s := open(t, Options{DataDir: dir, UIPort: port})
	base := fmt.Sprint("http://127.0.0.1:", port)
	if s.WebURL() != base || host.WebURL() != base {
		t.Fatalf("WebURL = %q here and %q in the host, want %s", s.WebURL(), host.WebURL(), base)
	}
	s.begin(t, "shown")
	const run = "/api/v1/namespaces/default/workflows/shown"
	const signal = run + "/signal/approve"
	for _, c := range []struct {
		name, method, path, host string
		header                   map[string]string
		status                   int
		body                     string
	}{
		{name: "page", path: "/namespaces/default/workflows", status: 200, body: "<html"},
		{name: "no news", path: "/api/v1/settings", status: 200, body: `"DisableNewsFetch":true`},
		{name: "run", path: run, status: 200, body: "oneStep"},
		{name: "tunnel", path: run, host: "localhost:1", status: 200},
		{name: "other name", path: run, host: "example.com", status: 403},
		{name: "name that only begins well", path: run, host: "localhost.example.com", status: 403},
		{name: "own page", method: "POST", path: signal, header: map[string]string{"Sec-Fetch-Site": "same-origin"}, status: 200},
		{name: "other site", method: "POST", path: signal, header: map[string]string{"Sec-Fetch-Site": "cross-site"}, status: 403},
		{name: "other port", method: "POST", path: signal, header: map[string]string{"Sec-Fetch-Site": "same-site"}, status: 403},
		{name: "older browser", method: "POST", path: signal, header: map[string]string{"Origin": "http://example.com", "Authorization": "x"}, status: 403},
	} {
		request, err := http.NewRequestWithContext(testContext(t), c.method, base+c.path, strings.NewReader("{}"))
		check(t, err)
		request.Host = c.host
		request.AddCookie(cookieFor(request, s))
		for name, value := range c.header {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != c.status || !strings.Contains(string(body), c.body) || response.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s: %d %v %.300s", c.name, response.StatusCode, response.Header, body)
		}
	}
	signals := 0
	for events := s.client.GetWorkflowHistory(testContext(t), "shown", "", false, 0); events.HasNext(); {
		event, err := events.Next()
		check(t, err)
		if event.GetWorkflowExecutionSignaledEventAttributes() != nil {
			signals++
		}
	}
	if signals != 1 {
		t.Errorf("%d signals reached the run, want only the one from Web's own page", signals)
	}
	check(t, s.Close())
	if got := host.WebURL(); got != "" {
		t.Errorf("WebURL = %q after Web has closed", got)
	}
}

// listening returns the addresses at which a process listens, as Linux writes them: 0100007F:1C41.
func listening(t *testing.T, pid int) (addresses []string) {
	if _, err := os.Stat("/proc/self/net/tcp"); err != nil {
		t.Skip("reads Linux's tables of sockets")
	}
	proc := fmt.Sprint("/proc/", pid)
	files, err := filepath.Glob(proc + "/fd/*")
	check(t, err)
	own := map[string]bool{}
	for _, file := range files {
		name, _ := os.Readlink(file)
		own[name] = true
	}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(proc + "/net/" + table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); f[3] == "0A" && own["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func TestTheServerLogsOnlyWhenAsked(t *testing.T) {
	for level, logs := range map[string]bool{"": false, "info": true} {
		var out lockedText
		logger, err := logging.New(&out, level)
		check(t, err)
		s := open(t, Options{DataDir: t.TempDir(), Logger: logger})
		s.complete(t, "logged")
		check(t, s.Close())
		out.Lock()
		if text := out.text.String(); logs && !strings.Contains(text, "frontend starting") || !logs && text != "" {
			t.Errorf("at level %q the log is: %.2000s", level, text)
		}
		out.Unlock()
	}
}
