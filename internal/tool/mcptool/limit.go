package mcptool

import (
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

var errOversize = fmt.Errorf("the server sent more than %d MiB without finishing an answer", maxMessageBytes>>20)

// strayOutput adds up what a server sends that answers nothing: stray lines, or notifications.
type strayOutput int

// add returns errOversize once that is more than an answer may be.
func (c *strayOutput) add(bytes int) error {
	// Short ones cost as much time as long ones.
	const least = 512
	if *c += strayOutput(max(bytes, least)); *c > maxMessageBytes {
		return errOversize
	}
	return nil
}

// A boundedBody ends the reply to one HTTP request at the size of the largest message.
type boundedBody struct {
	io.ReadCloser
	// call is nil unless the request is a tool's.
	call *attempt
	read int
}

func (b *boundedBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if b.read += n; b.read <= maxMessageBytes {
		return n, err
	}
	if b.call != nil {
		b.call.reply.CompareAndSwap(nil, &jsonrpc.Response{Error: errOversize})
	}
	return 0, errOversize
}
