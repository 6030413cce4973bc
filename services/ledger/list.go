package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	maxWait = 30 * time.Second
	// maxScanned bounds the entries that one call looks at for a filter that has no index.
	maxScanned = 100_000
	// maxSearched bounds the payloads that one call reads for a search.
	maxSearched = 2000
	maxCount    = 1000
	pageBytes   = 4 << 20
)

func (s *service) ListEntries(ctx context.Context, req *ledgerv1.ListEntriesRequest) (page *ledgerv1.ListEntriesResponse, err error) {
	from := req.From
	err = s.grown.Until(ctx, req.Tenant, min(req.Wait.AsDuration(), maxWait), func() (done bool, err error) {
		if page, err = s.page(ctx, req, from); err != nil {
			return true, err
		}
		from = &page.Next
		return len(page.Items) > 0 || page.More, nil
	})
	return page, err
}

// stretch is the part of a log that one call searches.
type stretch struct {
	low, high int64
	// step is the way through it, and next and more say what lies beyond it.
	step, next int64
	more       bool
}

func stretchOf(size int64, from *int64, newestFirst bool, reach int64) stretch {
	low, high := int64(0), size-1
	if newestFirst {
		high = min(high, *cmp.Or(from, &high))
		low = max(0, high-reach+1)
		return stretch{low: low, high: high, step: -1, next: low - 1, more: low > 0}
	}
	low = max(0, *cmp.Or(from, &low))
	high = min(high, min(low, size)+reach-1)
	return stretch{low: low, high: high, step: 1, next: max(low, high+1), more: high < size-1}
}

// nextStretch bounds a call's work. With an id it starts at that id's next entry, so the gaps between them cost nothing.
func (s *service) nextStretch(ctx context.Context, tenant string, filter *v1.ListEntriesRequest, from *int64) (stretch, error) {
	log, err := s.queries.GetLog(ctx, tenant)
	if err != nil {
		return stretch{}, err
	}
	byID := &v1.ListEntriesRequest{RunId: filter.RunId, SandboxId: filter.SandboxId, TaskId: filter.TaskId, NewestFirst: filter.NewestFirst}
	if byID.RunId == "" && byID.SandboxId == "" && byID.TaskId == "" {
		return stretchOf(log.Size, from, filter.NewestFirst, maxScanned), nil
	}
	rest := stretchOf(log.Size, from, filter.NewestFirst, log.Size)
	sifted := filter.Type != "" || len(filter.Types)+len(filter.ExceptTypes) > 0 || filter.KeyId != "" || filter.Since != nil || filter.Until != nil
	if !sifted || rest.high-rest.low < maxScanned {
		return rest, nil
	}
	var first int64
	query, arguments := listQuery("number", tenant, byID, rest, 1)
	if err := s.pool.QueryRow(ctx, query, arguments...).Scan(&first); errors.Is(err, pgx.ErrNoRows) {
		return rest, nil
	} else if err != nil {
		return stretch{}, err
	}
	return stretchOf(log.Size, &first, filter.NewestFirst, maxScanned), nil
}

func (s *service) page(ctx context.Context, req *ledgerv1.ListEntriesRequest, from *int64) (*ledgerv1.ListEntriesResponse, error) {
	filter, count := cmp.Or(req.Filter, &v1.ListEntriesRequest{}), min(max(int(req.Count), 1), maxCount)
	within, err := s.nextStretch(ctx, req.Tenant, filter, from)
	if err != nil {
		return nil, err
	}
	words, most := parseSearch(filter.Search), count
	if len(words) > 0 {
		most = maxSearched
	}
	query, arguments := listQuery(entryColumns, req.Tenant, filter, within, most+1)
	rows, err := s.pool.Query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	page := &ledgerv1.ListEntriesResponse{Next: within.next, More: within.more}
	for read, size, last := 0, 0, int64(0); rows.Next(); read++ {
		if read == most || len(page.Items) == count || size > pageBytes {
			page.Next, page.More = last+within.step, true
			break
		}
		entry, payload, err := scanEntry(rows)
		if err != nil {
			return nil, err
		}
		if last = entry.Number; !words.mayBeIn(payload) {
			continue
		}
		if err := addPayload(entry, payload); err != nil {
			return nil, err
		} else if words.areIn(entry) {
			page.Items, size = append(page.Items, entry), size+len(payload)
		}
	}
	return page, rows.Err()
}

// listQuery leads the planner to the index of the filter's narrowest id, by hiding the other columns from it.
func listQuery(columns, tenant string, filter *v1.ListEntriesRequest, within stretch, count int) (query string, arguments []any) {
	arguments = []any{within.low, within.high, count}
	conditions := []string{"number BETWEEN $1 AND $2"}
	where := func(condition string, argument any) {
		arguments = append(arguments, argument)
		conditions = append(conditions, strings.Replace(condition, "?", "$"+strconv.Itoa(len(arguments)), 1))
	}
	indexed := false
	for _, by := range [][2]string{{"run_id", filter.RunId}, {"sandbox_id", filter.SandboxId}, {"task_id", filter.TaskId}, {"tenant", tenant}, {"key_id", filter.KeyId}} {
		switch column, id := by[0], by[1]; {
		case id == "" && column != "tenant":
		case indexed:
			where(column+" || '' = ?", id)
		default:
			where(column+" <> '' AND "+column+" = ?", id)
			indexed = true
		}
	}
	if wanted := append([]string{filter.Type}, filter.Types...); filter.Type != "" || len(filter.Types) > 0 {
		where("type LIKE ANY (?)", typePatterns(wanted))
	}
	if len(filter.ExceptTypes) > 0 {
		where("type NOT LIKE ALL (?)", typePatterns(filter.ExceptTypes))
	}
	if filter.Since != nil {
		where("time >= ?", filter.Since.AsTime())
	}
	if filter.Until != nil {
		where("time < ?", filter.Until.AsTime())
	}
	order := "number"
	if filter.NewestFirst {
		order += " DESC"
	}
	return "SELECT " + columns + " FROM entries WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + order + " LIMIT $3", arguments
}

var toLike = strings.NewReplacer("_", `\_`, "*", "%")

// typePatterns turns types and families into patterns for LIKE.
func typePatterns(types []string) []string {
	patterns := make([]string, len(types))
	for i, name := range types {
		patterns[i] = toLike.Replace(name)
	}
	return patterns
}

const entryColumns = "number, id, time, type, key_id, task_id, sandbox_id, run_id, payload"

func scanEntry(rows pgx.Rows) (e *v1.Entry, payload []byte, err error) {
	e = new(v1.Entry)
	var at time.Time
	err = rows.Scan(&e.Number, &e.Id, &at, &e.Type, &e.KeyId, &e.TaskId, &e.SandboxId, &e.RunId, &payload)
	e.Time = timestamppb.New(at)
	return e, payload, err
}

func addPayload(e *v1.Entry, payload []byte) error {
	var logged audit.Entry
	if e.Dropped = payload == nil; !e.Dropped && json.Unmarshal(payload, &logged) != nil {
		return connect.NewError(connect.CodeDataLoss, fmt.Errorf("the log is damaged: entry %d cannot be read", e.Number))
	}
	e.Source, e.Details = logged.Source, logged.Details
	return nil
}
