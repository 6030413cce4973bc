package e2b

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	defaultLimit = 100
	// pageSize is the API's largest, and the most that a client may ask for.
	pageSize = 1000
)

// pages yields all items of one of the API's lists, newest first. It ends after an error.
func pages[Item any](fetch func(token string) (_ []Item, next string, _ error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for token := ""; ; {
			items, next, err := fetch(token)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

func (a *Adapter) sandboxes(ctx context.Context, req *v1.ListSandboxesRequest) iter.Seq2[*v1.Sandbox, error] {
	return pages(func(token string) ([]*v1.Sandbox, string, error) {
		req.PageSize, req.PageToken = pageSize, token
		page, err := a.api.Sandboxes.ListSandboxes(ctx, req)
		return page.GetItems(), page.GetNextPageToken(), err
	})
}

// window is the page that a client asks for. Its token is the id of the item before it, since ids sort by age.
type window struct {
	// limit is zero for all.
	limit     int
	after     string
	ascending bool
}

func readWindow(query url.Values, kind ids.Kind) (window, error) {
	win := window{limit: defaultLimit, after: query.Get("nextToken"), ascending: query.Get("order") == "asc"}
	if limit := query.Get("limit"); limit != "" {
		if win.limit, _ = strconv.Atoi(limit); win.limit < 1 || win.limit > pageSize {
			return win, fault.Invalid("limit", "must be from 1 to %d", pageSize)
		}
	}
	if win.after != "" && !kind.Valid(win.after) {
		return win, fault.Invalid("nextToken", "must be the X-Next-Token of the previous page")
	}
	if !slices.Contains([]string{"", "asc", "desc"}, query.Get("order")) {
		return win, fault.Invalid("order", "must be asc or desc")
	}
	return win, nil
}

// writePage answers with the part of all that is wanted and in the window.
func writePage[Item interface{ GetId() string }, View any](w http.ResponseWriter, win window, all iter.Seq2[Item, error], wanted func(Item) bool, view func(Item) View) error {
	var found []Item
	for item, err := range all {
		if err != nil {
			return err
		}
		if win.ascending && item.GetId() <= win.after {
			break
		}
		if wanted(item) && (win.ascending || win.after == "" || item.GetId() < win.after) {
			found = append(found, item)
		}
		if win.limit > 0 && len(found) > win.limit+1 {
			if !win.ascending {
				break
			}
			found = found[1:]
		}
	}
	if win.ascending {
		slices.Reverse(found)
	}
	if win.limit > 0 && len(found) > win.limit {
		found = found[:win.limit]
		w.Header().Set("X-Next-Token", found[win.limit-1].GetId())
	}
	views := make([]View, len(found))
	for i, item := range found {
		views[i] = view(item)
	}
	writeJSON(w, http.StatusOK, views)
	return nil
}

// list has every live sandbox of the tenant that has started. Without /v2, it has by default those that run, in one page.
func (a *Adapter) list(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	win, err := readWindow(query, ids.Sandbox)
	if err != nil {
		return err
	}
	states := strings.FieldsFunc(strings.Join(query["state"], ","), func(c rune) bool { return c == ',' })
	if slices.ContainsFunc(states, func(state string) bool { return state != stateRunning && state != statePaused }) {
		return fault.Invalid("state", "must be running or paused")
	}
	if r.URL.Path == controlPrefix+"/sandboxes" {
		if len(states) == 0 {
			states = []string{stateRunning}
		}
		if !query.Has("limit") {
			win.limit = 0
		}
	}
	var since time.Time
	if written := query.Get("startedAfter"); written != "" {
		if since, err = time.Parse(time.RFC3339, written); err != nil {
			return fault.Invalid("startedAfter", "must be a time such as 2030-01-31T12:00:00Z")
		}
	}
	metadata, err := readMetadata(query.Get("metadata"))
	if err != nil {
		return err
	}
	template := query.Get("template")
	return writePage(w, win, a.sandboxes(r.Context(), &v1.ListSandboxesRequest{Metadata: metadata}), func(s *v1.Sandbox) bool {
		state := stateRunning
		if isPaused(s) {
			state = statePaused
		}
		return s.State != stateWaiting && s.State != "starting" && (len(states) == 0 || slices.Contains(states, state)) &&
			!s.CreatedAt.AsTime().Before(since) && (template == "" || isFrom(s, template))
	}, summaryOf)
}

// readMetadata returns a filter's pairs as NAME=value. It is a query string, whose parts clients have escaped once before.
func readMetadata(filter string) (pairs []string, _ error) {
	query, err := url.ParseQuery(filter)
	if err != nil {
		return nil, fault.Invalid("metadata", "must be escaped pairs, as in user=ann&app=shop")
	}
	unescaped := func(part string) string {
		if plain, err := url.PathUnescape(part); err == nil {
			return plain
		}
		return part
	}
	for name, values := range query {
		for _, value := range values {
			pairs = append(pairs, unescaped(name)+"="+unescaped(value))
		}
	}
	return pairs, text("metadata", strings.Join(pairs, "&"))
}
