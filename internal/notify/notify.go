// Package notify posts a run's notices: as Standard Webhooks, or in Slack's format.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/run/wire"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	// defaultPage is where `planward web` serves the review page.
	defaultPage = "http://127.0.0.1:8234"
	timeout     = 15 * time.Second
)

// A redirect would take the notice to an address that nobody configured.
var client = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type pageKey struct{}

// WithPage tells the deliveries made under ctx where this process serves the review page.
func WithPage(ctx context.Context, address string) context.Context {
	return context.WithValue(ctx, pageKey{}, address)
}

// Link returns the address of a run on the review page.
func Link(ctx context.Context, c *config.Config, run string) string {
	own, _ := ctx.Value(pageKey{}).(string)
	return strings.TrimRight(cmp.Or(c.Web.URL, own, defaultPage), "/") + "/runs/" + url.PathEscape(run)
}

// Post makes one attempt. id must be the same in every attempt at one notice. The
// error names the target's host, and no other part of its address.
func Post(ctx context.Context, to config.Target, id string, notice wire.Notice, redactor *secret.Redactor) error {
	var message any = notice
	if to.Format == config.FormatSlack {
		message = slack(notice)
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the url is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "planward")
	if err := sign(request.Header, to.Key(), id, time.Now(), body); err != nil {
		return err
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("post to %s: %w", request.URL.Host, failed.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	return refusal(response, redactor)
}

func sign(header http.Header, key []byte, id string, now time.Time, body []byte) error {
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	if key == nil {
		return nil
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return err
	}
	signature, err := signer.Sign(id, now, body)
	header.Set("Webhook-Signature", signature)
	return err
}
