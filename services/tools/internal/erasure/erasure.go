// Package erasure removes what the tool layer keeps of the tenants that the API has deleted.
package erasure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
	"github.com/glovebox-dev/glovebox/services/tools/internal/registry"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
)

const (
	askEvery    = 2 * time.Second
	turnTimeout = time.Minute
)

// Service is the domain of erasures.
type Service struct {
	DB          *store.Store
	Registry    *registry.Registry
	Credentials *credentials.Service
	// Client reaches the API at APIURL, with Token alone.
	Client        *http.Client
	APIURL, Token string
}

// Erase removes a deleted tenant's packs, credentials and workspaces. Vault's values follow within seconds.
func (s *Service) Erase(ctx context.Context, tenant string) error {
	return errors.Join(s.Credentials.Forget(ctx, tenant), s.Registry.Forget(ctx, tenant), s.DB.DeleteTenantWorkspaces(ctx, tenant))
}

// Run, until ctx ends, asks the API for deleted tenants, and tells it of those that have nothing left here.
func (s *Service) Run(ctx context.Context) {
	pace.Repeat(ctx, askEvery, "the search for deleted tenants, or their erasure, will be tried again", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, turnTimeout)
		defer cancel()
		deleted, err := s.exchange(ctx, nil)
		var erased []string
		for _, tenant := range deleted {
			eraseErr := s.Erase(ctx, tenant)
			inStore, askErr := s.DB.TenantHasDiscards(ctx, tenant)
			if failure := errors.Join(eraseErr, askErr); failure != nil {
				err = fmt.Errorf("tenant %s: %w", tenant, failure)
			} else if !inStore {
				erased = append(erased, tenant)
			}
		}
		if len(erased) == 0 {
			return err
		}
		_, tellErr := s.exchange(ctx, erased)
		return errors.Join(err, tellErr)
	})
}

func (s *Service) exchange(ctx context.Context, erased []string) (deleted []string, err error) {
	body, _ := json.Marshal(erased) // Strings cannot fail.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(s.APIURL, "/")+"/internal/erasures", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Glovebox-Delegate", s.Token)
	// A client would follow a redirect, and take the token along.
	response, err := s.Client.Transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("ask the API: %w", err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err != nil {
		return nil, fmt.Errorf("ask the API: %w", err)
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the API answered %s: %.200s", response.Status, bytes.TrimSpace(answer))
	}
	if err := json.Unmarshal(answer, &deleted); err != nil {
		return nil, fmt.Errorf("read the API's answer: %w", err)
	}
	return deleted, nil
}
