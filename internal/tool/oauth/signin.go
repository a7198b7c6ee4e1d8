// Package oauth signs in to hosted MCP servers, and keeps and refreshes their tokens.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
)

const (
	requestTimeout = 30 * time.Second
	// maxSecrets bounds the tokens that are remembered for masking. Older ones have long expired.
	maxSecrets = 32
)

// A SignIn is the stored sign-in to one server. It reads its file at each use, so it sees
// a login or a refresh by another process. It is safe for concurrent use.
type SignIn struct {
	server, address, file string

	mu      sync.Mutex
	secrets []string
}

// For returns the sign-in of a server in a data folder, without touching the disk. The
// address is part of the file's name, so a token never follows a config to another one.
func For(dataDir, server, address string) *SignIn {
	name := fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(server+"\n"+address)))
	return &SignIn{server: server, address: address, file: filepath.Join(dataDir, "sign-ins", name)}
}

// A grant is what the file holds: the tokens, and all that a refresh needs.
type grant struct {
	Token        *oauth2.Token    `json:"token"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Resource     string           `json:"resource"`
}

func (g *grant) usable(rejected string) bool {
	expired := !g.Token.Expiry.IsZero() && time.Now().After(g.Token.Expiry)
	return !expired && g.Token.AccessToken != rejected
}

// Token returns an access token, or "" if nobody has signed in. It refreshes a token
// that has expired, or is the one that the server has just rejected.
func (s *SignIn) Token(ctx context.Context, rejected string) (string, error) {
	g, err := s.load()
	if g != nil && !g.usable(rejected) {
		// Many servers allow one use of a refresh token, and end the sign-in at a second.
		err = s.locked(ctx, func() (err error) {
			if g, err = s.load(); g == nil || g.usable(rejected) {
				return err
			}
			return s.refresh(ctx, g)
		})
	}
	switch {
	case errors.Is(err, tool.ErrSignIn):
		return "", err
	case err != nil:
		return "", tool.Errorf(tool.Busy, "cannot renew the sign-in to %s: %w", s.server, err)
	case g == nil:
		return "", nil
	}
	return g.Token.AccessToken, nil
}

// Needed is the error of a call that cannot be made until a person signs in.
func (s *SignIn) Needed(why string) error {
	return tool.Errorf(tool.Refused, "the MCP server %s %w, as %s: run planward login %[1]s", s.server, tool.ErrSignIn, why)
}

func (s *SignIn) refresh(ctx context.Context, g *grant) error {
	if g.Token.RefreshToken == "" {
		return s.Needed("its token has expired")
	}
	// oauth2.Config's own refresh cannot send the resource, which MCP requires.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Token.RefreshToken}, "resource": {g.Resource}},
	}
	// The old refresh token may be spent once this is sent, so the reply is awaited even if the call is given up.
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: noRedirects}
	token, err := request.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client))
	// The body of a refusal may quote the request, so it stays out of the error.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := refusal.Response.StatusCode
		if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
			return fmt.Errorf("the authorization server answered HTTP %d", code)
		}
		return s.Needed("its sign-in has expired or was revoked")
	} else if err != nil {
		return err
	}
	g.Token = token
	return s.save(g)
}

func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Forget deletes the stored sign-in, and reports whether there was one.
func (s *SignIn) Forget(ctx context.Context) (bool, error) {
	err := s.locked(ctx, func() error { return os.Remove(s.file) })
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Redactor returns base, with the tokens that this sign-in has used as further secrets. s may be nil.
func (s *SignIn) Redactor(base *secret.Redactor) *secret.Redactor {
	if s == nil {
		return base
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return base.With(s.secrets)
}

func (s *SignIn) remember(g *grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := []string{g.Token.AccessToken, g.Token.RefreshToken, g.ClientSecret}
	s.secrets = append(slices.DeleteFunc(s.secrets, func(old string) bool { return slices.Contains(current, old) }), current...)
	s.secrets = s.secrets[max(0, len(s.secrets)-maxSecrets):]
}

// load returns nil if there is no sign-in.
func (s *SignIn) load() (*grant, error) {
	data, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	g := &grant{}
	if json.Unmarshal(data, g) != nil || g.Token == nil {
		return nil, s.Needed("its stored sign-in is damaged")
	}
	s.remember(g)
	return g, nil
}

// save replaces the file in one step. Only its owner can read a file from CreateTemp.
func (s *SignIn) save(g *grant) error {
	s.remember(g)
	file, err := os.CreateTemp(filepath.Dir(s.file), "new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(g), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.file)
}

// locked calls change while no other goroutine or process changes the file.
func (s *SignIn) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(s.file), 0o700); err != nil {
		return err
	}
	// The data folder is often inside a repository.
	if err := os.WriteFile(filepath.Join(filepath.Dir(s.file), ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	lock := flock.New(s.file + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}
