package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/run/wire"
)

// A Request is one call to a model.
type Request struct {
	Run, Task string
	Prompt    wire.Prompt
	// MaxTokens and Timeout default to the endpoint's.
	MaxTokens int
	Timeout   time.Duration
}

// A Reply is a whole answer: it has content or tool calls, and was not cut off.
type Reply struct {
	Message wire.Message
	Usage   Usage
}

// An Error is a failed attempt.
type Error struct {
	Outcome wire.ModelOutcome
	// Message names the cause and, where there is one, the fix. It holds no secret.
	Message    string
	RetryAfter time.Duration
	Usage      Usage
	// Window is the model's context window, if an overflow stated it.
	Window int
}

func (e *Error) Error() string { return e.Message }

// A Client calls one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	// misconfigured is what Check found, which every call reports.
	misconfigured error
	http          *http.Client
	secrets       secrets
	// reasons is set once a reply has shown that the model reasons.
	reasons atomic.Bool

	mu      sync.Mutex
	dialect dialect
	// tookSchema is set once the endpoint has accepted a JSON schema.
	tookSchema bool
}

// NewClient returns a client for e, with its defaults applied.
func NewClient(e Endpoint) *Client {
	full := e.WithDefaults()
	return &Client{
		endpoint:      full,
		misconfigured: e.Check(),
		secrets:       secretsOf(full),
		dialect:       firstDialect(full),
		// A redirect would carry the prompt, and any key in a custom header,
		// to an address that the config never named.
		http: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// OutputTokens returns the room that a first attempt gives the reply.
func (c *Client) OutputTokens() int { return c.endpoint.outputTokens(c.reasons.Load()) }

// Complete makes one attempt, and its error is always an *Error. It sends
// again only to reword a request that was refused unbilled, so the caller's
// retries are the only ones that cost.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	if c.misconfigured != nil {
		return Reply{}, &Error{Outcome: wire.ModelBlocked, Usage: unbilled, Message: "the model's config is wrong: " + c.misconfigured.Error()}
	}
	if r.MaxTokens <= 0 {
		r.MaxTokens = c.OutputTokens()
	}
	r.Timeout = cmp.Or(r.Timeout, c.endpoint.Timeout.Std())
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()

	r.Prompt = flattened(r.Prompt)
	n := c.negotiate(r)
	for {
		call := newCall(c.endpoint, n.dialect, n.request)
		x, err := c.send(ctx, call)
		// go-openai makes these refusals itself, for the models that it knows.
		if (errors.Is(err, openai.ErrReasoningToolsRequireResponses) || errors.Is(err, openai.ErrReasoningEffortUnsupported)) && n.adaptTools() {
			continue
		}
		if x.status == 0 {
			return Reply{}, c.transportError(ctx, x, err)
		}
		if x.status/100 == 2 {
			c.remember(n)
			return c.readReply(ctx, call, x)
		}
		f := parseFault(x.status, x.body)
		failure, explained := c.classify(f, call)
		switch {
		case failure.Outcome == wire.ModelOverflow && failure.Usage == unbilled && n.halveGuess():
		case !explained && (f.status == http.StatusBadRequest || f.status == http.StatusUnprocessableEntity || f.refusesForm(call)) && n.adapt(f, call):
		default:
			failure.RetryAfter = retryAfter(x.header, x.body)
			return Reply{}, failure
		}
	}
}

// send has go-openai check, address, sign and encode the call. The exchange
// holds the answer; the error matters only if there is none.
func (c *Client) send(ctx context.Context, call *call) (*exchange, error) {
	e := c.endpoint
	config := openai.DefaultConfig(e.APIKey)
	if e.APIVersion != "" {
		config = openai.DefaultAzureConfig(e.APIKey, e.BaseURL)
		config.APIVersion = e.APIVersion
		config.AzureModelMapperFunc = url.PathEscape
	}
	x := &exchange{client: c.http, call: call}
	config.BaseURL, config.HTTPClient = e.BaseURL, x
	api := openai.NewClientWithConfig(config)
	if call.viaResponses {
		// The exchange turns streaming on, and reads either kind of answer.
		_, err := api.CreateResponse(ctx, call.response())
		return x, err
	}
	if !e.Stream {
		_, err := api.CreateChatCompletion(ctx, call.chat())
		return x, err
	}
	stream, err := api.CreateChatCompletionStream(ctx, call.chat())
	if err != nil {
		return x, err
	}
	return x, stream.Close()
}

// transportError explains a call that got no HTTP status.
func (c *Client) transportError(ctx context.Context, x *exchange, err error) *Error {
	failure := &Error{Outcome: wire.ModelDown, Usage: Usage{Known: !x.connected.Load()}}
	name, detail := c.endpoint.Name, c.secrets.quote(rootCause(err))
	switch {
	case !x.started:
		failure.Outcome = wire.ModelBlocked
		failure.Message = fmt.Sprintf("the request for %s cannot be sent (%s): check the model's name and reasoning_effort", name, detail)
	case isTLSMistake(err):
		failure.Outcome = wire.ModelBlocked
		failure.Message = fmt.Sprintf("no secure connection to %s (%s): check base_url's scheme and the server's certificate", c.where(), detail)
	case errors.Is(ctx.Err(), context.Canceled):
		failure.Message = "the call to " + name + " was canceled"
	case !x.connected.Load():
		failure.Message = fmt.Sprintf("cannot reach %s (%s): check that the server is running and that base_url is right", c.where(), detail)
	case ctx.Err() != nil:
		failure.Message = name + " did not finish its reply in time: if it is just slow, raise its timeout"
	default:
		failure.Message = fmt.Sprintf("the connection to %s was cut (%s)", c.where(), detail)
	}
	return failure
}

// where names the endpoint in a message. It leaves out the path, where some
// gateways keep a token.
func (c *Client) where() string {
	u := c.endpoint.address()
	return u.Scheme + "://" + u.Host
}
