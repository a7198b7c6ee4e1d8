package serve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/web"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
)

const (
	webTokenVariable   = "PLANWARD_WEB_TOKEN"
	proxyTokenVariable = "PLANWARD_PROXY_TOKEN"
	// webTokenName is recorded with the decisions of a token that has no name in the config.
	webTokenName = "web"
)

type webOptions struct {
	*workerOptions
	host string
	// port is nil while the page is off.
	port *int
}

func NewWeb(d *command.Deps) *cobra.Command {
	o := &webOptions{workerOptions: &workerOptions{Deps: d}, port: new(int)}
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve the review page",
		Long: `Serve the page on which people read, approve, edit and answer runs, until
interrupted. With the embedded server it also runs a worker, so approved runs continue.

It asks for a token: one of the config's web.tokens or web.keys, or ` + webTokenVariable + `.
With none of those, it makes one, keeps it in the data folder, and prints it.`,
		Example: d.Hints.Examples("web", "web --address localhost:7233 --host 0.0.0.0 --port 8234"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().IntVar(o.port, "port", 8234, "`port` of the page, also called --web-port; 0 picks a free one")
	cmd.Flags().StringVar(&o.host, "host", "127.0.0.1", "`address` to listen on; 0.0.0.0 is all of this machine's")
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "web-port" {
			name = "port"
		}
		return pflag.NormalizedName(name)
	})
	return cmd
}

func (o *webOptions) run(ctx context.Context) error {
	if o.host == "" {
		return exit.Usagef("--host is empty: leave it out for this machine alone, or give 0.0.0.0 for all of its addresses")
	}
	o.Conn.SchedulesUntil = ctx.Done()
	banner, err := o.start(ctx)
	if err != nil {
		return err
	}
	if o.Conn.Embedded() {
		acts, err := o.Worker.OpenActivities(ctx, nil)
		if err != nil {
			return err
		}
		return o.work(ctx, acts, banner+"Data:          "+view.Text(o.Project.Folder())+"\n")
	}
	if err := o.Console.Result(banner + "Temporal:      " + view.Text(o.Conn.Place()) + "\n"); err != nil {
		return err
	}
	o.Console.Note(readyNote)
	<-ctx.Done()
	return nil
}

// start serves the review page until the command ends, and returns its lines of the banner.
func (o *webOptions) start(ctx context.Context) (string, error) {
	if o.port == nil {
		return "", nil
	}
	if err := checkPort(*o.port); err != nil {
		return "", err
	}
	settings, generated, err := o.settings()
	if err != nil {
		return "", err
	}
	sessions, err := access.OpenSessions(o.Project.Folder())
	if err != nil {
		return "", err
	}
	secret, err := access.PageSecret(o.Project.Folder())
	if err != nil {
		return "", err
	}
	proxySigner, err := o.proxySigner(settings.Proxy, secret)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(o.host, strconv.Itoa(*o.port)))
	if err != nil {
		return "", fmt.Errorf("the review page: %w: choose another with --web-port, or 0 for any free one", err)
	}
	o.Cleanup.Add(func() { _ = listener.Close() })
	if err := o.Conn.Connect(ctx); err != nil {
		return "", err
	}
	if o.Conn.Server != nil {
		settings.TemporalURL = cmp.Or(settings.TemporalURL, o.Conn.Server.WebURL())
	}
	bound, host := listener.Addr().(*net.TCPAddr), o.host
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
		if settings.URL == "" {
			o.Console.Note("The review page answers only at loopback names until web.url in the config says where people reach it.")
		}
	}
	var health telemetry.Health
	health.Ready(o.Conn.Runs.Ping)
	handler, err := web.New(web.Options{
		Web: settings, People: o.people(settings), Runs: o.Conn.Runs, Load: o.Project.LoadValue, Sessions: sessions, Secret: secret, ProxySigner: proxySigner,
		Queue: o.Conn.Queue.Name, NewID: o.Project.NewRunID, Healthy: health.Reach, Host: host, Log: o.Console.Log,
	})
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, ErrorLog: zap.NewStdLog(o.Console.Log)}
	go func() { _ = server.Serve(listener) }()
	o.Cleanup.Add(func() { _ = server.Close() })

	own := "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	o.Worker.PageURL = own
	forget, err := access.NotePage(o.Project.Folder(), own)
	if err != nil {
		return "", err
	}
	o.Cleanup.Add(forget)
	banner := "Review page:   " + view.Text(own) + "/" + generated + "\n"
	if public := strings.TrimRight(settings.URL, "/"); public != "" && public != own {
		banner += "  reached at:  " + view.Text(public) + "/" + generated + "\n"
	}
	return banner, nil
}

// proxySigner returns the key with which the page vouches for its proxy's names, or nil if it has no proxy.
func (o *webOptions) proxySigner(proxy *config.WebProxy, secret string) (*proof.Signer, error) {
	switch {
	case proxy == nil:
		return nil, nil
	case proxy.Key == "":
		return proof.NewSigner(secret), nil
	}
	signer := proof.NewSigner(strings.TrimSpace(os.Getenv(proxyTokenVariable)))
	if signer.Key() != proxy.Key {
		return nil, exit.Usagef("the review page needs the token that belongs to web.proxy.key, to sign the decisions of users who come through the proxy: set %s to that token", proxyTokenVariable)
	}
	return signer, nil
}

// settings returns the config's, with a token. If that token is the data folder's, it also returns the query that signs in with it.
func (o *webOptions) settings() (settings config.Web, generated string, err error) {
	if settings, err = config.LoadWeb(o.Project.ConfigFile); err != nil {
		return settings, "", err
	}
	token := os.Getenv(webTokenVariable)
	if token == "" && len(settings.Names()) == 0 {
		if token, err = access.PageToken(o.Project.Folder()); err != nil {
			return settings, "", err
		}
		generated = "?token=" + token
	}
	// The config may give the variable's token a name.
	if token == "" || settings.Holder(proof.NewSigner(token).Key()) != "" {
		return settings, "", nil
	}
	if err := config.CheckWebToken(token); err != nil {
		return settings, "", exit.Usagef("%s: %w", webTokenVariable, err)
	}
	if slices.Contains(settings.Names(), webTokenName) {
		return settings, "", exit.Usagef("%s is recorded as %q, and so is another token of web.tokens: rename that one, or unset the variable", webTokenVariable, webTokenName)
	}
	tokens := map[string]string{webTokenName: token}
	maps.Copy(tokens, settings.Tokens)
	settings.Tokens = tokens
	return settings, generated, nil
}
