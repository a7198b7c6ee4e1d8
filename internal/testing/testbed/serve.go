package testbed

import (
	"crypto/tls"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/planward/planward/internal/temporal/access"
)

// credentials maps the address of each server that a test has awaited to its *access.Credential.
var credentials sync.Map

// Serve starts "planward serve" in dir and returns once it is ready. Its ports
// are free ones unless args name others.
func Serve(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	return Start(t, Command(t, dir, append([]string{"serve", "--port", "0", "--ui-port", "0"}, args...)...)).AwaitServer()
}

// AwaitServer waits until a "planward serve" is ready, and reads its addresses
// and its credential. Until the test ends, a program that is started with
// --address and that address as two arguments gets the credential's variables.
func (p *Process) AwaitServer() *Process {
	p.t.Helper()
	found := p.Await(`Temporal: +(\S+)\nTemporal Web: +((\S+)/\?token=\w+)\n(?s:.*?)Data: +(.+)\n`)
	p.Address, p.WebLink, p.WebURL = found[1], found[2], found[3]
	dataDir := found[4]
	if !filepath.IsAbs(dataDir) {
		dataDir = filepath.Join(p.cmd.Dir, dataDir)
	}
	credential, err := access.Load(dataDir)
	if err != nil {
		p.t.Fatal(err)
	}
	credentials.Store(p.Address, credential)
	p.t.Cleanup(func() { credentials.CompareAndDelete(p.Address, credential) })
	return p
}

// TLS returns what a client needs for the server at an address, or nil if that is not an embedded one.
func TLS(address string) *tls.Config {
	if credential, ok := credentials.Load(address); ok {
		return credential.(*access.Credential).ClientTLS()
	}
	return nil
}

// Variables returns the TEMPORAL_* settings that lead to the server at an address.
func Variables(address string) []string {
	if credential, ok := credentials.Load(address); ok {
		return credential.(*access.Credential).Variables(address, "").Environ()
	}
	return []string{access.AddressVariable + "=" + address}
}

// variablesFor returns those of the embedded server that a command line names, if it names one.
func variablesFor(args []string) []string {
	if i := slices.Index(args, "--address") + 1; i > 0 && i < len(args) && TLS(args[i]) != nil {
		return Variables(args[i])
	}
	return nil
}
