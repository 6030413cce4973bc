package server

import (
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// download serves an artifact's bytes as a plain HTTP body.
type download struct {
	artifacts *artifacts.Service
	checks    checks
}

func (d download) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, req := auth.From(r.Context()), &v1.ReadArtifactRequest{Id: r.PathValue("id")}
	err := auth.Authorize(p, api.ArtifactServiceReadArtifactProcedure)
	if err == nil && r.URL.RawQuery != "" {
		err = fault.Invalid("query", "this route takes no parameters")
	}
	if err == nil {
		err = d.checks(req)
	}
	body := &contentBody{w: w}
	if err == nil {
		err = d.artifacts.Read(r.Context(), p, req.Id, func(piece []byte) error {
			_, err := body.Write(piece)
			return err
		})
	}
	body.end(r, err)
}
