package previews

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// maxCookies bounds the lookups for one request.
const maxCookies = 4

var (
	// errNoToken is also the answer for a preview that does not exist.
	errNoToken = fault.New(connect.CodeUnauthenticated,
		"this preview is private, or no longer exists; open the whole URL that its maker was given, or send its token in the header %s", tokenHeader)
	errExpired = fault.New(connect.CodeUnauthenticated, "this preview has expired; ask for a new one")
	errDeleted = fault.New(connect.CodeUnauthenticated, "this preview was deleted; ask for a new one")
	errRevoked = fault.New(connect.CodeUnauthenticated, "the key that made this preview was revoked; ask for a new one")
	errForeign = fault.Denied("another page made this request; only a preview's own pages may use its cookie")
	errPosted  = fault.Denied("a form cannot be sent to a URL with the token, which its page would see; open the URL first, and leave the token out")
	errWorker  = fault.Denied("a preview cannot install a service worker, which would see its token; `glovebox sandbox port` allows one")
)

// Handler serves the preview port. It leaves the requests that are for no preview to unclaimed.
func (s *Service) Handler(unclaimed http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		label := s.Site.labelOf(r.Host)
		if label == "" && r.Header[tokenHeader] == nil {
			unclaimed.ServeHTTP(w, r)
		} else if err := s.visit(w, r, label); err != nil {
			writeRefusal(w, r, err)
		}
	})
}

func (s *Service) visit(w http.ResponseWriter, r *http.Request, label string) error {
	query, linked := cutParameter(r.URL.RawQuery)
	given := cmp.Or(r.Header.Get(tokenHeader), linked)
	preview, cookie, err := s.identify(r, label, given)
	if err != nil {
		return err
	}
	origin := s.Site.Origin(preview.Label)
	names, inQuery := addresses{public: origin}, linked != "" && r.Header.Get(tokenHeader) == ""
	switch {
	case expired(preview):
		return s.refuse(preview, "expired", errExpired)
	case given == "" && !ownRequest(r, origin, cookie):
		return s.refuse(preview, "origin", errForeign)
	case r.Header.Get("Service-Worker") != "":
		return s.refuse(preview, "service_worker", errWorker)
	case label == "":
		names.public = s.Site.URL()
	case inQuery && !navigates(r):
		names.token = given
	case inQuery && !reads(r):
		return s.refuse(preview, "origin", errPosted)
	case inQuery:
		// The page must not find the token in its address.
		http.SetCookie(w, s.Site.cookie(r, given, preview.ExpiresAt))
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Location", strings.TrimSuffix(origin+"/"+strings.TrimPrefix(r.URL.EscapedPath(), "/")+"?"+query, "?"))
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	ctx, cancel := context.WithDeadlineCause(r.Context(), preview.ExpiresAt, errExpired)
	defer cancel()
	err = s.Proxy.serve(w, r.WithContext(ctx), targetOf(preview), names)
	if _, revoked := errors.AsType[auth.BadKey](err); revoked {
		return s.refuse(preview, "revoked", errRevoked)
	} else if connect.CodeOf(err) == connect.CodePermissionDenied {
		return s.refuse(preview, "denied", err)
	}
	return err
}

// identify finds the preview of the token that was given, or without one of a cookie, whose name it returns.
func (s *Service) identify(r *http.Request, label, given string) (_ db.Preview, cookie string, _ error) {
	offers := []*http.Cookie{{Value: given}}
	if given == "" && label != "" {
		offers = append(r.CookiesNamed(frameCookie), r.CookiesNamed(s.Site.pageCookie())...)
	}
	for _, offer := range offers[:min(len(offers), maxCookies)] {
		if len(offer.Value) != len(tokenPrefix)+tokenRandom {
			continue
		}
		preview, err := s.Store.GetPreviewByToken(r.Context(), hashOf(offer.Value))
		if err == nil && (label == "" || label == preview.Label) {
			return preview, offer.Name, nil
		} else if err != nil && !store.NoRow(err) {
			return preview, "", err
		}
	}
	return db.Preview{}, "", errNoToken
}

// refuse counts the refusal of a request that had a preview's token.
func (s *Service) refuse(preview db.Preview, reason string, err error) error {
	s.Folder.Add(&v1.Event{
		Type: "preview.refused", Tenant: preview.Tenant, KeyId: preview.KeyID, SandboxId: preview.SandboxID,
		Details: map[string]string{"preview": preview.ID, "reason": reason},
	}, 0)
	return err
}

// statuses are for a person with a browser. A code that is not here is the fault of the sandbox, or of the way to it.
var statuses = map[connect.Code]int{
	connect.CodeUnauthenticated:    http.StatusUnauthorized,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeNotFound:           http.StatusConflict,
	connect.CodeFailedPrecondition: http.StatusConflict,
	connect.CodeResourceExhausted:  http.StatusTooManyRequests,
}

func writeRefusal(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusServiceUnavailable, "the request could not be completed, and the API's log says why; try again shortly"
	if known, ok := errors.AsType[*connect.Error](err); ok {
		status, message = cmp.Or(statuses[known.Code()], http.StatusBadGateway), known.Message()
		if known.Code() == connect.CodeResourceExhausted {
			w.Header().Set("Retry-After", "1")
		}
	} else if r.Context().Err() == nil {
		slog.Error("a request to a preview failed", "error", err)
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, fmt.Sprintf("Glovebox: %s\n\n%s", http.StatusText(status), message), status)
}
