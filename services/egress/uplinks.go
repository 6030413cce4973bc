package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// rememberFor keeps the attempts of a sandbox that has ended, for its runs' results.
const rememberFor = time.Minute

// serveUplink turns the host agent's connection into one sandbox's uplink, and serves it.
func (s *service) serveUplink(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	link, ok := conn.(*net.UnixConn)
	if !ok || query.Get("sandbox") == "" || query.Get("tenant") == "" {
		return
	}
	// Registered before the guest has its uplink, so no refresh can miss it.
	box := s.attach(query.Get("tenant"), query.Get("task"), query.Get("sandbox"), link)
	defer s.detach(box, link)
	defer context.AfterFunc(s.life, func() { _ = link.Close() })()
	if _, err := io.WriteString(link, "HTTP/1.1 101 Switching Protocols\r\n\r\n"); err != nil {
		return
	}
	for {
		to, stream, err := uplink.Receive(link)
		if err != nil {
			return
		}
		if c := box.admit(to, stream); c != nil {
			go c.serve()
		}
	}
}

// attach replaces the uplink that a sandbox had, so none can hold two.
func (s *service) attach(tenantName, taskID, id string, link *net.UnixConn) *sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.sandboxes[id]
	if box == nil {
		t := s.tenants[tenantName]
		if t == nil {
			t = newTenant(tenantName, s.Dialer, s.tenantConnections)
			s.tenants[tenantName] = t
		}
		if t.tasks[taskID] == nil {
			t.tasks[taskID] = &task{id: taskID}
		}
		t.tasks[taskID].sandboxes++
		box = newSandbox(s, t, t.tasks[taskID], id)
		box.account = s.journal.Account(tenantName, taskID, id)
		s.sandboxes[id] = box
	}
	if box.link != nil {
		_ = box.link.Close()
	}
	box.link = link
	box.account.Ended.Store(false)
	return box
}

func (s *service) detach(box *sandbox, link *net.UnixConn) {
	s.mu.Lock()
	last := box.link == link
	if last {
		box.link, box.detachedAt = nil, time.Now()
		box.account.Ended.Store(true)
	}
	s.mu.Unlock()
	if last {
		box.shutDown()
	}
}

func (s *service) forgetIfGone(box *sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if box.link == nil && time.Since(box.detachedAt) > rememberFor {
		s.remove(box)
	}
}

func (s *service) forget(box *sandbox) {
	box.shutDown()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(box)
}

// remove needs the lock.
func (s *service) remove(box *sandbox) {
	if s.sandboxes[box.id] != box { // A wipe and the upkeep both found it.
		return
	}
	delete(s.sandboxes, box.id)
	if box.task.sandboxes--; box.task.sandboxes == 0 {
		delete(box.tenant.tasks, box.task.id)
	}
	if len(box.tenant.tasks) == 0 {
		delete(s.tenants, box.tenant.name)
		box.tenant.close()
	}
}
