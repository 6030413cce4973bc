package mcpbridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/printable"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// maxMessageBytes is above the largest list of tools.
	maxMessageBytes = 256 << 20
	retryAfter      = 200 * time.Millisecond
)

var errCut = errors.New("the connection to the tool layer ended before its answer")

// refusal is an answer of the tool layer, or of a proxy, that is no MCP message.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the tool layer answered %d: %s", r.status, printable.Line(r.message, 500))
}

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = 32, true
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// params is what a request's headers must repeat.
type params struct {
	Name string
	Meta map[string]any `json:"_meta"`
}

func paramsOf(request *jsonrpc.Request) (p params) {
	_ = json.Unmarshal(request.Params, &p) // The tool layer says what is wrong with them.
	return p
}

// version is empty before 2026-07-28.
func (p params) version() string {
	version, _ := p.Meta[mcp.MetaKeyProtocolVersion].(string)
	return version
}

func (b *bridge) header(settled session) http.Header {
	header := b.Header.Clone()
	header.Set("Accept", "application/json, text/event-stream")
	for name, value := range map[string]string{sessionHeader: settled.id, "Mcp-Protocol-Version": settled.version} {
		if value != "" {
			header.Set(name, printable.Line(value, 256))
		}
	}
	return header
}

// post sends a request, and passes on each message up to its answer.
func (b *bridge) post(ctx context.Context, settled session, request *jsonrpc.Request, pass func(jsonrpc.Message)) (http.Header, error) {
	body, err := jsonrpc.EncodeMessage(request)
	if err != nil {
		return nil, err
	}
	p := paramsOf(request)
	header := b.header(session{settled.id, cmp.Or(p.version(), settled.version)})
	header.Set("Content-Type", "application/json")
	header.Set("Mcp-Method", printable.Line(request.Method, 256))
	if p.Name != "" {
		if printable.Line(p.Name, 256) != strings.TrimSpace(p.Name) {
			p.Name = "=?base64?" + base64.StdEncoding.EncodeToString([]byte(p.Name)) + "?="
		}
		header.Set("Mcp-Name", p.Name)
	}
	response, err := b.send(ctx, http.MethodPost, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answered := false
	err = readMessages(response, func(_ string, message jsonrpc.Message) {
		if answer, ok := message.(*jsonrpc.Response); ok {
			answer.ID, answered = request.ID, true
		}
		pass(message)
	})
	if answered {
		return response.Header, nil
	}
	return nil, err
}

// send tries again only where the request cannot have been acted on.
func (b *bridge) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	for until := time.Now().Add(b.Patience); ; {
		request, err := http.NewRequestWithContext(ctx, method, b.URL, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header = header
		response, err := b.upstream.Do(request)
		network, isNetwork := errors.AsType[*net.OpError](err)
		absent := isNetwork && network.Op == "dial" || err == nil && response.StatusCode == http.StatusServiceUnavailable
		switch {
		case absent && time.Now().Before(until):
		case absent && err != nil:
			return nil, fmt.Errorf("nothing answers at %s (%w); start Glovebox, or check GLOVEBOX_TOOLS_URL", b.URL, network.Err)
		default:
			return response, err
		}
		if response != nil {
			response.Body.Close()
		}
		if err := pace.Pause(ctx, retryAfter); err != nil {
			return nil, err
		}
	}
}

// readMessages passes on each message of a reply, with its event's id. It returns why there are no more.
func readMessages(response *http.Response, pass func(eventID string, message jsonrpc.Message)) error {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
		if message, err := jsonrpc.DecodeMessage(body); err == nil {
			pass("", message)
		}
		var said struct{ Message string }
		_ = json.Unmarshal(body, &said) // Anything else is shown as it is.
		return &refusal{response.StatusCode, cmp.Or(said.Message, string(bytes.TrimSpace(body)))}
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxMessageBytes)
	var id string
	var data []byte
	for lines.Scan() {
		switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(":")); {
		case string(field) == "id":
			id = string(bytes.TrimSpace(value))
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case len(lines.Bytes()) == 0 && data != nil:
			if message, err := jsonrpc.DecodeMessage(data); err == nil {
				pass(id, message)
			}
			data = nil
		}
	}
	return errCut
}
