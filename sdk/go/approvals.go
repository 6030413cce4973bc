package glovebox

import (
	"context"
	"fmt"
	"io"
	"iter"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// ApprovalFilter narrows [Client.ListApprovals].
type ApprovalFilter struct {
	// State is `pending`, `approved`, `denied`, `expired` or `void`. Default: any.
	State             string
	TaskID, SandboxID string
	// WithCovered adds the requests that an execution's grant covered.
	WithCovered bool
}

// ListApprovals yields approvals, newest first, without a request's headers and body or an execution's policy.
func (c *Client) ListApprovals(ctx context.Context, filter ApprovalFilter) iter.Seq2[*Approval, error] {
	return pages(ctx, c, c.Approvals.ListApprovals, func(token string) *gloveboxv1.ListApprovalsRequest {
		return &gloveboxv1.ListApprovalsRequest{
			PageToken: token, State: filter.State, TaskId: filter.TaskID, SandboxId: filter.SandboxID, WithCovered: filter.WithCovered,
		}
	})
}

// GetApproval returns all that an approver should know. An agent wrote its act: escape that before showing it.
func (c *Client) GetApproval(ctx context.Context, id string) (*Approval, error) {
	return repeat(ctx, c, c.Approvals.GetApproval, &gloveboxv1.GetApprovalRequest{Id: id})
}

// ReadApprovalBody copies the exact body of a held request, or a call's arguments, to w.
// After the last byte it fails with `data_loss` unless that is the body which the approval names.
func (c *Client) ReadApprovalBody(ctx context.Context, approval *Approval, w io.Writer) error {
	body, err := c.openBody(ctx, approval)
	if err == nil {
		_, err = io.Copy(w, body)
	}
	return err
}

// DownloadApprovalBody is [Client.ReadApprovalBody] into the path local, which
// holds either what it held before or the whole body. Only its owner may read a new file.
func (c *Client) DownloadApprovalBody(ctx context.Context, approval *Approval, local string) error {
	body, err := c.openBody(ctx, approval)
	if err != nil {
		return err
	}
	return replaceFile(local, body, 0o600)
}

func (c *Client) openBody(ctx context.Context, approval *Approval) (io.Reader, error) {
	size, hash := approval.GetRequest().GetBodySize(), approval.GetRequest().GetBodySha256()
	if approval.GetKind() == "call" {
		size, hash = approval.GetCall().GetArgumentsSize(), approval.GetCall().GetArgumentsSha256()
	} else if approval.GetKind() != "request" {
		return nil, connect.NewError(connect.CodeFailedPrecondition,
			fmt.Errorf("%s is of kind %s; only a held request or a call has a body", approval.GetId(), approval.GetKind()))
	}
	return openVerified("the body of "+approval.GetId(), size, hash, func(offset uint64) ([]byte, error) {
		if offset > 0 && offset == size {
			return nil, nil
		}
		piece, err := repeatWith(ctx, backoff{client: c, throttled: offset > 0}, c.Approvals.ReadApprovalBody,
			&gloveboxv1.ReadApprovalBodyRequest{Id: approval.GetId(), Offset: uint32(offset)})
		return piece.GetData(), err
	})
}
