package supervisor

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// controlServer answers `glovebox status` and `glovebox down`.
type controlServer struct {
	handlers sync.WaitGroup
	stopped  chan struct{}
	failure  error // set before stopped is closed
}

func (s *supervisor) serveControl() error {
	path := s.home.ControlSocket()
	listener, err := rpc.Listen("unix:"+path, nil)
	if err != nil {
		return err
	}
	s.onStop(listener.Close)
	if err := errors.Join(os.Chmod(path, 0o600), os.Chown(path, s.owner.uid, s.owner.gid)); err != nil {
		return err
	}
	s.control = &controlServer{stopped: make(chan struct{})}
	s.control.handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(100 * time.Millisecond)
				continue
			}
			s.control.handlers.Go(func() { s.answer(conn) })
		}
	})
	return nil
}

func (s *supervisor) answer(conn net.Conn) {
	defer conn.Close()
	var request instance.Request
	_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	if json.NewDecoder(io.LimitReader(conn, 1024)).Decode(&request) != nil {
		return
	}
	status := s.status()
	if request.Stop {
		s.requestStop()
		<-s.control.stopped
		status = instance.Status{State: instance.Stopped, Data: s.home.Data}
		if s.control.failure != nil {
			status.Error = s.control.failure.Error()
		}
	}
	_ = json.NewEncoder(conn).Encode(status)
}

// finish tells everyone who asked for the stop how it went.
func (c *controlServer) finish(failure error) {
	c.failure = failure
	close(c.stopped)
	c.handlers.Wait()
}
