package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/portlink"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// dialPatience is longer than a guest waits for a server, and than most snapshots take.
const dialPatience = time.Minute

// DialPort returns a carrier of [portlink] to a port of a sandbox. ctx bounds only the dial.
func (c *Client) DialPort(ctx context.Context, sandboxID string, port uint16) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s%s%s/%d", rpc.BaseURL, portlink.Route, sandboxID, port), nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {portlink.Protocol}}
	response, err := c.pool.Do(request)
	if err != nil {
		return nil, err
	}
	if carrier, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return carrier, nil
	}
	defer response.Body.Close()
	var refusal struct {
		Code    connect.Code
		Message string
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&refusal); err != nil {
		return nil, fmt.Errorf("the host answered %s", response.Status)
	}
	return nil, connect.NewWireError(refusal.Code, errors.New(refusal.Message))
}
