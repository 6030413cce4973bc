package export

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

const (
	// maxQueue is how many spans may wait for the collector. Further ones are dropped, and no call waits.
	maxQueue    = 4096
	sendEvery   = time.Second
	sendTimeout = 10 * time.Second
	// lastSend is all that a dead collector adds to a stop.
	lastSend = 500 * time.Millisecond
)

// TracesURL returns where a collector at endpoint takes spans.
func TracesURL(endpoint string) (string, error) {
	base, err := url.Parse(endpoint)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return "", errors.New("it must be a URL without a login or a query, such as http://127.0.0.1:4318")
	}
	if base = base.JoinPath(); !strings.HasSuffix(base.Path, "/v1/traces") {
		base = base.JoinPath("v1", "traces")
	}
	return base.String(), nil
}

// Traces sends the process's spans to url, which is from [TracesURL], until stop is called.
func Traces(ctx context.Context, url string, ratio float64, service, version string) (stop func()) {
	to := &collector{url: url, client: &http.Client{
		Transport:     &http.Transport{IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		const name, help = "spans_total", "Spans that were offered to the collector of traces."
		s.Counter(name, help, float64(to.sent.Load()), "result", "sent")
		s.Counter(name, help, float64(to.failed.Load()), "result", "failed")
		return nil
	})
	machine, _ := os.Hostname()
	provider := sdktrace.NewTracerProvider(
		// The draw was made before a span is asked for.
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithBatcher(otlptrace.NewUnstarted(to),
			sdktrace.WithMaxQueueSize(maxQueue), sdktrace.WithBatchTimeout(sendEvery), sdktrace.WithExportTimeout(sendTimeout)),
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.namespace", "glovebox"), attribute.String("service.name", "glovebox-"+service),
			attribute.String("service.version", version), attribute.String("service.instance.id", rand.Text()), attribute.String("host.name", machine),
		)),
	)
	stopTracing := telemetry.TraceWith(provider.Tracer("glovebox"), ratio)
	return func() {
		stopTracing()
		ctx, cancel := context.WithTimeout(context.Background(), lastSend)
		defer cancel()
		_ = provider.Shutdown(ctx)
		to.client.CloseIdleConnections()
	}
}

// collector is the client side of OTLP/HTTP. OpenTelemetry's own would link all of gRPC into the CLI.
type collector struct {
	url          string
	client       *http.Client
	sent, failed atomic.Uint64
	failing      atomic.Bool
}

func (*collector) Start(context.Context) error { return nil }
func (*collector) Stop(context.Context) error  { return nil }

// UploadTraces sends once. It logs the first of a row of failures itself, where the SDK would log each.
func (c *collector) UploadTraces(ctx context.Context, batch []*tracepb.ResourceSpans) error {
	err, total := c.post(ctx, batch), &c.sent
	if failedBefore := c.failing.Swap(err != nil); err != nil {
		if total = &c.failed; !failedBefore {
			slog.Warn("spans are dropped until the collector takes them", "error", err)
		}
	}
	for _, spans := range batch {
		for _, scope := range spans.ScopeSpans {
			total.Add(uint64(len(scope.Spans)))
		}
	}
	return nil
}

func (c *collector) post(ctx context.Context, batch []*tracepb.ResourceSpans) error {
	// TracesData has the encoding of ExportTraceServiceRequest, whose package imports gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: batch})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s", c.url, response.Status)
	}
	return nil
}
