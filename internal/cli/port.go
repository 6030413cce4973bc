package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/pace"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// endCheckEvery is how often a forward asks whether its sandbox has ended.
const endCheckEvery = 2 * time.Second

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, usagef("PORT must be between 1 and 65535, not %q", text)
	}
	return int(port), nil
}

func portsCommand() *cobra.Command {
	return leaf("ports", "List the TCP ports on which a sandbox listens", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		ports, err := client.Sandbox(args[0]).Ports(cmd.Context())
		if err != nil {
			return err
		}
		listed, lines := &gloveboxv1.ListPortsResponse{}, ""
		for _, port := range ports {
			listed.Items, lines = append(listed.Items, uint32(port)), lines+fmt.Sprintln(port)
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{listed})
		}
		_, err = io.WriteString(cmd.OutOrStdout(), lines)
		return err
	})
}

func portCommand() *cobra.Command {
	var address string
	cmd := leaf("port", "Forward a local port to a sandbox's, and print its address", []operand{sandboxID, {name: "PORT"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		port, err := parsePort(args[1])
		if err != nil {
			return err
		}
		sandbox := client.Sandbox(args[0])
		open, err := sandbox.Ports(cmd.Context())
		if err != nil {
			return err
		}
		listener, err := listenLocally(cmd, address, port)
		if err != nil {
			return err
		}
		defer listener.Close()
		if !slices.Contains(open, port) {
			warn(cmd, "nothing listens on port %d in the sandbox yet", port)
		}
		if wantsJSON(cmd) {
			err = writeJSON(cmd.OutOrStdout(), map[string]string{"address": listener.Addr().String()}, "")
		} else {
			warn(cmd, "forwarding; press Ctrl-C to stop")
			_, err = fmt.Fprintln(cmd.OutOrStdout(), listener.Addr())
		}
		if err != nil {
			return err
		}
		return interruptible(cmd.Context(), func(ctx context.Context) error { return forward(ctx, cmd, listener, sandbox, port) })
	})
	cmd.Example = `  glovebox sandbox port "$id" 5432 --listen 15432`
	cmd.Flags().StringVar(&address, "listen", "", "the local `ADDR`: PORT or HOST:PORT (default 127.0.0.1, with the same port if it is free)")
	return cmd
}

func listenLocally(cmd *cobra.Command, address string, port int) (net.Listener, error) {
	const loopback = "127.0.0.1:"
	if address == "" {
		listener, err := net.Listen("tcp", loopback+strconv.Itoa(port))
		if err == nil {
			return listener, nil
		}
		warn(cmd, "local port %d is not free (%v), so another is used; --listen chooses one", port, errors.Unwrap(err))
		return net.Listen("tcp", loopback+"0")
	}
	if !strings.Contains(address, ":") {
		address = loopback + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		warn(cmd, "whoever can reach %s reaches the sandbox, without a key", listener.Addr())
	}
	return listener, nil
}

// forward serves until the sandbox ends or the key is revoked. A connection that fails is reported, and ends no other.
func forward(ctx context.Context, cmd *cobra.Command, listener net.Listener, sandbox *glovebox.Sandbox, port int) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for pace.Pause(ctx, endCheckEvery) == nil {
			if info, err := sandbox.Info(ctx); err == nil && info.GetEndedAt() != nil {
				end(fmt.Errorf("sandbox %s has ended (%s)", sandbox.ID, info.GetEnding()))
			} else if code := connect.CodeOf(err); code == connect.CodeUnauthenticated || code == connect.CodeNotFound {
				end(err)
			}
		}
	}()
	for {
		local, err := listener.Accept()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		go func() {
			defer local.Close()
			err := carry(ctx, local.(*net.TCPConn), sandbox, port)
			if _, own := errors.AsType[*net.OpError](err); err != nil && !own && ctx.Err() == nil {
				warn(cmd, "%v", err)
			}
		}()
	}
}

func carry(ctx context.Context, local *net.TCPConn, sandbox *glovebox.Sandbox, port int) error {
	// Until the server has ended its direction, a close is a reset, also at this program's exit. So no cut looks like an end.
	_ = local.SetLinger(0)
	remote, err := sandbox.Dial(ctx, port)
	if err != nil {
		return err
	}
	defer func() { go remote.Close() }()
	sent := make(chan error, 1)
	go func() {
		_, err := io.Copy(struct{ io.Writer }{remote}, struct{ io.Reader }{local})
		if sent <- err; err == nil {
			_ = remote.(interface{ CloseWrite() error }).CloseWrite()
		} else if _, own := errors.AsType[*net.OpError](err); own {
			_ = remote.Close()
		}
	}()
	// Without ReadFrom, which would make the remote end's errors look like the local one's.
	if _, err := io.Copy(struct{ io.Writer }{local}, remote); errors.Is(err, net.ErrClosed) {
		return <-sent
	} else if err != nil {
		return err
	}
	_ = local.SetLinger(-1)
	if err := local.CloseWrite(); err != nil {
		return err
	}
	return <-sent
}
