package e2b

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	// maxWatchers is for one sandbox at one replica.
	maxWatchers = 32
	// A watcher holds so many changes, with names of so many bytes, between two polls.
	maxHeldChanges, maxHeldBytes = 10_000, 512 << 10
	// watcherPatience is how long a watcher outlives its last poll.
	watcherPatience = time.Hour
	// Changes travel apart from the reply of the call that made them. So that a poll right after that call
	// has them, it waits until none has come for settleTime, at most settleRounds times.
	settleTime, settleRounds = 50 * time.Millisecond, 5
)

// watchers keeps the changes of folders for clients that poll. They are in this replica's memory alone.
type watchers struct {
	adapter *Adapter

	mu        sync.Mutex
	bySandbox map[string]map[string]*watcher
}

type watcher struct {
	keyID       string
	caller      caller
	folder      string
	withEntries bool
	cancel      func()
	expiry      *time.Timer

	mu    sync.Mutex
	held  []change
	bytes int
	// ended is why no more will come.
	ended error
}

func newWatchers(a *Adapter) *watchers {
	return &watchers{adapter: a, bySandbox: map[string]map[string]*watcher{}}
}

func (s *watchers) route(m rpcMux) {
	keepAlive := &e2bv1.WatchStep{Kind: &e2bv1.WatchStep_Keepalive{Keepalive: &e2bv1.Nothing{}}}
	routeStream(m, filesystemService+"WatchDir", keepAlive, s.adapter.streamChanges)
	routeUnary(m, filesystemService+"CreateWatcher", s.create)
	routeUnary(m, filesystemService+"GetWatcherEvents", s.poll)
	routeUnary(m, filesystemService+"RemoveWatcher", s.remove)
}

func (s *watchers) create(ctx context.Context, c caller, req *e2bv1.Watch) (*e2bv1.Watcher, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)() // Only until it is made does it depend on this call.
	id := rand.Text()
	w := &watcher{keyID: visitOf(ctx).KeyID, caller: c, folder: c.resolve(req.Path), withEntries: req.IncludeEntry, cancel: cancel}
	if err := s.add(id, w); err != nil {
		cancel()
		return nil, err
	}
	opened, err := openWatch(life, s.adapter.api, c, req)
	if err != nil {
		s.drop(c.sandboxID, id)
		return nil, err
	}
	go func() {
		err := opened.each(w.hold)
		opened.close()
		w.end(s.adapter.unlessGone(life, err))
	}()
	return &e2bv1.Watcher{WatcherId: id}, nil
}

func (s *watchers) add(id string, w *watcher) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sandboxID := w.caller.sandboxID
	if len(s.bySandbox[sandboxID]) == maxWatchers {
		return fault.Precondition("the sandbox has %d watchers, which is the limit; stop one", maxWatchers)
	}
	if s.bySandbox[sandboxID] == nil {
		s.bySandbox[sandboxID] = map[string]*watcher{}
	}
	s.bySandbox[sandboxID][id] = w
	w.expiry = time.AfterFunc(watcherPatience, func() { s.drop(sandboxID, id) })
	return nil
}

func (s *watchers) drop(sandboxID, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.bySandbox[sandboxID][id]; w != nil {
		w.expiry.Stop()
		w.cancel()
	}
	if delete(s.bySandbox[sandboxID], id); len(s.bySandbox[sandboxID]) == 0 {
		delete(s.bySandbox, sandboxID)
	}
}

// find knows a watcher only for the key that made it, since its changes were screened for that one.
func (s *watchers) find(ctx context.Context, c caller, id string) (*watcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.bySandbox[c.sandboxID][id]
	if w == nil || w.keyID != visitOf(ctx).KeyID {
		return nil, fault.New(connect.CodeNotFound,
			"watcher %.64q was not found: it was stopped, was not polled for an hour, or belongs to another replica of the API or to one that has restarted; watch again", id)
	}
	w.expiry.Reset(watcherPatience)
	return w, nil
}

func (s *watchers) poll(ctx context.Context, c caller, req *e2bv1.Watcher) (*e2bv1.Changes, error) {
	w, err := s.find(ctx, c, req.WatcherId)
	if err != nil {
		return nil, err
	}
	if err := w.settle(ctx); err != nil {
		return nil, err
	}
	changes, err := w.take()
	return &e2bv1.Changes{Events: describe(ctx, s.adapter.api, w.caller, w.folder, changes, w.withEntries)}, err
}

func (s *watchers) remove(ctx context.Context, c caller, req *e2bv1.Watcher) (*e2bv1.Nothing, error) {
	_, err := s.find(ctx, c, req.WatcherId)
	if err == nil {
		s.drop(c.sandboxID, req.WatcherId)
	}
	return &e2bv1.Nothing{}, err
}

// hold keeps changes, and one that repeats the last only once.
func (w *watcher) hold(changes []change) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range changes {
		if len(w.held) > 0 && w.held[len(w.held)-1] == one {
			continue
		}
		if len(w.held) == maxHeldChanges || w.bytes+len(one.name) > maxHeldBytes {
			return fault.New(connect.CodeOutOfRange, "more changed between two polls than a watcher holds; list the directory and watch again")
		}
		w.held, w.bytes = append(w.held, one), w.bytes+len(one.name)
	}
	return nil
}

func (w *watcher) end(why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended = why; connect.CodeOf(why) == connect.CodeUnavailable {
		// Its sandbox has most likely ended, and then nobody will come for them.
		w.held, w.ended = nil, fault.Precondition("the watch ended when its sandbox paused or could not be reached; list the directory and watch again")
	}
}

func (w *watcher) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.held)
}

func (w *watcher) settle(ctx context.Context) error {
	for range settleRounds {
		before := w.count()
		if err := pace.Pause(ctx, settleTime); err != nil || w.count() == before {
			return err
		}
	}
	return nil
}

// take returns what is held, and only after that the error which ended the watch.
func (w *watcher) take() (changes []change, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if changes, w.held, w.bytes = w.held, nil, 0; len(changes) == 0 {
		err = w.ended
	}
	return changes, err
}
