// Package erasure removes what a deleted tenant leaves, wherever that is, and logs when nothing is left.
//
// The deletion's commit is all that it starts from. Each step can be repeated
// and every replica takes them all, so a crash at any point only delays it.
package erasure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	lookEvery = 2 * time.Second
	// A call that was admitted before the deletion may store something after the erasure.
	// So that is repeated, for longer than any such call lasts.
	repeatEvery, repeatFor = 10 * time.Minute, 24 * time.Hour
	// turnTimeout keeps one tenant from holding up the others.
	turnTimeout = time.Minute
	// stuckAfter is longer than any lease that an erasure waits for.
	stuckAfter = 3 * time.Hour
)

// Service is the domain of erasures.
type Service struct {
	Store  *store.Store
	Events *events.Log
	Gate   *approvals.Service
	// Tools are the tool layer's tokens. With none, there is no tool layer to wait for.
	Tools auth.ToolTokens
}

// Run erases deleted tenants until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var repeated time.Time
	pace.Repeat(ctx, lookEvery, "a deleted tenant is not erased yet, and will be tried again", func(ctx context.Context) error {
		since := time.Now().Add(repeatFor)
		if time.Since(repeated) > repeatEvery {
			repeated = time.Now()
			since = repeated.Add(-repeatFor)
		}
		tenants, failure := s.Store.TenantsToErase(ctx, since)
		for _, tenant := range tenants {
			turn, cancel := context.WithTimeout(ctx, turnTimeout)
			awaited, err := s.advance(turn, tenant)
			cancel()
			if err == nil && awaited != "" && time.Since(tenant.DeletedAt) > stuckAfter {
				err = errors.New("it still waits for " + awaited)
			}
			if err != nil {
				failure = fmt.Errorf("tenant %s: %w", tenant.Name, err)
			}
		}
		return failure
	})
}

// advance erases all that it can, and names one thing that it still waits for.
func (s *Service) advance(ctx context.Context, tenant db.TenantsToEraseRow) (awaited string, err error) {
	// While a sandbox lives it can add to anything.
	if awaited, err := s.firstWithRows(ctx, underWay, tenant.Name); awaited != "" || err != nil {
		return awaited, err
	}
	// No store that is down holds up another.
	rowsErr, gateErr := s.deleteRows(ctx, tenant.Name), s.Gate.EraseTenant(ctx, tenant.Name)
	if connect.CodeOf(gateErr) == connect.CodeAborted {
		return "the gate", rowsErr
	}
	awaited, objectsErr := s.firstWithRows(ctx, withObjects, tenant.Name)
	// This follows all that announces something.
	if err := errors.Join(rowsErr, gateErr, objectsErr, s.Events.Erase(ctx, tenant.Name)); err != nil || awaited != "" {
		return awaited, err
	}
	if len(s.Tools) > 0 && !tenant.GoneFromTools {
		return "the tool layer", nil
	}
	defer s.Events.Nudge()
	return "", s.Store.FinishErasure(ctx, events.OnlyLogged(&v1.Event{Type: "tenant.erased", Tenant: tenant.Name}), tenant.Name)
}
