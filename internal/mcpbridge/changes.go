package mcpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

// reopenAfter is the pause before a stream of list changes is opened again.
const reopenAfter = 500 * time.Millisecond

// isFinal reports whether the tool layer would refuse the same request again.
func isFinal(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status < http.StatusInternalServerError && refused.status != http.StatusTooManyRequests
}

// followSession passes on a session's list changes. Given the last event's id, the tool layer tells of one that was missed.
func (b *bridge) followSession(ctx context.Context, settled session) {
	for header := b.header(settled); ; {
		response, err := b.send(ctx, http.MethodGet, header.Clone(), nil)
		if err == nil {
			err = readMessages(response, func(eventID string, message jsonrpc.Message) {
				header.Set("Last-Event-ID", eventID)
				b.tell(ctx, message)
			})
			response.Body.Close()
		}
		if isFinal(err) {
			b.Warn(err.Error())
			return
		} else if pace.Pause(ctx, reopenAfter) != nil {
			return
		}
	}
}

// followSubscription keeps one subscription open for the client, however often the tool layer's ends.
func (b *bridge) followSubscription(ctx context.Context, request *jsonrpc.Request) {
	for subscribed, over, again := false, false, false; ; again = true {
		_, err := b.post(ctx, session{}, request, func(message jsonrpc.Message) {
			notice, isNotice := message.(*jsonrpc.Request)
			switch {
			case !isNotice && subscribed:
			case !isNotice:
				over = true
				b.tell(ctx, message)
			case notice.Method != "notifications/subscriptions/acknowledged":
				b.tell(ctx, message)
			default:
				if !subscribed {
					b.tell(ctx, message)
				}
				var agreed struct {
					Meta          json.RawMessage `json:"_meta"`
					Notifications struct{ ToolsListChanged bool }
				}
				subscribed = json.Unmarshal(notice.Params, &agreed) == nil && agreed.Notifications.ToolsListChanged
				if subscribed && again { // The list may have changed in between.
					params, _ := json.Marshal(map[string]any{"_meta": agreed.Meta})
					b.tell(ctx, &jsonrpc.Request{Method: "notifications/tools/list_changed", Params: params})
				}
			}
		})
		if isFinal(err) {
			b.fail(ctx, request, err)
			return
		} else if over || pace.Pause(ctx, reopenAfter) != nil {
			return
		}
	}
}
