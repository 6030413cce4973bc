package instance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"syscall"
)

// ErrNotRunning means that no `glovebox up` serves the data folder.
var ErrNotRunning = errors.New("no Glovebox is running")

// The states of an instance.
const (
	Starting = "starting"
	Running  = "running"
	Stopping = "stopping"
	Stopped  = "stopped"
)

// Status is the control socket's reply.
type Status struct {
	State    string `json:"state"`
	Data     string `json:"data"`
	HostID   string `json:"hostId,omitempty"`
	URL      string `json:"url,omitempty"`
	ToolsURL string `json:"toolsUrl,omitempty"`
	// PIDs has `up`, and `postgres` and each service while it serves.
	PIDs map[string]int `json:"pids,omitempty"`
	// Error says what went wrong while stopping.
	Error string `json:"error,omitempty"`
}

// Request is what the control socket reads from each connection.
type Request struct {
	// Stop delays the reply until the instance has stopped.
	Stop bool `json:"stop"`
}

// Status asks the instance how it is.
func (i Instance) Status(ctx context.Context) (Status, error) { return i.ask(ctx, Request{}) }

// Stop stops the instance and waits until its folder is free for another.
func (i Instance) Stop(ctx context.Context) (Status, error) {
	status, err := i.ask(ctx, Request{Stop: true})
	if status.Error != "" {
		err = errors.New(status.Error)
	}
	return status, err
}

func (i Instance) ask(ctx context.Context, request Request) (status Status, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", i.ControlSocket())
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return status, fmt.Errorf("%w in %s", ErrNotRunning, i.Data)
	case errors.Is(err, fs.ErrPermission):
		return status, fmt.Errorf("another user started the Glovebox in %s; repeat the command with sudo", i.Data)
	case err != nil:
		return status, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = json.NewEncoder(conn).Encode(request); err == nil {
		err = json.NewDecoder(conn).Decode(&status)
	}
	if err != nil {
		return status, fmt.Errorf("the Glovebox in %s did not answer: %w", i.Data, cmp.Or(ctx.Err(), err))
	}
	return status, nil
}
