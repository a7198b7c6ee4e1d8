package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/web"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
)

const (
	webTokenVariable = "PLANWARD_WEB_TOKEN"
	// webTokenName is recorded with the decisions of a token that has no name in the config.
	webTokenName = "web"
)

type webOptions struct {
	host string
	// port is nil while the page is off.
	port *int
}

func (o *webOptions) addServeFlags(c *cobra.Command) {
	o.host = "127.0.0.1"
	c.Flags().Var(optional[int]{&o.port, "port", strconv.Atoi}, "web-port", "serve the review page on this `port`, such as 8234; 0 picks a free one")
}

func (a *app) webCommand() *cobra.Command {
	o := webOptions{port: new(int)}
	command := &cobra.Command{
		Use:   "web",
		Short: "Serve the review page",
		Long: `Serve the page on which people read, approve, edit and answer runs, until
interrupted. On a data folder it runs a worker too, so that what is approved goes on.

It asks for a token: one of the config's web.tokens, or ` + webTokenVariable + `. With
neither, it makes one, keeps it in the data folder, and prints it.`,
		Example: a.examples("web", "web --address localhost:7233 --host 0.0.0.0 --port 8234"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.web(c.Context(), o) },
	}
	command.Flags().IntVar(o.port, "port", 8234, "`port` of the page, also called --web-port; 0 picks a free one")
	command.Flags().StringVar(&o.host, "host", "127.0.0.1", "`address` to listen on; 0.0.0.0 is all of this machine's")
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "web-port" {
			name = "port"
		}
		return pflag.NormalizedName(name)
	})
	return command
}

func (a *app) web(ctx context.Context, o webOptions) error {
	if o.host == "" {
		return usagef("--host is empty: leave it out for this machine alone, or give 0.0.0.0 for all of its addresses")
	}
	a.schedulesUntil = ctx.Done()
	banner, err := a.startWeb(ctx, o)
	if err != nil {
		return err
	}
	if a.cluster == nil {
		acts, err := a.openActivities(ctx, nil)
		if err != nil {
			return err
		}
		return a.work(ctx, acts, banner+"Data:          "+view.Text(a.folder())+"\n")
	}
	if err := a.console.Result(banner + "Temporal:      " + view.Text(a.place()) + "\n"); err != nil {
		return err
	}
	a.console.Note("Ready. Ctrl-C stops it, and the runs are kept.")
	<-ctx.Done()
	return nil
}

// startWeb serves the review page until the command ends, and returns its lines of the banner.
func (a *app) startWeb(ctx context.Context, o webOptions) (string, error) {
	if o.port == nil {
		return "", nil
	}
	if *o.port < 0 || *o.port > 65535 {
		return "", usagef("%d is not a port: use 1 to 65535, or 0 for any free one", *o.port)
	}
	settings, generated, err := a.webSettings()
	if err != nil {
		return "", err
	}
	sessions, err := access.OpenSessions(a.folder())
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(o.host, strconv.Itoa(*o.port)))
	if err != nil {
		return "", fmt.Errorf("the review page: %w: choose another with --web-port, or 0 for any free one", err)
	}
	a.onClose(func() { _ = listener.Close() })
	if err := a.connect(ctx); err != nil {
		return "", err
	}
	if a.server != nil {
		settings.TemporalURL = cmp.Or(settings.TemporalURL, a.server.WebURL())
	}
	bound, host := listener.Addr().(*net.TCPAddr), o.host
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
		if settings.URL == "" {
			a.console.Note("The review page answers only at loopback names until web.url in the config says where people reach it.")
		}
	}
	var health telemetry.Health
	health.Ready(a.runs.Ping)
	handler, err := web.New(web.Options{Web: settings, Runs: a.runs, Load: a.load, Sessions: sessions, Healthy: health.Reach, Host: host, Log: a.log})
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, ErrorLog: zap.NewStdLog(a.log)}
	go func() { _ = server.Serve(listener) }()
	a.onClose(func() { _ = server.Close() })

	own := "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	a.page = own
	banner := "Review page:   " + view.Text(own) + "/" + generated + "\n"
	if public := strings.TrimRight(settings.URL, "/"); public != "" && public != own {
		banner += "  reached at:  " + view.Text(public) + "/" + generated + "\n"
	}
	return banner, nil
}

// webSettings returns the config's, with a token. If that token is the data folder's, it also returns the query that signs in with it.
func (a *app) webSettings() (settings config.Web, generated string, err error) {
	if settings, err = config.LoadWeb(a.configFile); err != nil {
		return settings, "", err
	}
	token := os.Getenv(webTokenVariable)
	if token == "" && len(settings.Tokens) == 0 {
		if token, err = access.PageToken(a.folder()); err != nil {
			return settings, "", err
		}
		generated = "?token=" + token
	}
	for named := range maps.Values(settings.Tokens) {
		// The config may give the variable's token a name.
		if token == "" || token == named {
			return settings, "", nil
		}
	}
	if err := config.CheckWebToken(token); err != nil {
		return settings, "", usagef("%s: %w", webTokenVariable, err)
	}
	if settings.Tokens[webTokenName] != "" {
		return settings, "", usagef("%s is recorded as %q, and so is another token of web.tokens: rename that one, or unset the variable", webTokenVariable, webTokenName)
	}
	tokens := map[string]string{webTokenName: token}
	maps.Copy(tokens, settings.Tokens)
	settings.Tokens = tokens
	return settings, generated, nil
}
