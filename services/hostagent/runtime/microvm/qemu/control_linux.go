package qemu

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// maxReplies bounds all that QEMU says in one session.
const maxReplies = 256 << 20

// session is a connection in QEMU's machine protocol.
type session struct {
	conn    *net.UnixConn
	replies *json.Decoder
}

func control(ctx context.Context, vm *monitor.VM, use func(*session) error) error {
	conn, release, err := dial(ctx, vm, controlSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer release()
	s := &session{conn, json.NewDecoder(io.LimitReader(conn, maxReplies))}
	if err := s.call("qmp_capabilities", nil, nil); err != nil {
		return err
	}
	return use(s)
}

// call skips the greeting and events. With files, it sends their descriptors along.
func (s *session) call(command string, arguments map[string]any, result any, files ...*os.File) error {
	id := rand.Text()
	request, err := json.Marshal(struct {
		Execute   string         `json:"execute"`
		Arguments map[string]any `json:"arguments,omitempty"`
		ID        string         `json:"id"`
	}{command, arguments, id})
	var rights []byte
	for _, file := range files {
		rights = append(rights, unix.UnixRights(int(file.Fd()))...)
	}
	if err == nil {
		_, _, err = s.conn.WriteMsgUnix(request, rights, nil)
	}
	for err == nil {
		var reply struct {
			ID     string
			Return json.RawMessage
			Error  *struct{ Desc string }
		}
		switch err = s.replies.Decode(&reply); {
		case err != nil || reply.ID != id:
		case reply.Error != nil:
			return fmt.Errorf("QEMU refused %s: %.500s", command, reply.Error.Desc)
		case result != nil:
			return json.Unmarshal(reply.Return, result)
		default:
			return nil
		}
	}
	return fmt.Errorf("QEMU did not answer %s: %w", command, err)
}

// migrate sends the machine to a file, or takes it from one, and waits until that is done.
func (s *session) migrate(command string, state *os.File) error {
	if err := s.call("getfd", map[string]any{"fdname": "state"}, nil, state); err != nil {
		return err
	}
	if err := s.call(command, map[string]any{"uri": "fd:state"}, nil); err != nil {
		return err
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		var progress struct {
			Status string
			Reason string `json:"error-desc"`
		}
		if err := s.call("query-migrate", nil, &progress); err != nil {
			return err
		}
		switch progress.Status {
		case "completed":
			return nil
		case "failed", "cancelled":
			return fmt.Errorf("QEMU's %s failed: %.500s", command, progress.Reason)
		}
	}
}
