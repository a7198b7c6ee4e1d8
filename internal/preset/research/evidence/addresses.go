package evidence

import (
	"regexp"
	"strings"

	"golang.org/x/net/publicsuffix"
)

var (
	// addressPattern matches a URL, or else a dotted name with any mailbox, port and path.
	addressPattern = regexp.MustCompile(`(?i)\b(?:(?:https?://|www\.)` + addressTail +
		`|([\w.+-]+@)?((?:[a-z0-9][a-z0-9-]*\.)+([a-z]{2,}))\b(?::\d+)?(?:/` + addressTail + `)?)`)
	// degreeEnd is the end of "M.Sc", or of a sentence run into the next, as in "done.It".
	degreeEnd = regexp.MustCompile(`^[A-Z][a-z]$`)
)

const addressTail = `[^\s<>"]*[^\s<>".,;:!?')\]]`

// addresses returns a text's web and mail addresses. A bare name is one only if
// it ends in a real top-level domain, which "Node.js" does not.
func addresses(text string) (all []string) {
	for _, m := range addressPattern.FindAllStringSubmatch(text, -1) {
		address, mailbox, host, end := m[0], m[1], m[2], m[3]
		if host != "" && mailbox == "" {
			suffix, listed := publicsuffix.PublicSuffix(strings.ToLower(host))
			if !listed && !strings.Contains(suffix, ".") || address == host && degreeEnd.MatchString(end) {
				continue
			}
		}
		all = append(all, address)
	}
	return all
}

// holdsAddress reports whether a text has an address, other than as a piece of a
// longer word. Case matters only if there is a path.
func holdsAddress(text, address string) bool {
	if !strings.Contains(address, "/") {
		text, address = strings.ToLower(text), strings.ToLower(address)
	}
	pattern, err := regexp.Compile(`(?:^|[^A-Za-z0-9-])` + regexp.QuoteMeta(address) + `(?:$|[^A-Za-z0-9-])`)
	return err == nil && pattern.MatchString(text)
}
