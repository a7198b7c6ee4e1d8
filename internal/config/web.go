package config

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
	"golang.org/x/net/http/httpguts"
)

// Web configures the review page.
type Web struct {
	// URL is where people reach the page. Notifications link to it.
	URL string `json:"url"`
	// Tokens maps the name that is recorded with a decision to its token.
	Tokens map[string]string `json:"tokens"`
	// Keys maps a name to the public key of its token, for a config that holds nobody's secret.
	Keys map[string]string `json:"keys"`
	// Proxy is nil if unstated.
	Proxy *WebProxy `json:"proxy"`
	// Plans is the folder of the saved plans that people can start from the page. It is absolute, or "" if there is none.
	Plans string `json:"plans"`
	// TemporalURL is where people reach a cluster's Temporal Web.
	TemporalURL string `json:"temporal_url"`
}

// A WebProxy signs people in, and names them in a header.
type WebProxy struct {
	Header string `json:"header"`
	// From lists the addresses and ranges from which the header is believed.
	From []string `json:"from"`
	// Key is the public key with which the page signs for those names. Without it, the page and the worker must share a data folder.
	Key string `json:"key"`
}

// LoadWeb reads the key web alone, so that the page needs none of the tools' secrets.
func LoadWeb(path string) (Web, error) {
	c, err := LoadOnly(path, "web")
	if err != nil {
		return Web{}, err
	}
	l := &loader{Config: c}
	l.findWebSecrets()
	l.checkWeb()
	return c.Web, l.Errors(l.faults)
}

// Ranges returns those of From that can be read, which in a loaded config is all.
func (p WebProxy) Ranges() []netip.Prefix {
	var ranges []netip.Prefix
	for _, text := range p.From {
		if prefix, err := addressRange(text); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

func addressRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// CheckWebToken refuses a token that could be guessed or could not be sent. It does not quote it.
func CheckWebToken(token string) error {
	const shortest = 16
	if len(token) < shortest {
		return fmt.Errorf("a token needs at least %d characters: make one with `planward token NAME`", shortest)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("a token has only visible ASCII characters: remove its spaces and line breaks")
	}
	return nil
}

func (l *loader) checkWeb() {
	w := &l.Web
	for key, address := range map[string]string{"url": w.URL, "temporal_url": w.TemporalURL} {
		if address == "" {
			continue
		}
		l.addError(httptool.CheckURL(address), "web", key)
		if strings.ContainsAny(address, "?#@") {
			l.fault([]string{"web", key}, "is the start of every link, so it takes no query, fragment or password: write it as https://review.example.com")
		}
	}
	l.checkPeople()
	if w.Proxy != nil {
		l.checkWebProxy(*w.Proxy)
	}
}

func (l *loader) checkWebProxy(p WebProxy) {
	key := []string{"web", "proxy"}
	if !httpguts.ValidHeaderFieldName(p.Header) {
		l.fault(below(key, "header"), "name the header in which the proxy sends the signed-in user's name, such as X-Forwarded-Email")
	}
	if len(p.From) == 0 {
		l.fault(below(key, "from"), "list the proxy's addresses, such as [127.0.0.1] or [10.0.4.0/24]: without this list, anyone could send the header and choose a name")
	}
	for i, text := range p.From {
		if prefix, err := addressRange(text); err != nil {
			l.fault(below(key, "from", index(i)), "give an IP address or a range, such as 127.0.0.1 or 10.0.4.0/24")
		} else if prefix.Bits() == 0 {
			l.fault(below(key, "from", index(i)), "this would let anyone approve under any name: give the proxy's own addresses")
		}
	}
}

func (l *loader) findWebSecrets() {
	for _, token := range l.Web.Tokens {
		l.addSecret(token)
	}
}
