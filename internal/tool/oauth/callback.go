package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/planward/planward/internal/tool"
)

// A callback is the page on this machine to which the browser brings the authorization code.
type callback struct {
	address  string
	listener net.Listener
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func listen(redirectURL string) (*callback, error) {
	address, err := url.Parse(cmp.Or(redirectURL, "http://127.0.0.1/callback"))
	if err != nil || address.Scheme != "http" || !isLoopback(address.Hostname()) {
		return nil, fmt.Errorf("oauth.redirect_url is %q: give an address on this machine, such as http://127.0.0.1:8976/callback", redirectURL)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf("%w: free that port, or change oauth.redirect_url", err)
	}
	address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return &callback{address.String(), listener}, nil
}

func (c *callback) close() { _ = c.listener.Close() }

// await calls start, and serves the page until a browser comes with this sign-in's state.
func (c *callback) await(ctx context.Context, state string, start func()) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that planward is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page. The terminal says whether you are signed in.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(c.listener) }() // it ends when the server is shut down
	defer func() {
		// This lets the page reach the browser.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(brief)
	}()
	start()
	select {
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the authorization server refused: %s", tool.Excerpt(answer.Get("error")+" "+answer.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: state, Iss: answer.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
