package firecracker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/operations"
	openapi "github.com/go-openapi/runtime"
	openapiclient "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"
)

// maxReply bounds the header of a reply, and its body.
const maxReply = 16 << 10

// client is the SDK's client for one jail. It holds no connection between calls.
type client struct {
	*operations.Client
	transport
}

func newClient(jail jail) *client {
	submitter := openapiclient.NewWithClient("localhost", "/", []string{"http"}, &http.Client{Transport: onlyNoContent{&http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return jail.dial(ctx, apiSocket) },
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxReply,
	}}})
	submitter.Debug = false // It is on wherever DEBUG is in the environment.
	return &client{operations.New(transport{submitter}, strfmt.Default), transport{submitter}}
}

// put sends what the SDK, which is of Firecracker 1.0, has no call or model for.
func (c *client) put(ctx context.Context, path string, body any) error {
	_, err := c.Submit(&openapi.ClientOperation{
		Context: ctx, Method: http.MethodPut, PathPattern: path,
		ConsumesMediaTypes: []string{openapi.JSONMime}, ProducesMediaTypes: []string{openapi.JSONMime},
		Params: openapi.ClientRequestWriterFunc(func(request openapi.ClientRequest, _ strfmt.Registry) error {
			return request.SetBodyParam(body)
		}),
		Reader: openapi.ClientResponseReaderFunc(func(openapi.ClientResponse, openapi.Consumer) (any, error) { return nil, nil }),
	})
	return err
}

// transport says in each error which call failed, without the URL that stands in for the socket.
type transport struct{ next openapi.ClientTransport }

func (t transport) Submit(operation *openapi.ClientOperation) (any, error) {
	result, err := t.next.Submit(operation)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("firecracker: %s %s: %w", operation.Method, strings.TrimPrefix(failure.URL, "http://localhost"), failure.Err)
	}
	return result, err
}

// onlyNoContent makes an error of every reply but 204, which is what success is for each call that is used.
// The SDK would follow a redirect, read without a bound, and panic at any other 2xx.
type onlyNoContent struct{ next http.RoundTripper }

func (o onlyNoContent) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := o.next.RoundTrip(request)
	if err != nil || reply.StatusCode == http.StatusNoContent {
		return reply, err
	}
	defer reply.Body.Close()
	// After a 101 the body is the bare connection, which no longer ends with the request's context.
	defer context.AfterFunc(request.Context(), func() { _ = reply.Body.Close() })()
	var fault models.Error
	if err := json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(&fault); err != nil || fault.FaultMessage == "" {
		return nil, fmt.Errorf("status %d, without a reason that can be read", reply.StatusCode)
	}
	return nil, fmt.Errorf("refused: %.1000q", fault.FaultMessage)
}
