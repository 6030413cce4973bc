package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// RemotePatience outlasts a service's own, so that its reason arrives.
const RemotePatience = 4 * time.Second

// Remote is the metrics port of another process.
type Remote struct{ Client *http.Client }

func (r Remote) get(ctx context.Context, path string, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rpc.BaseURL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", string(expfmt.NewFormat(expfmt.TypeProtoDelim)))
	response, err := r.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(response)
}

// Ready is a check that passes the process's own reasons on.
func (r Remote) Ready(ctx context.Context) error {
	return r.get(ctx, "/readyz", func(response *http.Response) error {
		reply, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		if err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return telemetry.Shown(strings.TrimPrefix(strings.TrimSpace(string(reply)), telemetry.NotReady))
	})
}

// Gather implements [prometheus.Gatherer].
func (r Remote) Gather() (families []*dto.MetricFamily, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), RemotePatience)
	defer cancel()
	err = r.get(ctx, "/metrics", func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("/metrics answered %s", response.Status)
		}
		for decoder := expfmt.NewDecoder(bufio.NewReader(response.Body), expfmt.ResponseFormat(response.Header)); ; {
			family := new(dto.MetricFamily)
			if err := decoder.Decode(family); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			families = append(families, family)
		}
	})
	return families, err
}

// Proxy passes requests to the process.
func (r Remote) Proxy() http.Handler {
	target, _ := url.Parse(rpc.BaseURL)
	return &httputil.ReverseProxy{Transport: r.Client.Transport, Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) }}
}

// Merge reads its sources side by side, so that one which hangs holds up no other.
func Merge(sources ...prometheus.Gatherer) prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		results := make(prometheus.Gatherers, len(sources))
		var reads sync.WaitGroup
		for i, source := range sources {
			reads.Go(func() {
				families, err := source.Gather()
				results[i] = prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return families, err })
			})
		}
		reads.Wait()
		return results.Gather()
	})
}
