package connection

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
)

// clusterSettings are the variables that select a cluster. Temporal's own config file is not enough, or a demo
// would run on whatever cluster that file names.
var clusterSettings = []string{"TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE", "TEMPORAL_API_KEY", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE"}

// temporalSettings returns the TEMPORAL_* variables that apply. The variables that `planward env` prints apply
// only to a command that reaches that server by its address, as worker and starter do. Any other command ignores
// them.
func (c *Conn) temporalSettings() access.Variables {
	settings := access.ParseVariables(os.Environ())
	served := settings[access.AddressVariable]
	host, _, _ := net.SplitHostPort(served)
	asked := strings.Replace(c.Address, "localhost:", "127.0.0.1:", 1)
	switch {
	case !settings.Embedded(), asked != "" && asked == served:
		return settings
	// The user has since changed TEMPORAL_ADDRESS to another machine, which must not be ignored.
	case asked == "" && (c.OpenServer == nil || served != "" && !codec.Loopback(host)):
		return settings
	}
	return settings.WithoutCredential()
}

// chooseCluster returns nil if nothing names a cluster.
func (c *Conn) chooseCluster() (*client.Options, error) {
	settings := c.temporalSettings()
	if c.OpenServer != nil && c.Address == "" && !asksForTLS(settings) && !slices.ContainsFunc(clusterSettings, func(name string) bool { return settings[name] != "" }) {
		if c.Namespace != "" && c.Namespace != client.DefaultNamespace {
			return nil, exit.Usagef("the embedded server has only the namespace %q: give --address with --namespace", client.DefaultNamespace)
		}
		return nil, nil
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: settings})
	if err != nil {
		return nil, exit.Usagef("Temporal's client settings (TEMPORAL_* or its temporal.toml): %w", err)
	}
	options.HostPort = cmp.Or(c.Address, options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(c.Namespace, options.Namespace, client.DefaultNamespace)
	options.Logger = logging.SDK(c.console.Log)
	if strings.HasPrefix(options.HostPort, "http") && strings.Contains(options.HostPort, "://") {
		return nil, exit.Usagef("the address %q is a URL: give Temporal's host:port, such as %s", options.HostPort, client.DefaultHostPort)
	}
	return &options, nil
}

// asksForTLS reports whether there are TLS settings. They can only be meant for
// a cluster, as a command needs none for its own data folder.
func asksForTLS(settings access.Variables) bool {
	return slices.ContainsFunc(settings.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "TEMPORAL_TLS") && !slices.Contains([]string{"", "0", "false"}, strings.ToLower(value))
	})
}

// unreachable says why a cluster did not let a client in, and what to change.
func unreachable(options client.Options, err error) error {
	if errors.Is(err, runs.ErrDenied) && strings.Contains(err.Error(), "planward env") {
		// An embedded server's refusal says what to do.
		return fmt.Errorf("the server at %s %w", options.HostPort, err)
	}
	if errors.Is(err, runs.ErrDenied) {
		return fmt.Errorf("the cluster at %s %w\n%s", options.HostPort, err, credentialFix(options))
	}
	return fmt.Errorf("cannot reach Temporal at %s: %w\n%s", options.HostPort, err, connectionFix(options, err))
}

func credentialFix(options client.Options) string {
	rights := fmt.Sprintf("may write in the namespace %q", options.Namespace)
	switch {
	case options.Credentials != nil:
		return "Check that the API key (TEMPORAL_API_KEY) is right, has not expired, and " + rights
	case hasCertificate(options):
		return "Set TEMPORAL_API_KEY, or check that the client certificate " + rights
	}
	return "No API key was sent: set TEMPORAL_API_KEY to one that " + rights
}

// connectionFix goes by the error's text, which is all that gRPC keeps of it.
func connectionFix(options client.Options, err error) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
	}
	// Under TLS 1.3 a server turns a client down after the handshake, and the
	// client may notice the closed connection before it reads the reason.
	hungUp := says("server preface", "broken pipe", "connection reset", "remote error: tls")
	secure := options.ConnectionOptions.TLS != nil
	switch {
	case secure && options.ConnectionOptions.TLS.ServerName == access.ServerName && says("x509: ", "tls: "):
		return "The TEMPORAL_* variables are from planward env, and are not this server's: run it again with this server's --data-dir or, for a cluster, use a shell without them"
	case says("x509: certificate has expired"):
		return "The server's certificate is out of date: renew it, or correct this machine's clock"
	case says("x509: certificate is valid for", "x509: certificate is not valid for", "x509: cannot validate certificate for"):
		return "The server's certificate is for another name: use that name in the address, or set TEMPORAL_TLS_SERVER_NAME to it"
	case says("x509: "):
		return "The server's certificate is not trusted: set TEMPORAL_TLS_SERVER_CA_CERT_PATH to the certificate of the authority that signed it"
	case says("does not look like a TLS handshake"):
		return "The server does not use TLS, which an API key or any TEMPORAL_TLS_* setting turns on: correct the address, or set TEMPORAL_TLS=false"
	case says("non-printable ASCII"):
		return "The API key or a header holds a line break or another character that cannot be sent: check TEMPORAL_API_KEY and TEMPORAL_GRPC_META_*"
	case hungUp && hasCertificate(options):
		return "The server did not accept the client certificate: set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH to one that is in date and signed by an authority that it trusts"
	case hungUp && secure:
		return "The server seems to require a client certificate: set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH"
	case hungUp:
		return "The server hung up. If it requires TLS, set TEMPORAL_TLS=true; otherwise check that this is the port of Temporal's API"
	}
	return "Start it (planward serve, or temporal server start-dev), or correct --address or the TEMPORAL_* settings"
}

func hasCertificate(options client.Options) bool {
	tls := options.ConnectionOptions.TLS
	return tls != nil && len(tls.Certificates) > 0
}
