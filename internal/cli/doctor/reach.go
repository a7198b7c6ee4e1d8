package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const connectTimeout = 10 * time.Second

var errTLS = errors.New("no secure connection")

// origin returns a URL's scheme and host, and so none of its credentials.
func origin(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	host := rest[:strings.IndexAny(rest+"/", "/?#")]
	return strings.ToLower(scheme) + "://" + host[strings.LastIndex(host, "@")+1:]
}

// reach connects to a server and hangs up. It sends no request, since any might be a write.
func reach(ctx context.Context, origin string) (how string, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	to, err := url.Parse(origin)
	if err != nil {
		return "", err
	}
	how = "accepts connections"
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: to}); err != nil {
		return "", errors.New("the environment's HTTP_PROXY or HTTPS_PROXY is not a URL")
	} else if proxy != nil {
		to, how = proxy, "was not tried, but its proxy "+proxy.Host+" accepts connections"
	}
	port := cmp.Or(to.Port(), map[string]string{"http": "80", "https": "443"}[to.Scheme], "1080")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(to.Hostname(), port))
	if err != nil {
		return "", fmt.Errorf("no connection (%w)", err)
	}
	defer conn.Close()
	if to.Scheme == "https" {
		if err := tls.Client(conn, &tls.Config{ServerName: to.Hostname()}).HandshakeContext(ctx); err != nil {
			return "", fmt.Errorf("%w (%w)", errTLS, err)
		}
	}
	return how, nil
}

// remedy is the fix for an error of reach, for the URL at a place in the config.
func remedy(err error, place string) string {
	if errors.Is(err, errTLS) {
		return "check the server's certificate (SSL_CERT_FILE names a private authority's), and the scheme of " + place
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "correct the host of " + place
	}
	return "start the server, or correct " + place
}
