package artifacts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Where an artifact came from.
const (
	SourceOutputs = "outputs"
	SourceStream  = "stream"
	SourceFile    = "file"
	SourceFolder  = "folder"
	SourceResult  = "result"
)

const (
	// maxTenantCount bounds a tenant's staged artifacts, however small.
	maxTenantCount = 100_000
	// uploadPatience is how long an upload may take, unless it is a stream's.
	uploadPatience = time.Hour
	// cleanupTimeout bounds the undoing of an upload whose caller has gone.
	cleanupTimeout = 10 * time.Second
)

// Origin says where bytes came from. RunID may be empty, and for a call's result SandboxID too.
type Origin struct {
	Tenant, TaskID, OwnerKeyID, SandboxID, RunID, Source, Path string
	// Offset is where in a stream the bytes begin.
	Offset int64
}

// Stage makes an artifact of all that content yields. It carries the labels that
// the task has after the last byte. If an earlier artifact makes it needless,
// Stage returns that one, and may leave content unread.
//
// An error of content is returned as it is, and nothing is staged. A passed limit is `resource_exhausted`.
func (s *Service) Stage(ctx context.Context, from Origin, content io.Reader) (db.Artifact, error) {
	if !printable(from.Path) {
		from.Path = strconv.Quote(from.Path)
	}
	if from.Source == SourceOutputs {
		if earlier, err := s.Store.GetRunArtifact(ctx, from.RunID, from.Source, from.Path); !store.NoRow(err) {
			return earlier, err
		}
	}
	held, err := s.Store.MeasureArtifacts(ctx, from.Tenant)
	if err != nil {
		return db.Artifact{}, err
	}
	if from.Source == SourceFile || from.Source == SourceFolder {
		// A repeat needs no room, but only its last byte shows that it is one.
		copies, err := s.Store.StagedDownloads(ctx, from.SandboxID, from.Source, from.Path)
		if err != nil {
			return db.Artifact{}, err
		}
		for _, a := range copies {
			held.Count, held.Bytes = held.Count-1, held.Bytes-a.Size
		}
	}
	if err := s.admit(held, 0); err != nil {
		return db.Artifact{}, err
	}
	upload, err := s.begin(ctx, from)
	if err != nil {
		return db.Artifact{}, err
	}
	renewing, stop := context.WithCancel(ctx)
	defer stop()
	go s.renew(renewing, upload)
	var kept db.Artifact
	read := &meter{r: content, hash: sha256.New(), admit: func(size int64) error { return s.admit(held, size) }}
	if err = s.Staging.Put(ctx, stagedName(upload), read); read.err != nil {
		err = read.err
	} else if err != nil {
		err = bucketFault(ctx, "staging", err)
	} else {
		upload.Size, upload.Sha256 = read.size, hex.EncodeToString(read.hash.Sum(nil))
		kept, err = s.commit(ctx, from, upload)
	}
	if err != nil || kept.ID != upload.ID {
		s.abandon(ctx, upload)
	}
	return kept, err
}

// admit says whether a tenant that holds so much may stage an artifact of this size.
func (s *Service) admit(held db.MeasureArtifactsRow, size int64) error {
	switch {
	case size > s.Limits.FileBytes:
		return connect.NewError(connect.CodeResourceExhausted, limitError(s.Limits.tooLarge()))
	case held.Count >= maxTenantCount || held.Bytes+size > s.Limits.TenantBytes:
		return connect.NewError(connect.CodeResourceExhausted, limitError(fmt.Sprintf(
			"the tenant may have %d staged artifacts of %d MiB in all, so promote or reject some", maxTenantCount, s.Limits.TenantBytes>>20)))
	}
	return nil
}

type limitError string

func (e limitError) Error() string { return string(e) }

func (l Limits) tooLarge() string { return fmt.Sprintf("an artifact may have %d MiB", l.FileBytes>>20) }

// commit stages an upload, or returns the artifact that makes it needless.
func (s *Service) commit(ctx context.Context, from Origin, upload db.Artifact) (kept db.Artifact, err error) {
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if err := q.LockTenantStorage(ctx, from.Tenant); err != nil {
			return err
		}
		if kept, err = twin(ctx, q, upload); err != nil || kept.ID != "" {
			return err
		}
		held, err := q.MeasureArtifacts(ctx, from.Tenant)
		if err != nil {
			return err
		}
		if err := s.admit(held, upload.Size); err != nil {
			return err
		}
		kept, err = q.StageArtifact(ctx, db.StageArtifactParams{
			Tenant: upload.Tenant, ID: upload.ID, Size: upload.Size, Sha256: upload.Sha256, ExpiresAt: time.Now().Add(s.Limits.KeepFor),
		})
		if store.NoRow(err) {
			return fault.New(connect.CodeDeadlineExceeded, "staging took over %v, or lost the database for %v", uploadPatience, s.lease)
		} else if err != nil {
			return err
		}
		return q.InsertEvent(ctx, event(kept, "", ""))
	})
	if err != nil {
		return db.Artifact{}, err
	}
	return kept, nil
}

// twin returns the artifact that makes an upload needless, or one without an ID.
func twin(ctx context.Context, q *db.Queries, upload db.Artifact) (db.Artifact, error) {
	var earlier []db.Artifact
	var err error
	matches := func(a db.Artifact) bool { return a.Sha256 == upload.Sha256 }
	switch upload.Source {
	case SourceStream:
		earlier, err = q.RunArtifacts(ctx, upload.Tenant, upload.RunID)
		matches = func(a db.Artifact) bool { return covers(a, upload) }
	case SourceResult:
	case SourceOutputs:
		if ofRun, err := q.GetRunArtifact(ctx, upload.RunID, upload.Source, upload.Path); !store.NoRow(err) {
			return ofRun, err
		}
		// Two runs of one sandbox that end together both find the file new.
		earlier, err = q.LatestOutputs(ctx, upload.SandboxID, []string{upload.Path})
	default:
		earlier, err = q.StagedDownloads(ctx, upload.SandboxID, upload.Source, upload.Path)
	}
	if i := slices.IndexFunc(earlier, matches); i >= 0 {
		return earlier[i], err
	}
	return db.Artifact{}, err
}

// covers reports whether a holds all of part, which is of the same run.
func covers(a, part db.Artifact) bool {
	return a.Source == part.Source && a.Path == part.Path &&
		a.StreamOffset <= part.StreamOffset && a.StreamOffset+a.Size >= part.StreamOffset+part.Size
}

// StreamParts returns the artifacts of a run's stream, without those that another covers.
func (s *Service) StreamParts(ctx context.Context, tenant, runID, name string) (parts []db.Artifact, err error) {
	all, err := s.Store.RunArtifacts(ctx, tenant, runID)
	for _, part := range all {
		covered := func(a db.Artifact) bool { return a.ID != part.ID && covers(a, part) }
		if part.Source == SourceStream && part.Path == name && !slices.ContainsFunc(all, covered) {
			parts = append(parts, part)
		}
	}
	return parts, err
}

// abandon undoes an upload, unless its commit took effect after all. What it cannot undo, Purge does.
func (s *Service) abandon(ctx context.Context, upload db.Artifact) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if _, err := s.end(ctx, upload, abandoned, "", ""); !store.NoRow(err) {
		return
	}
	// Purge may have given the upload up before its bytes arrived.
	if _, err := s.Store.GetArtifact(ctx, upload.Tenant, upload.ID); store.NoRow(err) {
		_ = s.Staging.Delete(ctx, stagedName(upload))
	}
}

// printable reports whether a name can be stored, and shown in a terminal as it is.
func printable(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// meter hashes and counts what is read, and fails as soon as admit does.
type meter struct {
	r     io.Reader
	hash  hash.Hash
	admit func(size int64) error
	size  int64
	err   error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.size += int64(n)
	m.hash.Write(p[:n])
	if refusal := m.admit(m.size); refusal != nil {
		n, err = 0, refusal
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Only io.EOF itself is the end.
		m.err = err
		// A bucket must not take an error that wraps io.EOF for the end.
		return n, errors.New(err.Error())
	}
	return n, err
}
