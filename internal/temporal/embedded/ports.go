package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/temporal/runs"
)

// ports are the listeners that a user asked for. They belong to the process
// and not to the host, so they stay open through a hand-over.
type ports struct {
	api, ui net.Listener
	// fixed is false when api is absent, or is open only for Temporal Web.
	fixed bool
	codec http.Handler
	// link leads into Temporal Web.
	link string
	// undo holds what close must do, in order of setting up.
	undo []func()
}

func listen(port, uiPort int) (*ports, error) {
	if port != 0 && port == uiPort {
		return nil, fmt.Errorf("--port and --ui-port are both %d: give each its own", port)
	}
	p := &ports{fixed: port != 0}
	var err error
	if port != 0 || uiPort != 0 {
		p.api, err = p.open(port, "--port")
	}
	if err == nil && uiPort != 0 {
		p.ui, err = p.open(uiPort, "--ui-port")
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *ports) open(port int, flag string) (net.Listener, error) {
	if port < 0 || port > 65535 {
		return nil, fmt.Errorf("%s %d is not a port: use a number from 1 to 65535", flag, port)
	}
	l, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d is in use: stop the program that has it, or choose another with %s", port, flag)
	case err != nil:
		return nil, fmt.Errorf("%w: choose another port with %s", err, flag)
	}
	p.undo = append(p.undo, func() { _ = l.Close() })
	return l, nil
}

var silent = log.New(io.Discard, "", 0)

type dialFunc func(context.Context) (net.Conn, error)

func (p *ports) serve(f folder, credential *access.Credential, dial dialFunc) error {
	if p.api == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.undo = append(p.undo, cancel)
	go forward(ctx, p.api, dial)
	if p.fixed {
		if _, err := p.post(f, presence.API, p.api); err != nil {
			return err
		}
	}
	if p.ui == nil {
		return nil
	}
	n, err := p.post(f, presence.Web, p.ui)
	if err == nil && p.codec != nil {
		_, err = p.post(f, presence.Codec, p.ui)
	}
	if err != nil {
		return err
	}
	p.link = credential.WebLink(n)
	handler, err := webHandler(p.api.Addr().String(), credential, credential.WebToken(n), p.codec)
	if err != nil {
		return fmt.Errorf("start Temporal Web: %w", err)
	}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: silent}
	go func() { _ = web.Serve(p.ui) }()
	p.undo = append(p.undo, func() { _ = web.Close() })
	return nil
}

func (p *ports) post(f folder, kind string, l net.Listener) (presence.Notice, error) {
	n, remove, err := f.notices().Post(kind, portOf(l))
	if err == nil {
		p.undo = append(p.undo, remove)
	}
	return n, err
}

func (p *ports) close() {
	for _, undo := range slices.Backward(p.undo) {
		undo()
	}
}

// forward joins each connection on l to the host of the moment, which checks its certificate.
func forward(ctx context.Context, l net.Listener, dial dialFunc) {
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err != nil {
			runs.Sleep(ctx, retryEvery)
			continue
		}
		go join(ctx, conn, dial)
	}
}

func join(ctx context.Context, raw net.Conn, dial dialFunc) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, secure := expectTLS(raw)
	if !secure {
		return
	}
	host, err := dial(ctx)
	if err != nil {
		return
	}
	defer host.Close()
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		hangUp()
	}
	go pump(host, conn)
	go pump(conn, host)
	<-ctx.Done()
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }
