package mcptool

import (
	"errors"
	"net/http"
	"strings"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
)

// exchange sends a request with the server's stored sign-in, if it has one. A server that
// rejects the token has done nothing, so the request goes once more, with a refreshed token.
func (s *sender) exchange(req *http.Request, write bool) (resp *http.Response, err error) {
	signIn := s.options.SignIn
	if signIn == nil || req.URL.Host != s.address.Host || req.URL.Scheme != s.address.Scheme || req.Header.Get("Authorization") != "" {
		return httptool.Send(req, write)
	}
	defer func() {
		if known, ok := errors.AsType[*tool.Error](err); ok && errors.Is(err, tool.ErrSignIn) {
			s.signedOut.Store(known)
		} else {
			s.signedOut.Store(nil)
		}
	}()
	for rejected := ""; ; {
		token, err := signIn.Token(req.Context(), rejected)
		if err != nil {
			return nil, err
		}
		if token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
		resp, err := httptool.Send(req, write)
		if err != nil {
			return nil, err
		}
		challenge := strings.ToLower(strings.Join(resp.Header.Values("WWW-Authenticate"), ","))
		unauthorized := resp.StatusCode == http.StatusUnauthorized
		switch {
		case token == "" && unauthorized && strings.Contains(challenge, "bearer"):
			err = signIn.Needed("it has no sign-in, and no credentials under headers")
		case token != "" && resp.StatusCode == http.StatusForbidden && strings.Contains(challenge, "insufficient_scope"):
			err = signIn.Needed("the sign-in lacks a scope, which must be listed under oauth.scopes")
		case token == "" || !unauthorized:
			return resp, nil
		case rejected != "":
			err = signIn.Needed("it rejects the sign-in")
		}
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
		if rejected, req = token, req.Clone(req.Context()); req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, tool.Errorf(tool.Busy, "send the request again: %w", err)
			}
		}
	}
}
