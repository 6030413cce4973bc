package tools

import (
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// tracing carries a call's trace to the API. Packs' requests go by another transport, and get none.
type tracing struct{ http.RoundTripper }

func (t tracing) RoundTrip(request *http.Request) (*http.Response, error) {
	if ctx := request.Context(); telemetry.TraceOf(ctx).Recorded() {
		request = request.Clone(ctx)
		telemetry.Inject(ctx, request.Header)
	}
	return t.RoundTripper.RoundTrip(request)
}
