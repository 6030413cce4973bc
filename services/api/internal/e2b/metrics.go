package e2b

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxMeasured is how many sandboxes one call may ask about.
const maxMeasured = 100

type metric struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int       `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       uint64    `json:"memUsed"`
	MemTotal      uint64    `json:"memTotal"`
	// MemCache is not measured. Clients require it.
	MemCache  uint64 `json:"memCache"`
	DiskUsed  uint64 `json:"diskUsed"`
	DiskTotal uint64 `json:"diskTotal"`
}

// measure returns a sandbox's metrics between two Unix times, oldest first.
func (a *Adapter) measure(ctx context.Context, sandbox *v1.Sandbox, start, end int64) ([]metric, error) {
	metrics := []metric{}
	samples, err := a.api.Metrics.ListSamples(ctx, &v1.ListSamplesRequest{SandboxId: sandbox.Id})
	if connect.CodeOf(err) == connect.CodeFailedPrecondition && isPaused(sandbox) {
		return metrics, nil
	}
	for _, sample := range samples.GetItems() {
		if at := sample.Time.AsTime(); start <= at.Unix() && at.Unix() <= end {
			metrics = append(metrics, metric{
				Timestamp: at, TimestampUnix: at.Unix(), CPUCount: cpuCount(sandbox), CPUUsedPct: min(100, math.Round(1e4*sample.Cpus/sandbox.Cpus)/100),
				MemUsed: sample.MemoryBytes, MemTotal: uint64(sandbox.MemoryMib) << 20, DiskUsed: sample.DiskBytes, DiskTotal: sample.DiskLimitBytes,
			})
		}
	}
	return metrics, err
}

func (a *Adapter) metrics(w http.ResponseWriter, r *http.Request) error {
	start, err := unixTime(r.URL.Query(), "start", 0)
	if err != nil {
		return err
	}
	end, err := unixTime(r.URL.Query(), "end", math.MaxInt64)
	if err != nil {
		return err
	}
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	metrics, err := a.measure(r.Context(), sandbox, start, end)
	if err == nil {
		writeJSON(w, http.StatusOK, metrics)
	}
	return a.unlessEnded(r, err)
}

func unixTime(query url.Values, name string, unset int64) (int64, error) {
	if query.Get(name) == "" {
		return unset, nil
	}
	at, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil {
		return 0, fault.Invalid(name, "must be a Unix time in seconds")
	}
	return at, nil
}

// latestMetrics leaves out the sandboxes that have none.
func (a *Adapter) latestMetrics(w http.ResponseWriter, r *http.Request) error {
	asked := strings.FieldsFunc(strings.Join(r.URL.Query()["sandbox_ids"], ","), func(c rune) bool { return c == ',' })
	if len(asked) == 0 || len(asked) > maxMeasured {
		return fault.Invalid("sandbox_ids", "must have from 1 to %d ids", maxMeasured)
	}
	latest := map[string]metric{}
	for _, id := range asked {
		var metrics []metric
		sandbox, err := a.liveByID(r.Context(), id)
		if err == nil {
			metrics, err = a.measure(r.Context(), sandbox, 0, math.MaxInt64)
		}
		if code := connect.CodeOf(err); err != nil && code != connect.CodeNotFound && code != connect.CodeFailedPrecondition {
			return err
		}
		if len(metrics) > 0 {
			latest[id] = metrics[len(metrics)-1]
		}
	}
	writeJSON(w, http.StatusOK, map[string]any{"sandboxes": latest})
	return nil
}
