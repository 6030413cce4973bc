package hostagent

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/portlink"
	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

const portPattern = "GET " + portlink.Route + "{sandbox}/{port}"

// portHandler serves PortService, and connections at portPattern.
type portHandler struct{ table *sandbox.Table }

func (h portHandler) ListPorts(ctx context.Context, request *gloveboxv1.ListPortsRequest) (*gloveboxv1.ListPortsResponse, error) {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return nil, err
	}
	ports, err := s.Ports(ctx)
	return &gloveboxv1.ListPortsResponse{Items: ports}, err
}

func (h portHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var upgraded bool
	err := h.carry(r, func() (uplink.Stream, error) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if upgraded = err == nil; !upgraded {
			return nil, err
		}
		// A failure shows in the connection's first use.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+portlink.Protocol+"\r\n\r\n")
		return conn.(uplink.Stream), nil
	})
	if !upgraded {
		_ = portErrors.Write(w, r, err)
	}
}

var portErrors = connect.NewErrorWriter()

func (h portHandler) carry(r *http.Request, accept func() (uplink.Stream, error)) error {
	port, err := strconv.ParseUint(r.PathValue("port"), 10, 16)
	if err != nil || port == 0 {
		return fault.Invalid("port", "must be between 1 and 65535")
	}
	s, err := h.table.Find(r.Context(), r.PathValue("sandbox"))
	if err != nil {
		return err
	}
	return s.CarryPort(r.Context(), uint16(port), accept)
}
