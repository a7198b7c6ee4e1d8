// Package embeddings calls an OpenAI-compatible /embeddings endpoint.
package embeddings

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
)

const (
	defaultBatch   = 32
	requestTimeout = 3 * time.Minute
)

// A Client makes one attempt at each request.
type Client struct {
	config   config.Embeddings
	redactor *secret.Redactor
}

// New returns a client for a checked config.
func New(c config.Embeddings, redactor *secret.Redactor) *Client { return &Client{c, redactor} }

// Model identifies the model. Local servers ignore its name, so the address counts too.
func (c *Client) Model() string {
	address, _, _ := strings.Cut(c.config.BaseURL, "?")
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(address+"\n"+c.config.Name)))
}

// Batch returns the most texts that a request should hold.
func (c *Client) Batch() int { return cmp.Or(c.config.Batch, defaultBatch) }

// Embed returns a vector for each text. The error is a *tool.Error.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := c.embed(ctx, texts)
	if err != nil {
		outcome, wait := tool.Classify(err)
		return nil, &tool.Error{Outcome: outcome, RetryAfter: wait, Err: fmt.Errorf("embeddings: %w (the mode lexical needs none)", err)}
	}
	return vectors, nil
}

func (c *Client) embed(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := c.request(ctx, texts)
	if err != nil {
		return nil, tool.Errorf(tool.Refused, "base_url is not a URL")
	}
	resp, err := httptool.Send(req, false)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, tool.MaxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	if resp.StatusCode/100 != 2 {
		resp.Body = io.NopCloser(bytes.NewReader(body))
		failure := httptool.StatusError(resp, c.redactor)
		// Spent credit is a 429 that no wait will cure.
		if resp.StatusCode/100 == 3 || bytes.Contains(body, []byte("insufficient_quota")) || bytes.Contains(body, []byte("credit_balance_exhausted")) {
			failure.Outcome = tool.Refused
		}
		return nil, failure
	}
	vectors := decode(body, len(texts))
	if vectors == nil {
		return nil, tool.Errorf(tool.Failed, "the reply does not hold a vector for each text: %s", tool.Excerpt(c.redactor.Text(string(body))))
	}
	return vectors, nil
}

func (c *Client) request(ctx context.Context, texts []string) (*http.Request, error) {
	address, err := url.Parse(c.config.BaseURL)
	if err != nil {
		return nil, err
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/embeddings") + "/embeddings"
	body, _ := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{c.config.Name, texts}) // Strings always encode.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if password, _ := address.User.Password(); address.User != nil {
		req.SetBasicAuth(address.User.Username(), password)
	}
	if key := strings.TrimSpace(c.config.APIKey); key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	for name, value := range c.config.Headers {
		req.Header.Set(name, value)
	}
	return req, nil
}

// decode returns nil unless the reply holds count vectors.
func decode(body []byte, count int) [][]float32 {
	var reply struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Data) != count {
		return nil
	}
	vectors := make([][]float32, count)
	for i, item := range reply.Data {
		if item.Index != nil {
			i = *item.Index
		}
		if i < 0 || i >= count || vectors[i] != nil || len(item.Embedding) == 0 {
			return nil
		}
		vectors[i] = item.Embedding
	}
	return vectors
}
