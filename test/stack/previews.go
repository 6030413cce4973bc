package stack

import (
	"context"
	"crypto/tls"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// findPreviews sets PreviewURL. The instance is the test's own, so its certificate is not checked.
func (s *Stack) findPreviews() error {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	ctx, call := connect.NewClientContext(ctx)
	call.RequestHeader().Set("Authorization", "Bearer "+s.Key)
	site, err := gloveboxv1connect.NewPortServiceClient(&http.Client{Transport: transport}, s.URL).GetPreviewSite(ctx, &gloveboxv1.GetPreviewSiteRequest{})
	s.PreviewURL = site.GetUrl()
	return err
}
