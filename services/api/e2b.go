package api

import (
	"context"
	"net/http"
)

// addE2B returns the handler of the public port, with the adapter beside the API.
func (p *parts) addE2B(_ context.Context, api http.Handler) (http.Handler, error) { return api, nil }
