package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"go.uber.org/zap"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/internal/tool/subprocess"
)

const (
	// maxMessageBytes leaves room for a result, its copy as text and the envelope.
	maxMessageBytes = 2*tool.MaxReplyBytes + 1<<20
	maxLogLine      = 16 << 10
	stopGrace       = 2 * time.Second
)

// A pipe speaks to a server's process. Unlike the SDK's transport it survives
// stray output, gives up on a server that does not read, and knows whether a
// message that failed was written at all.
type pipe struct {
	process *subprocess.Process
	stdin   *os.File
	stdout  *bufio.Reader
	log     *lineLog
	writing chan struct{}
	stop    func()
}

func (s *Server) dialStdio(_ context.Context, c *session) error {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	defer childOut.Close()
	log := &lineLog{options: s.options}
	cmd := s.options.Program.Command()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, log
	process, err := subprocess.Start(cmd)
	if err != nil {
		return errors.Join(err, stdin.Close(), stdout.Close())
	}
	p := &pipe{process: process, stdin: stdin, stdout: bufio.NewReader(stdout), log: log, writing: make(chan struct{}, 1)}
	stopProcess := sync.OnceFunc(func() {
		_ = stdin.Close()
		process.Stop(stopGrace)
	})
	p.stop = func() {
		stopProcess()
		_ = stdout.Close()
	}
	go func() {
		// A descendant that holds the pipes would hide the server's death.
		<-process.Exited()
		c.retire()
		stopProcess()
	}()
	c.Connection, c.explain = p, p.explain
	return nil
}

func (p *pipe) explain(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer in time: %w", err)
	case errors.Is(err, context.Canceled):
	default:
		select {
		case <-p.process.Exited():
			if state := p.process.State(); !state.Success() || errors.Is(err, io.EOF) {
				err = fmt.Errorf("the server ended with %s (%w)", state, err)
			}
		case <-time.After(stopGrace):
		}
	}
	if said := p.log.tail.Last(p.log.options.Redactor.Text); said != "" {
		return fmt.Errorf("%w; it printed: %s", err, said)
	}
	return err
}

func (p *pipe) Read(context.Context) (jsonrpc.Message, error) {
	for stray := strayOutput(0); ; {
		line, err := p.readLine()
		if err != nil {
			return nil, err
		}
		message, err := jsonrpc.DecodeMessage(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if err == nil {
			return message, nil
		}
		if bytes.HasPrefix(line, []byte("{")) && !bytes.HasSuffix(bytes.TrimSpace(line), []byte("}")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			return nil, fmt.Errorf("a message is broken: %w", err)
		}
		if err := stray.add(len(line)); err != nil {
			return nil, err
		}
		_, _ = p.log.Write(line)
	}
}

func (p *pipe) readLine() ([]byte, error) {
	var line []byte
	for {
		part, err := p.stdout.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxMessageBytes:
			return nil, errOversize
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		}
	}
}

func (p *pipe) Write(ctx context.Context, message jsonrpc.Message) error {
	unsent := func(err error) error {
		if call, ok := ctx.Value(requestKey{}).(*attempt); ok {
			call.sent.Store(false)
		}
		return err
	}
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return unsent(err)
	}
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return unsent(ctx.Err())
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-p.writing }()
		data = append(data, '\n')
		if err := lease.Check(ctx); err != nil {
			done <- unsent(&tool.Error{Outcome: tool.Busy, Err: err})
			return
		}
		n, err := p.stdin.Write(data)
		if n == 0 {
			err = unsent(err)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pipe) Close() error {
	p.stop()
	return nil
}

func (p *pipe) SessionID() string { return "" }

// A lineLog sends what a server prints to the debug log. It waits for whole
// lines, so that no secret is split where the redactor would miss it.
type lineLog struct {
	options Options
	tail    subprocess.Tail
	mu      sync.Mutex
	partial []byte
}

func (l *lineLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range bytes.Lines(data) {
		if len(l.partial) <= maxLogLine {
			l.partial = append(l.partial, part...)
		}
		if !bytes.HasSuffix(part, []byte("\n")) {
			continue
		}
		line := strings.TrimSpace(l.options.Redactor.Text(string(l.partial)))
		l.partial = l.partial[:0]
		if line != "" {
			l.options.Log.Debug("MCP server output", zap.String("line", line[:min(len(line), maxLogLine/2)]))
		}
	}
	return l.tail.Write(data)
}
