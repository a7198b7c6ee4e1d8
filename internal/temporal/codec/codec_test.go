package codec

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/seal"
	commonpb "go.temporal.io/api/common/v1"
	failurepb "go.temporal.io/api/failure/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKeys(t *testing.T) *seal.Keys {
	keys := new(seal.Keys)
	must(t, keys.Add(seal.Generate()))
	return keys
}

func payloads(t *testing.T, text string) *commonpb.Payloads {
	p, err := converter.GetDefaultDataConverter().ToPayloads(text)
	must(t, err)
	return p
}

// A frontend hands out one task whenever it is polled, and keeps the replies.
type frontend struct {
	workflowservice.UnimplementedWorkflowServiceServer
	task *workflowservice.PollActivityTaskQueueResponse

	mu      sync.Mutex
	polls   int
	replies []proto.Message
}

func (f *frontend) PollActivityTaskQueue(context.Context, *workflowservice.PollActivityTaskQueueRequest) (*workflowservice.PollActivityTaskQueueResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.polls++
	return f.task, nil
}

func (f *frontend) keep(reply proto.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.replies = append(f.replies, reply)
}

func (f *frontend) RespondActivityTaskCompleted(_ context.Context, r *workflowservice.RespondActivityTaskCompletedRequest) (*workflowservice.RespondActivityTaskCompletedResponse, error) {
	f.keep(r)
	return &workflowservice.RespondActivityTaskCompletedResponse{}, nil
}

func (f *frontend) RespondActivityTaskFailed(_ context.Context, r *workflowservice.RespondActivityTaskFailedRequest) (*workflowservice.RespondActivityTaskFailedResponse, error) {
	f.keep(r)
	return &workflowservice.RespondActivityTaskFailedResponse{}, nil
}

func (f *frontend) dial(t *testing.T, keys *seal.Keys) workflowservice.WorkflowServiceClient {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	options := client.Options{HostPort: listener.Addr().String(), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	Install(&options, keys)
	c, err := client.NewLazyClient(options)
	must(t, err)
	t.Cleanup(c.Close)
	return c.WorkflowService()
}

func TestARequestIsSealedInACopy(t *testing.T) {
	f, keys := &frontend{}, newKeys(t)
	request := &workflowservice.RespondActivityTaskFailedRequest{
		Failure:              &failurepb.Failure{Message: "outer secret", Cause: &failurepb.Failure{Message: "inner secret", StackTrace: "secret"}},
		LastHeartbeatDetails: payloads(t, "secret"),
	}
	before := proto.Clone(request)
	_, err := f.dial(t, keys).RespondActivityTaskFailed(t.Context(), request)
	must(t, err)
	f.mu.Lock()
	defer f.mu.Unlock()
	sent := f.replies[0]
	if data, _ := proto.Marshal(sent); strings.Contains(string(data), "secret") || !proto.Equal(request, before) {
		t.Errorf("sent %v, and left the request as %v", sent, request)
	}
	if must(t, Open(t.Context(), keys, sent)); !proto.Equal(sent, before) {
		t.Errorf("opened, it is %v", sent)
	}
}

func TestAWorkerWithoutTheKeyHandsOneCallBackAndStops(t *testing.T) {
	theirs := newKeys(t)
	for name, keys := range map[string]*seal.Keys{"no key": nil, "another key": newKeys(t)} {
		f := &frontend{task: &workflowservice.PollActivityTaskQueueResponse{
			TaskToken: []byte("token"), ActivityType: &commonpb.ActivityType{Name: wire.CallTool}, Input: payloads(t, "secret"),
		}}
		must(t, sealMessage(t.Context(), theirs, f.task))
		service := f.dial(t, keys)
		for range 3 {
			_, err := service.PollActivityTaskQueue(t.Context(), &workflowservice.PollActivityTaskQueueRequest{})
			if !Unreadable(err) || !strings.Contains(err.Error(), theirs.Sealing()) {
				t.Fatalf("%s: the poll's error is %v", name, err)
			}
		}
		f.mu.Lock()
		if f.polls != 1 || len(f.replies) != 1 {
			t.Fatalf("%s: %d tasks were taken, and %d handed back", name, f.polls, len(f.replies))
		}
		reply := f.replies[0].(*workflowservice.RespondActivityTaskCompletedRequest)
		f.mu.Unlock()
		// The others may lack this worker's key, too.
		var out wire.ToolOutput
		if must(t, converter.GetDefaultDataConverter().FromPayloads(reply.GetResult(), &out)); out.Outcome != "busy" {
			t.Errorf("%s: the outcome is %+v", name, out)
		}
	}
}

func TestTheEndpointAndItsGuard(t *testing.T) {
	const web, token, empty = "https://web.example", "0123456789abcdef", `{"payloads": []}`
	keys := newKeys(t)
	open, locked := Guard{Origins: []string{web}}, Guard{Origins: []string{web}, Token: token}
	for name, c := range map[string]struct {
		guard                           Guard
		method, host, origin, authority string
		body                            string
		want                            int
	}{
		"a program":             {open, "POST", "127.0.0.1:1", "", "", empty, 200},
		"Web":                   {open, "POST", "localhost:1", web, "", empty, 200},
		"another page":          {open, "POST", "localhost:1", "https://other.example", "", empty, 403},
		"another name":          {open, "POST", "other.example", "", "", empty, 403},
		"the token":             {locked, "POST", "codec.example", web, "Bearer " + token, empty, 200},
		"no token":              {locked, "POST", "localhost", "", "", empty, 401},
		"a wrong token":         {locked, "POST", "localhost", "", "Bearer " + token + "x", empty, 401},
		"a preflight":           {locked, "OPTIONS", "codec.example", web, "", "", 204},
		"not JSON":              {open, "POST", "localhost", "", "", "{", 400},
		"too large":             {open, "POST", "localhost", "", "", strings.Repeat(" ", maxRequestBytes+1), 413},
		"sealed, with no key":   {open, "POST", "localhost", "", "", `{"payloads": [{"metadata": {"encoding": "YmluYXJ5L3BsYW53YXJkLXNlYWxlZC12MQ=="}}]}`, 400},
		"a look from a browser": {open, "GET", "localhost", "", "", "", 404},
	} {
		request, reply := httptest.NewRequest(c.method, "http://"+c.host+"/decode", strings.NewReader(c.body)), httptest.NewRecorder()
		request.Header = http.Header{"Origin": {c.origin}, "Authorization": {c.authority}}
		c.guard.Wrap(Endpoint(keys)).ServeHTTP(reply, request)
		if allowed := reply.Header().Get("Access-Control-Allow-Origin"); reply.Code != c.want || (allowed != "") != (c.origin == web) {
			t.Errorf("%s: status %d, want %d; origin %q allowed; %s", name, reply.Code, c.want, allowed, reply.Body)
		}
	}
}
