// Package mcptool makes tools of what an MCP server offers, over stdio or HTTP.
package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
	"go.uber.org/zap"
)

// maxTools stops a server whose list never ends.
const maxTools = 5000

// Options say how to reach a server: by Program, or else by URL.
type Options struct {
	Name    string
	Program subprocess.Program
	URL     string
	Headers map[string]string
	// SSE selects the older HTTP transport, with one long event stream.
	SSE bool
	// TrustHints believes the server's read-only, idempotent and open-world hints.
	TrustHints bool
	// SignIn gives the tokens for URL. It may be nil.
	SignIn   *oauth.SignIn
	Redactor *secret.Redactor
	Log      *zap.Logger
}

func (o Options) redactor() *secret.Redactor { return o.SignIn.Redactor(o.Redactor) }

// A Server is a connection that is made again whenever it is found dead.
type Server struct {
	options Options
	// lock holds a token while a caller looks at current or replaces it.
	lock    chan struct{}
	current *session
	// listed is what List found, with the server's own output schemas.
	listed []plan.Tool
	// closing ends every session. open counts those that have not finished.
	closing context.Context
	close   context.CancelFunc
	open    sync.WaitGroup
}

// New returns a server that is connected when it is first needed.
func New(options Options) *Server {
	options.Log = cmp.Or(options.Log, zap.NewNop()).With(zap.String("mcp", options.Name))
	s := &Server{options: options, lock: make(chan struct{}, 1)}
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

// List returns the server's tools, under the names that the server gives them.
func (s *Server) List(ctx context.Context) ([]plan.Tool, error) {
	session, err := s.session(ctx)
	if err != nil {
		return nil, err
	}
	s.listed = session.tools
	specs := slices.Clone(s.listed)
	for i := range specs {
		specs[i].Output = resultSchema(specs[i].Output)
	}
	return specs, nil
}

// find returns the zero Tool if there is none of that name.
func find(tools []plan.Tool, name string) plan.Tool {
	if i := slices.IndexFunc(tools, func(t plan.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return plan.Tool{}
}

func (s *Server) list(ctx context.Context, session *session) ([]plan.Tool, error) {
	var specs []plan.Tool
	seen := map[string]bool{}
	listed := 0
	for offered, err := range session.client.Tools(ctx, nil) {
		if err != nil {
			return nil, fmt.Errorf("list tools: %w", session.explain(err))
		}
		if listed++; listed > maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
		if !seen[offered.Name] {
			seen[offered.Name] = true
			specs = append(specs, s.describe(offered))
		}
	}
	return specs, nil
}

func (s *Server) describe(offered *mcp.Tool) plan.Tool {
	spec := plan.Tool{
		Name:        offered.Name,
		Description: s.options.Redactor.Text(cmp.Or(offered.Description, offered.Title)),
		Effect:      plan.Write,
		Input:       s.schema(offered.InputSchema),
		Output:      s.schema(offered.OutputSchema),
	}
	if hints := offered.Annotations; hints != nil && s.options.TrustHints {
		// MCP takes an absent hint for true, which would put most reads behind a gate.
		spec.Outbound = hints.OpenWorldHint != nil && *hints.OpenWorldHint
		if hints.ReadOnlyHint {
			spec.Effect = plan.Read
		} else {
			spec.Idempotent = hints.IdempotentHint
		}
	}
	return spec
}

func (s *Server) schema(decoded any) json.RawMessage {
	schema, err := rawjson.Encode(decoded)
	if decoded == nil || err != nil {
		return nil
	}
	return s.options.Redactor.JSON(schema)
}

// session returns a live session, and starts one if there is none.
func (s *Server) session(ctx context.Context) (*session, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.closing.Err() != nil {
		return nil, errors.New("the connection is closed")
	}
	if s.current != nil && s.current.retired.Err() == nil {
		return s.current, nil
	}
	fresh, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	// Each session needs its own list: the SDK makes a call's Mcp-Param headers from it.
	if fresh.tools, err = s.list(ctx, fresh); err != nil {
		fresh.retire()
		return nil, err
	}
	s.current = fresh
	return fresh, nil
}

// Close ends the session, and the server's process if it has one.
func (s *Server) Close() {
	s.close()
	// A caller that is still connecting must be counted in open before the wait.
	s.lock <- struct{}{}
	<-s.lock
	s.open.Wait()
}
