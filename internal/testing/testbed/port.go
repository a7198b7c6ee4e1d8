package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// These ports are below those that Linux, macOS and Windows give to an outgoing
// connection or to a listener on port 0.
const firstPort, portCount = 20000, 10000

// FreePort returns a loopback TCP port that no other test gets until this one ends,
// so a server can start on it late, or stop and start again.
func FreePort(t testing.TB) int {
	t.Helper()
	port, release, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return port
}

// ReservePort is FreePort for callers that are not tests. It holds the UDP port of the
// same number as a lock, which other test programs see and which ends with this one.
func ReservePort() (port int, release func(), err error) {
	for range 100 {
		port = firstPort + rand.IntN(portCount)
		address := fmt.Sprint("127.0.0.1:", port)
		var lock net.PacketConn
		if lock, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		release = func() { _ = lock.Close() }
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return port, release, listener.Close()
		}
		release()
	}
	return 0, nil, fmt.Errorf("find a free port: %w", err)
}
