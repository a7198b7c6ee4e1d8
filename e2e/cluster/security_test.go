package cluster

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/testing/testbed/cluster"
)

const refundPlan = `goal: Refund order 1042.
steps:
  - {id: refund, tool: issue_refund, args: {order_id: "1042", amount: 10}}
`

// A desk is a folder with the shop's config, in which commands are run.
type desk struct {
	t    *testing.T
	dir  string
	shop *shop.Shop
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir(), shop.New()}
	tools := httptest.NewServer(d.shop)
	t.Cleanup(tools.Close)
	d.write("planward.yaml", string(shop.Config(tools.URL, false)))
	d.write("plan.yaml", refundPlan)
	return d
}

func (d desk) write(name, text string) string {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return path
}

func (d desk) start(pkg string, env []string, args ...string) *testbed.Process {
	return testbed.Start(d.t, d.command(pkg, env, args...))
}

func (d desk) command(pkg string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(testbed.Build(d.t, pkg), args...)
	// With a home of its own, it finds none of the user's temporal.toml.
	cmd.Dir, cmd.Env = d.dir, testbed.Env(append([]string{"HOME=" + d.dir, "XDG_CONFIG_HOME=" + d.dir}, env...)...)
	return cmd
}

// refund takes a run through a worker and each kind of call that clients make,
// and returns all that was printed.
func (d desk) refund(workerEnv, clientEnv []string) (output string) {
	d.t.Helper()
	worker := d.start("./worker", workerEnv, "--log-level", "debug")
	worker.Await("Ready")
	for _, step := range []struct {
		command string
		exit    int
	}{{"apply plan.yaml --id refund", 5}, {"approve refund", 0}, {"show refund", 0}, {"audit refund", 0}, {"list", 0}} {
		p := d.start("./starter", clientEnv, append(strings.Fields(step.command), "--log-level", "debug")...)
		if exit := p.Wait(); exit != step.exit {
			d.t.Fatalf("%s exited %d:\n%s%s\nworker:\n%s", step.command, exit, p.Stdout(), p.Stderr(), worker.Stderr())
		}
		output += p.Stdout() + p.Stderr()
	}
	if effects := d.shop.Effects(); len(effects) != 1 || effects[0].Tool != "issue_refund" {
		d.t.Errorf("the shop's effects: %v", effects)
	}
	worker.Signal(syscall.SIGTERM)
	if exit := worker.Wait(); exit != 0 {
		d.t.Errorf("the worker exited %d:\n%s", exit, worker.Stderr())
	}
	return output + worker.Stdout() + worker.Stderr()
}

// refused checks that a worker and a client both give up, with all of these words.
func (d desk) refused(when string, env []string, words ...string) (output string) {
	d.t.Helper()
	for _, p := range []*testbed.Process{d.start("./worker", env), d.start("./starter", env, "list")} {
		exit := p.Wait()
		missing := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(p.Stderr(), word) })
		if exit != 1 && exit != 2 || len(missing) > 0 || strings.Contains(p.Stderr(), "deadline exceeded") {
			d.t.Errorf("%s: exit %d, and %q is missing from:\n%s", when, exit, missing, p.Stderr())
		}
		output += p.Stdout() + p.Stderr()
	}
	return output
}

func with(env []string, more ...string) []string { return slices.Concat(env, more) }

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	c, d := cluster.Need(t, cluster.Options{ClientCertificates: true}), newDesk(t)
	ours := c.Certificates
	theirs, err := cluster.NewCertificates(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	plain := []string{"TEMPORAL_ADDRESS=" + c.Address}
	trusting := with(plain, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+ours.CA)
	good := with(trusting, "TEMPORAL_TLS_CLIENT_CERT_PATH="+ours.ClientCert, "TEMPORAL_TLS_CLIENT_KEY_PATH="+ours.ClientKey)
	profile := d.write("temporal.toml", fmt.Sprintf(
		"[profile.prod]\naddress = %q\n[profile.prod.tls]\nserver_name = %q\nserver_ca_cert_path = %q\nclient_cert_path = %q\nclient_key_path = %q\n",
		c.Address, cluster.ServerName, ours.CA, ours.ClientCert, ours.ClientKey))

	d.refund(good, []string{"TEMPORAL_CONFIG_FILE=" + profile, "TEMPORAL_PROFILE=prod"})

	inline := with(plain, "TEMPORAL_TLS_SERVER_CA_CERT_DATA="+readFile(t, ours.CA),
		"TEMPORAL_TLS_CLIENT_CERT_DATA="+readFile(t, ours.ClientCert), "TEMPORAL_TLS_CLIENT_KEY_DATA="+readFile(t, ours.ClientKey))
	if p := d.start("./starter", inline, "audit", "refund"); p.Wait() != 0 {
		t.Errorf("with the certificates in the environment: %s", p.Stderr())
	}

	d.refused("no TLS", plain, "TEMPORAL_TLS=true")
	d.refused("wrong authority", with(good, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+theirs.CA), "not trusted", "TEMPORAL_TLS_SERVER_CA_CERT_PATH")
	d.refused("wrong name", with(good, "TEMPORAL_TLS_SERVER_NAME=other.test"), cluster.ServerName, "TEMPORAL_TLS_SERVER_NAME")
	d.refused("no client certificate", trusting, "require a client certificate", "TEMPORAL_TLS_CLIENT_CERT_PATH")
	d.refused("a stranger's certificate", with(trusting, "TEMPORAL_TLS_CLIENT_CERT_PATH="+theirs.ClientCert, "TEMPORAL_TLS_CLIENT_KEY_PATH="+theirs.ClientKey),
		"did not accept the client certificate")
	d.refused("another certificate's key", with(good, "TEMPORAL_TLS_CLIENT_KEY_PATH="+theirs.ClientKey), "private key does not match")
	d.refused("no such file", with(good, "TEMPORAL_TLS_SERVER_CA_CERT_PATH=absent.pem"), "absent.pem")
	d.refused("no such profile", []string{"TEMPORAL_CONFIG_FILE=" + profile, "TEMPORAL_PROFILE=staging"}, "staging")

	// Were it ignored, the runs would go to the embedded server.
	p := d.start(".", []string{"TEMPORAL_TLS_SERVER_CA_CERT_PATH=absent.pem"}, "list")
	if p.Wait() != 2 || !strings.Contains(p.Stderr(), "absent.pem") {
		t.Errorf("a TLS setting alone did not choose a cluster: %s%s", p.Stdout(), p.Stderr())
	}
}

func TestAPIKeys(t *testing.T) {
	t.Parallel()
	key := rand.Text()
	c, d := cluster.Need(t, cluster.Options{APIKey: key}), newDesk(t)
	trusting := []string{"TEMPORAL_ADDRESS=" + c.Address, "TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + c.Certificates.CA}
	good := with(trusting, "TEMPORAL_API_KEY="+key)
	profile := d.write("temporal.toml", fmt.Sprintf(
		"[profile.default]\naddress = %q\napi_key = %q\n[profile.default.tls]\nserver_ca_cert_path = %q\n", c.Address, key, c.Certificates.CA))

	output := d.refund([]string{"TEMPORAL_CONFIG_FILE=" + profile}, good) +
		d.refused("wrong key", with(trusting, "TEMPORAL_API_KEY=x"+key), "refused access", "TEMPORAL_API_KEY", "expired") +
		d.refused("no key", trusting, "refused access", "No API key was sent") +
		d.refused("another namespace", with(good, "TEMPORAL_NAMESPACE=finance"), "refused access", `"finance"`) +
		d.refused("a key with its line break", with(trusting, "TEMPORAL_API_KEY="+key+"\n"), "line break", "TEMPORAL_API_KEY")
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	output += d.refused("a server without TLS", with(good, "TEMPORAL_ADDRESS="+plain.Listener.Addr().String()), "TEMPORAL_TLS=false")

	// As for Temporal Cloud: the key alone turns TLS on, and the system's authorities are trusted.
	if runtime.GOOS == "linux" {
		p := d.start("./starter", []string{"TEMPORAL_ADDRESS=" + c.Address, "TEMPORAL_API_KEY=" + key, "SSL_CERT_FILE=" + c.Certificates.CA}, "audit", "refund")
		if p.Wait() != 0 {
			t.Errorf("with only a key: %s", p.Stderr())
		}
	}
	if strings.Contains(output, key) {
		t.Errorf("the key was printed:\n%s", output)
	}
}
