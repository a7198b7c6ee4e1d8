package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/planward/planward/internal/tool/httptool"
)

// A Client is how planward presents itself to an authorization server. With no ID, it registers itself.
type Client struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
	// Scopes replace those that the server asks for.
	Scopes []string `json:"scopes"`
	// RedirectURL is on this machine. By default it has a free port.
	RedirectURL string `json:"redirect_url"`
}

// Login signs in and stores the tokens. It calls visit with the address that a person must
// open, and waits for their browser to come back. headers go to the MCP server alone.
func (s *SignIn) Login(ctx context.Context, client Client, headers map[string]string, visit func(address string)) error {
	req, resp, err := s.challenge(ctx, headers)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	back, err := listen(client.RedirectURL)
	if err != nil {
		return err
	}
	defer back.close()

	var g grant
	config := client.handlerConfig(back.address)
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		query := address.Query()
		if slices.Contains(strings.Fields(query.Get("scope")), "offline_access") && !query.Has("prompt") {
			// Without this, an OpenID provider gives no refresh token.
			address.RawQuery += "&prompt=consent"
		}
		g.Resource = query.Get("resource")
		return back.await(ctx, query.Get("state"), func() { visit(address.String()) })
	}
	config.NewTokenSource = func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		g.Token, g.ClientID, g.ClientSecret, g.TokenURL, g.AuthStyle = token, c.ClientID, c.ClientSecret, c.Endpoint.TokenURL, c.Endpoint.AuthStyle
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err == nil {
		err = handler.Authorize(ctx, req, resp)
	}
	switch {
	case err != nil && g.Resource == "" && client.ID == "":
		return fmt.Errorf("%w: check that the server uses OAuth; if clients cannot register themselves there, register one and give it as oauth.client_id", err)
	case err != nil:
		return err
	}
	return s.locked(ctx, func() error { return s.save(&g) })
}

func (c Client) handlerConfig(redirectURL string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirectURL, RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: &http.Client{Timeout: requestTimeout},
	}
	if len(c.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return slices.Clone(c.Scopes) }
	}
	if c.ID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "planward", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID}
	if c.Secret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: c.Secret}
	}
	return config
}

// challenge calls the server with no token. Its refusal says where to sign in.
func (s *SignIn) challenge(ctx context.Context, headers map[string]string) (*http.Request, *http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, nil, httptool.CheckURL(s.address)
	}
	if req.URL.Scheme != "https" && !isLoopback(req.URL.Hostname()) {
		return nil, nil, errors.New("a token would travel unencrypted: give the server's https url")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if httptool.SetHeaders(req, headers); req.Header.Get("Authorization") != "" {
		return nil, nil, errors.New("the server has an Authorization header, which is sent in place of a sign-in: remove it from headers")
	}
	resp, err := httptool.Send(req, false)
	if err != nil {
		return nil, nil, err
	}
	_ = resp.Body.Close()
	// Some servers refuse only tool calls. With no challenge, the handler looks in the well-known places.
	return req, &http.Response{StatusCode: http.StatusUnauthorized, Header: resp.Header, Body: http.NoBody}, nil
}
