package erasure

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// ToolsRoute is how the tool layer learns of deleted tenants, since the API never calls it and a deleted
// tenant has no key. It is the one route that takes its token alone, and it tells nothing of any other tenant.
const ToolsRoute = "POST /internal/erasures"

// ServeHTTP takes the tenants that the tool layer has erased, and answers with some that it has yet to.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.Tools.Has(r.Header.Get(auth.DelegateHeader)) {
		http.Error(w, "this needs the tool layer's token, whose hash is the API's --tools-token-sha256", http.StatusForbidden)
		return
	}
	var erased []string
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10)).Decode(&erased); err != nil {
		http.Error(w, "the body must be a list of tenants, in JSON", http.StatusBadRequest)
		return
	}
	var noteErr error
	if len(erased) > 0 {
		noteErr = s.Store.NoteErasedByTools(r.Context(), erased)
	}
	left, err := s.Store.TenantsForToolsToErase(r.Context())
	if err := errors.Join(noteErr, err); err != nil {
		slog.Debug("the tool layer was not told of deleted tenants", "error", err) // Run complains of a database that is down.
		http.Error(w, "the API cannot use its database", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(left)
}
