// Package egresslink is the host agent's side of its host's egress.
package egresslink

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// patience covers a restart of egress.
const patience = 3 * time.Second

var errNone = errors.New("this host was started without egress")

// Link reaches egress. A nil Link stands for a host without one.
type Link struct {
	socket string
	pool   *http.Client
	client egressv1connect.EgressServiceClient
}

// New returns a link to the Unix socket at path, or nil if path is empty. It dials nothing yet.
func New(path string) *Link {
	if path == "" {
		return nil
	}
	pool := rpc.Client("unix:"+path, nil)
	return &Link{path, pool, egressv1connect.NewEgressServiceClient(pool, rpc.BaseURL, rpc.Options())}
}

// Authority returns the certificate that sandboxes must trust.
func (l *Link) Authority(ctx context.Context) ([]byte, error) {
	if l == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*patience)
	defer cancel()
	reply, err := l.client.GetAuthority(ctx, &egressv1.GetAuthorityRequest{})
	if err != nil {
		return nil, fmt.Errorf("ask egress at %s for its certificate: %w", l.socket, err)
	}
	return reply.CertificatePem, nil
}

// Uplink opens a connection on which egress takes everything to come from one sandbox.
func (l *Link) Uplink(tenant, taskID, sandboxID string) (*os.File, error) {
	if l == nil {
		return nil, errNone
	}
	conn, err := net.DialTimeout("unix", l.socket, patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	query := url.Values{"tenant": {tenant}, "task": {taskID}, "sandbox": {sandboxID}}
	request, err := http.NewRequest(http.MethodPost, rpc.BaseURL+uplink.Path+"?"+query.Encode(), nil)
	if err == nil {
		err = request.Write(conn)
	}
	if err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// Any other connection would still speak HTTP, and must never reach a guest.
	if response.StatusCode != http.StatusSwitchingProtocols {
		return nil, fmt.Errorf("egress answered %s", response.Status)
	}
	return conn.(*net.UnixConn).File()
}

// Answers is a check of egress.
func (l *Link) Answers(ctx context.Context) error { return rpc.Answers(l.pool)(ctx) }

// JoinTrace tells egress which trace, if any, a sandbox's connections belong to. A run does not wait long for that.
func (l *Link) JoinTrace(sandboxID string, trace telemetry.Trace) {
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(trace.Onto(context.Background()), patience/3)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, rpc.BaseURL+uplink.TracePath+"?sandbox="+url.QueryEscape(sandboxID), nil)
	if err != nil {
		return
	}
	telemetry.Inject(ctx, request.Header)
	if response, err := l.pool.Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// Attempts returns what a sandbox has tried since a time.
func (l *Link) Attempts(sandboxID string, since time.Time) ([]*egressv1.Attempt, error) {
	if l == nil {
		return nil, errNone
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := l.client.ListAttempts(ctx, &egressv1.ListAttemptsRequest{SandboxId: sandboxID, Since: timestamppb.New(since)})
	return reply.GetAttempts(), err
}

// Wait returns the times at which a sandbox waited for approvals.
func (l *Link) Wait(sandboxID string) (*egressv1.Wait, error) {
	if l == nil {
		return nil, errNone
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return l.client.GetWait(ctx, &egressv1.GetWaitRequest{SandboxId: sandboxID})
}

// Refresh also succeeds where nothing listens, since no connection is open then.
func (l *Link) Refresh(ctx context.Context, request *egressv1.RefreshRequest) error {
	if l == nil {
		return nil
	}
	_, err := l.client.Refresh(ctx, request)
	return unlessAbsent(err)
}

// Wipe also succeeds where nothing listens, since egress keeps a tenant's things only in memory.
func (l *Link) Wipe(ctx context.Context) error {
	if l == nil {
		return nil
	}
	_, err := l.client.Wipe(ctx, &egressv1.WipeRequest{})
	return unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) {
		return nil
	}
	return err
}
