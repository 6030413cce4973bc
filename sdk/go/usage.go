package glovebox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// UsageFilter says what [Client.ListUsage] sums.
type UsageFilter struct {
	// Tenant is the caller's by default. Only an operator names another.
	Tenant string
	// From and To are the first and the last day in UTC, as YYYY-MM-DD. Default: this month; with TaskID, all days.
	From, To string
	// By is `key`, `task` or `day`, to give each its own items.
	By            string
	KeyID, TaskID string
	// Top keeps only so many keys or tasks, the costliest first.
	Top uint32
}

func (f UsageFilter) request(token string) *gloveboxv1.GetUsageRequest {
	return &gloveboxv1.GetUsageRequest{PageToken: token, Tenant: f.Tenant, From: f.From, To: f.To, By: f.By, KeyId: f.KeyID, TaskId: f.TaskID, Top: f.Top}
}

// ListUsage yields the sum and the cost of each meter.
func (c *Client) ListUsage(ctx context.Context, filter UsageFilter) iter.Seq2[*UsageItem, error] {
	return pages(ctx, c, c.Usage.GetUsage, filter.request)
}

// GetUsage returns all that [Client.ListUsage] yields, with the currency.
func (c *Client) GetUsage(ctx context.Context, filter UsageFilter) (*gloveboxv1.Usage, error) {
	all := &gloveboxv1.Usage{}
	get := func(ctx context.Context, request *gloveboxv1.GetUsageRequest) (*gloveboxv1.Usage, error) {
		page, err := c.Usage.GetUsage(ctx, request)
		all.Currency = page.GetCurrency()
		return page, err
	}
	for item, err := range pages(ctx, c, get, filter.request) {
		if err != nil {
			return nil, err
		}
		all.Items = append(all.Items, item)
	}
	return all, nil
}

// GetInvoice prices a month, given as YYYY-MM. Empty arguments mean the caller's tenant and this month so far.
func (c *Client) GetInvoice(ctx context.Context, tenant, month string) (*gloveboxv1.Invoice, error) {
	return repeat(ctx, c, c.Usage.GetInvoice, &gloveboxv1.GetInvoiceRequest{Tenant: tenant, Month: month})
}

// GetInvoiceCSV is [Client.GetInvoice] as CSV.
func (c *Client) GetInvoiceCSV(ctx context.Context, tenant, month string) ([]byte, error) {
	return repeat(ctx, c, c.getREST, "/v1/invoice.csv?"+url.Values{"tenant": {tenant}, "month": {month}}.Encode())
}

// getREST fetches what only REST offers.
func (c *Client) getREST(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.url, "/")+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.Do(request)
	if _, coded := errors.AsType[*connect.Error](err); err != nil && !coded && ctx.Err() == nil {
		err = connect.NewError(connect.CodeUnavailable, err) // As a Connect client would.
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxReply:
		return nil, connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("the reply has more than %d bytes", maxReply))
	case response.StatusCode == http.StatusOK:
		return body, nil
	}
	var failure struct {
		Code    connect.Code `json:"code"`
		Message string       `json:"message"`
	}
	if json.Unmarshal(body, &failure) != nil || failure.Code == 0 {
		return nil, connect.NewError(connect.CodeUnknown, fmt.Errorf("HTTP status %s", response.Status))
	}
	return nil, connect.NewWireError(failure.Code, errors.New(failure.Message))
}
