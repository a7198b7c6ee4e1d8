package web

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/temporal/access"
)

// identify says who a request is from: by the proxy's header, a bearer token, or a cookie.
func (s *server) identify(r *http.Request) (visitor, bool) {
	if name := s.fromProxy(r); name != "" {
		return visitor{Name: name, signer: s.ProxySigner}, true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if who := s.holderOf(proof.NewSigner(strings.TrimSpace(token))); who.Name != "" {
			return who, true
		}
	}
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		if who := s.fromCookie(cookie.Value); who.Name != "" {
			return who, true
		}
	}
	return visitor{}, false
}

func (s *server) fromProxy(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if s.Proxy == nil || err != nil {
		return ""
	}
	trusted := slices.ContainsFunc(s.Proxy.Ranges(), func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap().WithZone("")) })
	// If there are two values, the visitor may have sent one of them.
	names := r.Header.Values(s.Proxy.Header)
	if !trusted || len(names) != 1 || len(names[0]) > maxNameBytes {
		return ""
	}
	return strings.TrimSpace(names[0])
}

// holderOf returns the visitor who owns a key. The name is empty if the key is unknown.
func (s *server) holderOf(signer *proof.Signer) visitor {
	people := s.Web
	if s.People != nil {
		people = s.People()
	}
	return visitor{Name: people.Holder(signer.Key()), signer: signer}
}

func newCookieSeal(secret string) (cipher.AEAD, error) {
	key := sha256.Sum256([]byte("planward cookies " + secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// session is a cookie's value: the visitor's signing key, sealed. So the page can sign for them without
// storing that key, and a token that is replaced ends all of its sessions.
func (s *server) session(signer *proof.Signer) string {
	return hex.EncodeToString(s.cookies.Seal(nil, nil, signer.Seed(), nil))
}

func (s *server) fromCookie(value string) visitor {
	sealed, _ := hex.DecodeString(value) // Anything else does not open.
	seed, err := s.cookies.Open(nil, nil, sealed, nil)
	if err != nil || !s.Sessions.Holds(value) {
		return visitor{}
	}
	who := s.holderOf(proof.FromSeed(seed))
	who.Session = true
	return who
}

// cookieName holds the port, since a browser shares cookies between the ports of a host.
func cookieName(r *http.Request) string {
	return strings.TrimSuffix("planward_"+(&url.URL{Host: r.Host}).Port(), "_")
}

func (s *server) setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Strict would sign out everyone who follows a link from a notification.
		SameSite: http.SameSiteLaxMode,
		Secure:   s.public.Scheme == "https" && (hostname(r.Host) == hostname(s.public.Host) || r.Header.Get("X-Forwarded-Proto") == "https"),
	})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request, who visitor, next string) {
	cookie := s.session(who.signer)
	// The cookie that this one replaces could never be signed out afterwards.
	if err := errors.Join(s.endSession(r), s.Sessions.Begin(cookie)); err != nil {
		s.explain(w, r, fmt.Errorf("sign in: %w", err))
		return
	}
	s.setSession(w, r, cookie, int(access.SessionLength.Seconds()))
	http.Redirect(w, r, s.base+next, http.StatusSeeOther)
}

func (s *server) endSession(r *http.Request) (err error) {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		err = errors.Join(err, s.Sessions.End(cookie.Value))
	}
	return err
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := s.endSession(r); err != nil {
		return fmt.Errorf("sign out: %w", err)
	}
	s.setSession(w, r, "", -1)
	http.Redirect(w, r, s.base+"/", http.StatusSeeOther)
	return nil
}
