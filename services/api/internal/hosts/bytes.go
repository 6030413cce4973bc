package hosts

import (
	"cmp"
	"io"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// Bytes reads the data of a host's stream. Its errors have been through [Explain].
func Bytes[Message any](stream *connect.ServerStreamForClient[Message], data func(*Message) []byte) io.Reader {
	return rpc.Chunks(func() ([]byte, error) {
		if !stream.Receive() {
			return nil, cmp.Or(Explain(stream.Err()), io.EOF)
		}
		return data(stream.Msg()), nil
	})
}
