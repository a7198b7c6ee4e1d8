package webfetch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/temoto/robotstxt"

	"github.com/planward/planward/internal/tool"
)

const (
	// maxRobotsBytes is the least that RFC 9309 asks a crawler to read.
	maxRobotsBytes = 500 << 10
	robotsLife     = time.Hour
)

type siteRules struct {
	rules *robotstxt.RobotsData
	read  time.Time
}

func (c *Client) checkRobots(ctx context.Context, page *url.URL) error {
	file := &url.URL{Scheme: page.Scheme, Host: strings.ToLower(page.Host), Path: "/robots.txt"}
	site, ok := c.robots.Get(file.String())
	if !ok || time.Since(site.read) > robotsLife {
		rules, err := c.readRobots(ctx, file)
		if err != nil {
			return err
		}
		site = siteRules{rules, time.Now()}
		c.robots.Add(file.String(), site)
	}
	// A rule may spell a path with its escapes or without.
	plain := page.RequestURI()
	if unescaped, err := url.PathUnescape(plain); err == nil {
		plain = unescaped
	}
	if !site.rules.TestAgent(page.RequestURI(), agent) || !site.rules.TestAgent(plain, agent) {
		return tool.Errorf(tool.Refused, "the robots.txt of %s does not allow reading this page", page.Host)
	}
	return nil
}

// readRobots follows RFC 9309: a missing file allows everything, and a failing server allows nothing for now.
func (c *Client) readRobots(ctx context.Context, file *url.URL) (*robotstxt.RobotsData, error) {
	resp, err := c.follow(ctx, file, nil)
	if outcome, _ := tool.Classify(err); outcome == tool.Failed {
		return parseRobots(nil) // its redirects lead nowhere
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 500 || resp.StatusCode == http.StatusTooManyRequests {
		failure := c.statusError(resp)
		failure.Err = fmt.Errorf("the robots.txt of %s cannot be read, so the page was not asked for: %w", file.Host, failure.Err)
		return nil, failure
	} else if resp.StatusCode/100 != 2 {
		return parseRobots(nil)
	}
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxRobotsBytes))
	if err != nil {
		return nil, fmt.Errorf("read the robots.txt of %s: %w", file.Host, err)
	}
	return parseRobots(text)
}

var robotsRule = regexp.MustCompile(`(?i)^\s*(user-agent|allow|disallow)\s*:\s*([^\s#]*)`)

// parseRobots keeps the lines that are rules, since the library gives up on a whole file for one bad line.
func parseRobots(text []byte) (*robotstxt.RobotsData, error) {
	var clean []byte
	lines := bytes.FieldsFuncSeq(bytes.TrimPrefix(text, []byte("\ufeff")), func(r rune) bool { return r == '\n' || r == '\r' })
	for line := range lines {
		match := robotsRule.FindSubmatch(bytes.ToValidUTF8(line, nil))
		if match == nil {
			continue
		}
		if opens := bytes.EqualFold(match[1], []byte("user-agent")); opens && len(match[2]) > 0 || !opens && clean != nil {
			clean = fmt.Appendf(clean, "%s: %s\n", match[1], match[2])
		}
	}
	rules, err := robotstxt.FromBytes(clean)
	if err != nil {
		return nil, tool.Errorf(tool.Refused, "the site's robots.txt cannot be understood: %w", err)
	}
	return rules, nil
}
