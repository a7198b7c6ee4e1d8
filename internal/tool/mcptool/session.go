package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
)

// handshakeVersion is the last revision that starts with `initialize`.
const handshakeVersion = "2025-11-25"

// A session sits between the SDK's client and its connection. There it sees
// what the SDK does not tell: whether a call was sent, and the reply's own
// bytes, whose integers the SDK would round.
type session struct {
	mcp.Connection
	client *mcp.ClientSession
	tools  []plan.Tool
	// explain adds what is known of the cause to a failure of the connection.
	explain func(error) error
	// retired is done once no new call should use the session.
	retired context.Context
	retire  context.CancelFunc
	version atomic.Value
	// unanswered is what the server has sent since its last answer.
	unanswered strayOutput

	mu      sync.Mutex
	pending map[jsonrpc.ID]*attempt
}

// An attempt is one call of a tool.
type attempt struct {
	write bool
	id    jsonrpc.ID
	sent  atomic.Bool
	reply atomic.Pointer[jsonrpc.Response]
}

// callKey marks all that the SDK does for an attempt, and requestKey only the request itself.
type (
	callKey    struct{}
	requestKey struct{}
)

func (s *Server) connect(ctx context.Context) (*session, error) {
	if s.options.URL != "" {
		return s.handshake(ctx, "")
	}
	// Some older stdio servers hang or crash on the newer revision's first
	// message, whereas a newer server answers the older one, if only to refuse.
	started, err := s.handshake(ctx, handshakeVersion)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if newer, err := s.handshake(ctx, ""); err == nil {
			return newer, nil
		}
	}
	return started, err
}

func (s *Server) handshake(ctx context.Context, version string) (*session, error) {
	c := &session{pending: map[jsonrpc.ID]*attempt{}}
	c.retired, c.retire = context.WithCancel(s.closing)
	// The connection outlives ctx, but only once the handshake is done.
	life, end := context.WithCancel(context.Background())
	keep := context.AfterFunc(ctx, end)
	dial := s.dialStdio
	if s.options.URL != "" {
		dial = s.dialHTTP
	}
	err := dial(life, c)
	if err == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "planward", Version: "1"}, &mcp.ClientOptions{
			Capabilities:   &mcp.ClientCapabilities{},
			MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		})
		if c.client, err = client.Connect(ctx, c, &mcp.ClientSessionOptions{ProtocolVersion: version}); err != nil {
			_ = c.Close()
			err = c.explain(err)
		}
	}
	keep()
	if err != nil {
		c.retire()
		end()
		return nil, err
	}
	c.version.Store(c.client.InitializeResult().ProtocolVersion)
	s.open.Go(func() {
		defer end()
		<-c.retired.Done()
		// The client lets calls in flight finish, unless the whole server is closing.
		defer context.AfterFunc(s.closing, func() { _ = c.Close() })()
		_ = c.client.Close()
		_ = c.Close()
	})
	return c, nil
}

func (c *session) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *session) Write(ctx context.Context, message jsonrpc.Message) error {
	call, _ := ctx.Value(callKey{}).(*attempt)
	request, _ := message.(*jsonrpc.Request)
	if call == nil || request == nil {
		return c.Connection.Write(ctx, message)
	}
	if request.Method != "tools/call" {
		// This is the notice that the call was given up. Its failure must not end the session.
		_ = c.Connection.Write(lease.With(ctx, nil), message)
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.mu.Lock()
	call.id, c.pending[request.ID] = request.ID, call
	c.mu.Unlock()
	call.sent.Store(true)
	err := c.Connection.Write(context.WithValue(ctx, requestKey{}, call), message)
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return errors.Join(known, errRejected)
	}
	return err
}

// errRejected has the code by which the SDK knows that one message failed, and not the connection.
var errRejected = &jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

func (c *session) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok {
		err = c.unanswered.add(len(request.Params))
	} else {
		c.unanswered = 0
	}
	if call := c.onlyPending(); call != nil && errors.Is(err, errOversize) {
		call.reply.CompareAndSwap(nil, &jsonrpc.Response{Error: errOversize})
	}
	if err != nil {
		c.retire()
		return nil, err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return message, nil
	}
	c.mu.Lock()
	call := c.pending[response.ID]
	c.mu.Unlock()
	if call != nil {
		call.reply.CompareAndSwap(nil, response)
		return &jsonrpc.Response{ID: response.ID, Result: json.RawMessage(`{"content":[]}`)}, nil
	}
	if c.version.Load() == nil {
		// The SDK tells only its own connection types which revision was agreed.
		var agreed struct{ ProtocolVersion string }
		if json.Unmarshal(response.Result, &agreed) == nil && agreed.ProtocolVersion != "" {
			c.version.Store(agreed.ProtocolVersion)
		}
	}
	return message, nil
}

// onlyPending returns the call that a message too large to read must be the answer to.
func (c *session) onlyPending() *attempt {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.pending {
		if len(c.pending) == 1 {
			return call
		}
	}
	return nil
}

func (c *session) forget(call *attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, call.id)
}
