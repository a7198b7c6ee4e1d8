package embedded

import (
	"bufio"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc/codes"
)

const (
	refusal = `planward's embedded server accepts only clients that have the credentials from its data folder. ` +
		`Run eval "$(planward env)", with the --config or --data-dir that serve has, and try again`
	// plaintextTimeout is how long a connection without TLS is kept.
	plaintextTimeout = time.Minute
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake = 0x16
)

// expectTLS returns a connection that begins a TLS handshake. It answers any
// other itself, as the host would only hang up and leave the client guessing.
func expectTLS(raw net.Conn) (_ net.Conn, secure bool) {
	conn := peekedConn{raw, bufio.NewReader(raw)}
	hangUp := time.AfterFunc(plaintextTimeout, func() { _ = raw.Close() })
	defer hangUp.Stop()
	first, err := conn.reader.Peek(1)
	if err != nil {
		return nil, false
	}
	if first[0] == tlsHandshake {
		return conn, true
	}
	new(http2.Server).ServeConn(conn, &http2.ServeConnOpts{Handler: http.HandlerFunc(refuseCall), BaseConfig: &http.Server{ErrorLog: silent}})
	return nil, false
}

func refuseCall(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Status", strconv.Itoa(int(codes.PermissionDenied)))
	w.Header().Set("Grpc-Message", refusal)
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
