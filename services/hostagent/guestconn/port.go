package guestconn

import (
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// maxPortConnections leaves half of the guest's streams to its other calls.
const maxPortConnections = 512

// CarryPort connects to a port in the sandbox, and only then calls accept for the
// client's end. It passes bytes between them, unread, until both have hung up.
func (c *Conn) CarryPort(ctx context.Context, port uint16, accept func() (uplink.Stream, error)) error {
	defer c.ports.Add(-1)
	if c.ports.Add(1) > maxPortConnections {
		return fault.New(connect.CodeResourceExhausted, "a sandbox takes at most %d open connections to its ports; close some first", maxPortConnections)
	}
	call, err := c.Call(ctx, &guestv1.Request{Port: &guestv1.PortCall{Port: uint32(port)}})
	if err != nil {
		return err
	}
	defer call.Close()
	if _, err := call.Next(); connect.CodeOf(err) == connect.CodeNotFound {
		return fault.Unavailable("nothing listens on port %d in the sandbox; start a server there, on localhost or on all addresses", port)
	} else if err != nil {
		return err
	}
	client, err := accept()
	if err != nil {
		return err
	}
	// From here on the client's end says when the call is over, and a reset would drop what the guest has yet to read.
	call.stop()
	call.done = true
	uplink.Splice(client, call.stream, func() { _, _ = client.Close(), call.stream.Reset() })
	return nil
}

// Listening returns, in order, the ports on which the guest says that something listens.
func (c *Conn) Listening(ctx context.Context) ([]uint32, error) {
	reply, err := c.Do(ctx, &guestv1.Request{Port: &guestv1.PortCall{}})
	if err != nil {
		return nil, err
	}
	ports := reply.GetListening().GetPorts()
	if slices.ContainsFunc(ports, func(port uint32) bool { return port == 0 || port > 65535 }) {
		return nil, broken(ctx, errors.New("it named a port that cannot exist"))
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}
