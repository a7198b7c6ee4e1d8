package web

import (
	"encoding/base64"
	"net/http"
)

const saidCookie = "planward_said"

// say leads to one of the page's paths, where a sentence is then shown once. The sentence
// travels sealed in a cookie, and not in the address, so that no link can make the page say it.
func (s *server) say(w http.ResponseWriter, r *http.Request, path, sentence string) {
	sealed := s.cookies.Seal(nil, nil, []byte(sentence), []byte(saidCookie))
	setSaid(w, base64.RawURLEncoding.EncodeToString(sealed), 60)
	http.Redirect(w, r, s.base+path, http.StatusSeeOther)
}

// takeSaid returns the sentence and clears its cookie. A background poll, perhaps from another tab, gets nothing
// and leaves the cookie.
func (s *server) takeSaid(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(saidCookie)
	if err != nil || r.Header.Get("X-Poll") != "" {
		return ""
	}
	setSaid(w, "", -1)
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // Anything else does not open.
	sentence, _ := s.cookies.Open(nil, nil, sealed, []byte(saidCookie))
	return string(sentence)
}

func setSaid(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: saidCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}
