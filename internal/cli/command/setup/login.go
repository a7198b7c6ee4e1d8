package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

const loginTimeout = 10 * time.Minute

type loginOptions struct {
	*command.Deps
	noBrowser, forget bool
}

func NewLogin(d *command.Deps) *cobra.Command {
	o := &loginOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Sign in to a hosted MCP server",
		Long: `Sign in to one of the config's MCP servers with OAuth, in your browser. The tokens
are kept in the data folder, in a file that only you can read, and are refreshed
when they expire. Workers on that folder use them at once.`,
		Example: d.Hints.Examples("login desk", "login desk --no-browser", "login desk --forget"),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&o.noBrowser, "no-browser", false, "only print the address to open")
	cmd.Flags().BoolVar(&o.forget, "forget", false, "delete the stored sign-in")
	return cmd
}

func (o *loginOptions) run(ctx context.Context, name string) error {
	cfg, err := o.Project.Config()
	if err != nil {
		return err
	}
	hosted := maps.Clone(cfg.MCP)
	maps.DeleteFunc(hosted, func(_ string, s config.MCPServer) bool { return s.URL == "" })
	server, ok := hosted[name]
	if !ok {
		return exit.Usagef("the config has no MCP server %q with a url: it has %s", name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(hosted)), ", "), "none"))
	}
	signIn := oauth.For(o.Project.Folder(), name, server.URL)
	if o.forget {
		return o.signOut(ctx, name, signIn)
	}
	waiting, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("nobody signed in within 10 minutes"))
	defer cancel()
	if err := signIn.Login(waiting, server.OAuth, server.Headers, o.visit); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("sign in to %s: %s", name, secret.NewRedactor(cfg.Secrets()).Text(err.Error())))
	}
	return o.Console.Result("Signed in to " + view.Text(name) + ".\n")
}

func (o *loginOptions) signOut(ctx context.Context, name string, signIn *oauth.SignIn) error {
	switch found, err := signIn.Forget(ctx); {
	case err != nil:
		return err
	case !found:
		return o.Console.Result("There was no sign-in to " + view.Text(name) + ".\n")
	}
	return o.Console.Result("Deleted the sign-in to " + view.Text(name) + ".\n")
}

func (o *loginOptions) visit(address string) {
	o.Console.Print("To sign in, open this address in a browser on this machine:\n\n  " + view.Text(address) + "\n\n")
	// The address comes from the server, and the system would open any other scheme with some other program.
	if o.noBrowser || !o.Console.Interactive() || !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return
	}
	opener := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", address)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	go func() { _ = opener.Run() }() // with no browser, the printed address serves
}
