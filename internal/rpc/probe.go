package rpc

import (
	"context"
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/replicas"
)

// Answers returns a check of the service that client reaches.
func Answers(client *http.Client) func(context.Context) error { return replicas.Check(client, BaseURL) }
