// Package handler implements the public services by translating between their
// messages and the domain. It decides nothing. A request reaches it
// authenticated, authorized for its procedure and valid by its field rules.
package handler

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
)

// claimOf returns the claim that a create's Idempotency-Key makes.
func claimOf(ctx context.Context, req proto.Message) (idempotency.Claim, error) {
	call, ok := connect.CallInfoForHandlerContext(ctx)
	if !ok {
		return idempotency.Claim{}, errNoCall
	}
	return idempotency.NewClaim(auth.From(ctx).KeyID, call.RequestHeader().Get(idempotency.Header), req)
}

var errNoCall = errors.New("a handler was called outside of Connect")

// reply converts what the domain returned, unless that is an error.
func reply[Row, Message any](convert func(Row) *Message) func(Row, error) (*Message, error) {
	return func(row Row, err error) (*Message, error) {
		if err != nil {
			return nil, err
		}
		return convert(row), nil
	}
}

func each[Row, Message any](rows []Row, convert func(Row) *Message) []*Message {
	messages := make([]*Message, len(rows))
	for i, row := range rows {
		messages[i] = convert(row)
	}
	return messages
}

func timestamp(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}
