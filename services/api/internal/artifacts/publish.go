package artifacts

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// publishedName ends in a name that is safe in any file system, URL and shell. The id keeps it from colliding.
func publishedName(a db.Artifact) string {
	const maxBytes = 128
	name := unsafeInName.ReplaceAllString(path.Base(a.Path), "_")
	if name = strings.Trim(name[max(0, len(name)-maxBytes):], ".-"); name == "" {
		name = "_"
	}
	if a.Source == SourceFolder {
		name += ".tar"
	}
	return a.Tenant + "/" + a.ID + "/" + name
}

// publish copies a claimed artifact, once at a time in this replica, and returns it as it then is.
func (s *Service) publish(ctx context.Context, a db.Artifact) (db.Artifact, error) {
	for {
		ours := false
		_, err, _ := s.copying.Do(a.ID, func() (any, error) {
			ours = true
			return nil, s.copy(ctx, a)
		})
		if !ours && errors.Is(err, context.Canceled) {
			continue // Another caller began the copy, and hung up.
		} else if err != nil {
			return a, err
		}
		return s.Store.GetArtifact(ctx, a.Tenant, a.ID)
	}
}

// copy ends in `promoted`, or in `rejected` if staging no longer holds the bytes that were approved.
func (s *Service) copy(ctx context.Context, a db.Artifact) error {
	object, err := s.Staging.Open(ctx, stagedName(a))
	damaged := errors.Is(err, fs.ErrNotExist)
	if err != nil && !damaged {
		return bucketFault(ctx, "staging", err)
	} else if err == nil {
		defer object.Close()
		content := verified(object, a.Size, a.Sha256)
		err = s.Published.Put(ctx, a.PublishedAs, content)
		if damaged = errors.Is(content.err, errAltered); err != nil && !damaged {
			return bucketFault(ctx, "published", err)
		}
	}
	if damaged {
		if _, err = s.end(ctx, a, rejected, "", "altered"); err == nil {
			return errDamaged(a, "staging")
		}
	} else {
		_, err = s.end(ctx, a, promoted, "", "")
	}
	if !store.NoRow(err) {
		return err
	}
	// Another replica was first. If it found the bytes altered after they were read here, or the tenant was erased since, this copy goes too.
	latest, err := s.Store.GetArtifact(ctx, a.Tenant, a.ID)
	if store.NoRow(err) || err == nil && latest.State != promoted {
		if err := s.Published.Delete(ctx, a.PublishedAs); err != nil {
			return bucketFault(ctx, "published", err)
		}
	}
	return err
}

// PublishApproved publishes each artifact as soon as it is approved, whichever replica asked, until ctx ends.
func (s *Service) PublishApproved(ctx context.Context) {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	var watched sync.Map
	for failing := false; ; {
		waiting, err := s.Store.WaitingArtifacts(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("the artifacts that wait for an approval could not be listed", "error", err)
		}
		failing = err != nil
		for _, row := range waiting {
			if _, known := watched.LoadOrStore(row.ID, true); !known {
				watchers.Go(func() {
					defer watched.Delete(row.ID)
					s.watch(ctx, row.Tenant, row.ID)
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-s.asked:
		case <-time.After(lookEvery):
		}
	}
}

// nudge brings on the next look of [Service.PublishApproved].
func (s *Service) nudge() {
	select {
	case s.asked <- struct{}{}:
	default:
	}
}

// watch returns when the artifact no longer waits, or on a failure. The next look then starts it again.
func (s *Service) watch(ctx context.Context, tenant, id string) {
	for {
		a, err := s.Store.GetArtifact(ctx, tenant, id)
		if err == nil {
			a, err = s.advance(ctx, a, approvals.LongestWait)
		}
		if err != nil || a.State != staged || a.ApprovalID == "" {
			return
		}
	}
}
