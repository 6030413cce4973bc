// Package glovebox is the Go client of Glovebox, which runs commands in sandboxes.
//
// A [Client] runs one command in a sandbox of its own with [Client.Run], or
// makes a [Sandbox] that outlives its commands. The package's methods repeat a
// call only where that is safe, and resume a dropped stream where it stopped.
// Errors from the API are *connect.Error values; read their code with
// connect.CodeOf. [Tools] is the client of the tool layer.
package glovebox

import (
	"cmp"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// maxReply bounds one message. The largest is a run whose two streams are not
// UTF-8, and so come both as bytes and as text three times their size.
const maxReply = 64 << 20

const defaultRetryFor = 30 * time.Second

// Options say which instance to call, and as whom.
type Options struct {
	// URL is the API's address. Default: $GLOVEBOX_URL, else the local instance's.
	URL string
	// Key is the API key. Default: $GLOVEBOX_KEY, else the local instance's
	// admin key, which is sent to no URL but that instance's own.
	Key string
	// HTTPClient makes the calls. Its Timeout, if any, also cuts streams.
	// Redirects are never followed.
	HTTPClient *http.Client
	// RetryFor is how long to keep trying while the API is unavailable. Default
	// 30 seconds; negative means never. A client that has yet to reach the API
	// gives up within a second.
	RetryFor time.Duration
	// Delegate is the tool layer's token. No other program needs it.
	Delegate string
}

// Client calls one Glovebox instance. It is safe for concurrent use.
//
// Its fields are the generated clients. They send the key and do nothing more:
// no retry, no Idempotency-Key.
type Client struct {
	Runs        gloveboxv1connect.RunServiceClient
	Sandboxes   gloveboxv1connect.SandboxServiceClient
	Snapshots   gloveboxv1connect.SnapshotServiceClient
	Files       gloveboxv1connect.FileServiceClient
	Ports       gloveboxv1connect.PortServiceClient
	Metrics     gloveboxv1connect.MetricServiceClient
	Volumes     gloveboxv1connect.VolumeServiceClient
	Interpreter gloveboxv1connect.InterpreterServiceClient
	Tasks       gloveboxv1connect.TaskServiceClient
	Policies    gloveboxv1connect.PolicyServiceClient
	Inputs      gloveboxv1connect.InputServiceClient
	Tenants     gloveboxv1connect.TenantServiceClient
	Keys        gloveboxv1connect.KeyServiceClient
	Secrets     gloveboxv1connect.SecretServiceClient
	Approvals   gloveboxv1connect.ApprovalServiceClient
	Rules       gloveboxv1connect.RuleServiceClient
	Artifacts   gloveboxv1connect.ArtifactServiceClient
	Webhooks    gloveboxv1connect.WebhookServiceClient
	Events      gloveboxv1connect.EventServiceClient
	Audit       gloveboxv1connect.AuditServiceClient
	Usage       gloveboxv1connect.UsageServiceClient
	Fleet       gloveboxv1connect.FleetServiceClient
	Templates   gloveboxv1connect.TemplateServiceClient
	Calls       gloveboxv1connect.CallServiceClient
	Console     gloveboxv1connect.ConsoleServiceClient
	Members     gloveboxv1connect.MemberServiceClient

	url       string
	transport *transport
	retryFor  time.Duration
}

// New returns a client. It makes no call.
func New(options Options) (*Client, error) {
	target, err := findInstance(urlEnv, options.URL, options.Key)
	if err != nil {
		return nil, err
	}
	t := newTransport(target, options.HTTPClient)
	t.delegate = options.Delegate
	shared := clientOptions()
	return &Client{
		Runs:        gloveboxv1connect.NewRunServiceClient(t, target.url, shared),
		Sandboxes:   gloveboxv1connect.NewSandboxServiceClient(t, target.url, shared),
		Snapshots:   gloveboxv1connect.NewSnapshotServiceClient(t, target.url, shared),
		Files:       gloveboxv1connect.NewFileServiceClient(t, target.url, shared),
		Ports:       gloveboxv1connect.NewPortServiceClient(t, target.url, shared),
		Metrics:     gloveboxv1connect.NewMetricServiceClient(t, target.url, shared),
		Volumes:     gloveboxv1connect.NewVolumeServiceClient(t, target.url, shared),
		Interpreter: gloveboxv1connect.NewInterpreterServiceClient(t, target.url, shared),
		Tasks:       gloveboxv1connect.NewTaskServiceClient(t, target.url, shared),
		Policies:    gloveboxv1connect.NewPolicyServiceClient(t, target.url, shared),
		Inputs:      gloveboxv1connect.NewInputServiceClient(t, target.url, shared),
		Tenants:     gloveboxv1connect.NewTenantServiceClient(t, target.url, shared),
		Keys:        gloveboxv1connect.NewKeyServiceClient(t, target.url, shared),
		Secrets:     gloveboxv1connect.NewSecretServiceClient(t, target.url, shared),
		Approvals:   gloveboxv1connect.NewApprovalServiceClient(t, target.url, shared),
		Rules:       gloveboxv1connect.NewRuleServiceClient(t, target.url, shared),
		Artifacts:   gloveboxv1connect.NewArtifactServiceClient(t, target.url, shared),
		Webhooks:    gloveboxv1connect.NewWebhookServiceClient(t, target.url, shared),
		Events:      gloveboxv1connect.NewEventServiceClient(t, target.url, shared),
		Audit:       gloveboxv1connect.NewAuditServiceClient(t, target.url, shared),
		Usage:       gloveboxv1connect.NewUsageServiceClient(t, target.url, shared),
		Fleet:       gloveboxv1connect.NewFleetServiceClient(t, target.url, shared),
		Templates:   gloveboxv1connect.NewTemplateServiceClient(t, target.url, shared),
		Calls:       gloveboxv1connect.NewCallServiceClient(t, target.url, shared),
		Console:     gloveboxv1connect.NewConsoleServiceClient(t, target.url, shared),
		Members:     gloveboxv1connect.NewMemberServiceClient(t, target.url, shared),
		url:         target.url,
		transport:   t,
		retryFor:    cmp.Or(options.RetryFor, defaultRetryFor),
	}, nil
}

func clientOptions() connect.ClientOption {
	return connect.WithClientOptions(connect.WithAcceptCompression("gzip", nil, nil), connect.WithReadMaxBytes(maxReply))
}

// URL returns the address that the client calls.
func (c *Client) URL() string { return c.url }

// Close closes idle connections. The client stays usable.
func (c *Client) Close() { c.transport.client.CloseIdleConnections() }
