package serve

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

const (
	codecTokenVariable = "PLANWARD_CODEC_TOKEN"
	minCodecToken      = 16
)

type codecOptions struct {
	*command.Deps
	listen  string
	origins []string
}

func NewCodec(d *command.Deps) *cobra.Command {
	o := &codecOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "codec",
		Short: "Decrypt payloads for Temporal Web and the Temporal CLI",
		Long: `Serve Temporal's remote codec protocol with the encryption keys, so that Temporal
Web and the Temporal CLI can show, start and approve encrypted runs. serve has this
built in.

Anyone who can connect to this endpoint can decrypt your runs. To listen on an
address other than loopback, you must set a token in
` + codecTokenVariable + `.`,
		Example: d.Hints.Examples("codec", "codec --listen 127.0.0.1:8888 --origin https://temporal.example.com"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:8235", "`host:port` to listen on; port 0 picks a free one")
	cmd.Flags().StringArrayVar(&o.origins, "origin", nil, "`URL` of a Temporal Web whose pages may call it; repeat for more (default none)")
	return cmd
}

func (o *codecOptions) run(ctx context.Context) error {
	keys, err := o.Project.RequireKeys()
	if err != nil {
		return err
	}
	guard, err := o.guard()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("cannot serve the codec: %w\nGive another --listen; port 0 picks a free one", err)
	}
	server := &http.Server{Handler: guard.Wrap(codec.Endpoint(keys)), ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if err := o.Console.Result(fmt.Sprintf("Codec:         http://%s\nKeys:          %s\n", listener.Addr(), strings.Join(keys.IDs(), ", "))); err != nil {
		return err
	}
	if len(guard.Origins) == 0 {
		o.Console.Note("No page in a browser may call it. For Temporal Web, give its address with --origin.")
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return fmt.Errorf("the codec stopped: %w", err)
	}
}

func (o *codecOptions) guard() (codec.Guard, error) {
	guard := codec.Guard{Token: strings.TrimSpace(os.Getenv(codecTokenVariable))}
	host, ok := splitAddress(o.listen)
	switch {
	case !ok:
		return guard, exit.Usagef("--listen is %s: give host:port, such as 127.0.0.1:8235", view.Quote(o.listen))
	case guard.Token == "" && !codec.Loopback(host):
		return guard, exit.Usagef("anyone who can connect to %s could decrypt every run: set %s to a random token, or listen on 127.0.0.1", view.Quote(o.listen), codecTokenVariable)
	case guard.Token != "" && len(guard.Token) < minCodecToken:
		return guard, exit.Usagef("%s is too short: give at least %d random characters, as from `openssl rand -hex 16`", codecTokenVariable, minCodecToken)
	}
	for _, origin := range o.origins {
		u, err := url.Parse(origin)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Host, "*") {
			return guard, exit.Usagef("--origin is %s: give the address of one Temporal Web, such as http://localhost:8233", view.Quote(origin))
		}
		// A browser leaves out a default port and the path.
		usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		guard.Origins = append(guard.Origins, u.Scheme+"://"+strings.TrimSuffix(strings.ToLower(u.Host), usual))
	}
	return guard, nil
}
