package billing

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

func invalid(format string, args ...any) error {
	return connect.NewError(connect.CodeInvalidArgument, fmt.Errorf(format, args...))
}

// usageQuery is a request for usage that has been checked.
type usageQuery struct {
	tenant, by, keyID, taskID string
	from, to                  time.Time
	// start is the least key, task or day of the page.
	start string
	size  int
	// top says that the one page is of the costliest.
	top bool
}

func parseUsageQuery(req *gloveboxv1.GetUsageRequest, now time.Time) (q usageQuery, err error) {
	q = usageQuery{tenant: req.Tenant, by: req.By, keyID: req.KeyId, taskID: req.TaskId, size: int(min(cmp.Or(req.PageSize, defaultPageSize), maxPageSize))}
	switch {
	case q.tenant == "" || !isName(q.tenant) || !isName(q.keyID) || !isName(q.taskID):
		return q, invalid("tenant is required, and it, key_id and task_id must be printable names")
	case !slices.Contains([]string{"", "key", "task", "day"}, q.by):
		return q, invalid("by must be key, task or day")
	case req.Top > 0 && q.by != "key" && q.by != "task":
		return q, invalid("top ranks keys or tasks; set by to key or task")
	case req.Top > 0 && req.PageToken != "":
		return q, invalid("top gives one page; drop page_token")
	case req.Top > 0:
		q.top, q.size = true, int(min(req.Top, maxPageSize))
	}
	if req.PageToken != "" {
		token, err := base64.RawURLEncoding.DecodeString(req.PageToken)
		start, sameKind := strings.CutPrefix(string(token), q.by+":")
		if err != nil || !sameKind || q.by == "" || !isName(start) {
			return q, invalid("page_token is not from this list; start again without one")
		}
		q.start = start
	}
	q.from, q.to, err = parseDays(req, now)
	return q, err
}

// parseDays leaves the end open if only `from` is given, and begins with its month if only `to` is.
func parseDays(req *gloveboxv1.GetUsageRequest, now time.Time) (from, to time.Time, err error) {
	from, to = monthOf(now)
	if req.From != "" || req.TaskId != "" {
		to = lastDay
	}
	if req.To != "" {
		if to, err = time.Parse(time.DateOnly, req.To); err != nil {
			return from, to, invalid("to is %.32q, which is no day; write YYYY-MM-DD", req.To)
		}
		from, _ = monthOf(to)
	}
	if req.TaskId != "" {
		from = time.Time{}
	}
	if req.From != "" {
		if from, err = time.Parse(time.DateOnly, req.From); err != nil {
			return from, to, invalid("from is %.32q, which is no day; write YYYY-MM-DD", req.From)
		}
	}
	if req.From != "" && req.To != "" && from.After(to) {
		return from, to, invalid("from is after to")
	}
	return from, to, nil
}

// dayRates selects what one unit of each meter costs on the day k.day.
var dayRates = eachMeter(`coalesce((SELECT price::float8 / per FROM prices WHERE meter = '@' AND first_day <= k.day ORDER BY first_day DESC LIMIT 1), 0) AS @`)

// sql selects rows for [eachSum] from the smallest table that can answer, for one group more than the page has.
// Of days it selects all, since a day's rounding depends on those before it.
func (q usageQuery) sql() string {
	const (
		days  = `tenant = @tenant AND day BETWEEN @from AND @to`
		ofKey = ` AND (@key::text = '' OR key_id = @key)`
	)
	id, onPage := `''::text`, ``
	switch q.by {
	case "day":
		id = `to_char(day, 'YYYY-MM-DD')`
	case "key", "task":
		id, onPage = q.by+"_id", ` AND `+q.by+`_id >= @start`
	}
	sel := `SELECT ` + id + `, day, ` + meterColumns
	switch {
	case q.taskID != "":
		return sel + ` FROM (SELECT * FROM usage_by_task WHERE tenant = @tenant AND task_id = @task OFFSET 0) u
			WHERE ` + days + ofKey + onPage
	case q.top && q.by == "task":
		// The database only picks the tasks, in floating point. Their bills are then made as all others are.
		return `WITH rates AS MATERIALIZED (SELECT day, key_id, ` + dayRates + ` FROM usage_by_key k WHERE ` + days + ofKey + `)
			` + sel + ` FROM (
				SELECT u.task_id AS id FROM rates r,
				LATERAL (SELECT * FROM usage_by_task WHERE tenant = @tenant AND day = r.day AND key_id = r.key_id AND day > '-infinity' OFFSET 0) u
				GROUP BY id ORDER BY sum(` + strings.ReplaceAll(eachMeter("u.@::float8 * r.@"), ",", " +") + `) DESC, id LIMIT @groups
			) costliest,
			LATERAL (SELECT * FROM usage_by_task WHERE tenant = @tenant AND task_id = costliest.id OFFSET 0) u WHERE ` + days + ofKey
	case q.top:
		return sel + ` FROM usage_by_key WHERE ` + days + ofKey
	case q.by == "task":
		// The page's tasks are among the first of each day and key. The odd terms are those of the index.
		return sel + ` FROM (
			SELECT u.*, dense_rank() OVER (ORDER BY u.task_id) AS place
			FROM (SELECT day, key_id FROM usage_by_key WHERE ` + days + ofKey + `) k,
			LATERAL (SELECT * FROM usage_by_task WHERE tenant = @tenant AND day = k.day AND key_id = k.key_id
				AND day > '-infinity' AND task_id || '' >= @start ORDER BY task_id || '' LIMIT @groups) u
		) ranked WHERE place <= @groups`
	case q.by == "key":
		return sel + ` FROM (
			SELECT *, dense_rank() OVER (ORDER BY key_id) AS place FROM usage_by_key WHERE ` + days + ofKey + ` AND key_id >= @start
		) ranked WHERE place <= @groups`
	case q.keyID != "":
		return sel + ` FROM usage_by_key WHERE ` + days + ` AND key_id = @key`
	}
	return sel + ` FROM usage_by_tenant WHERE ` + days
}

// queueBills loads the prices, and fills the map with a bill for each group that the statement selects.
func queueBills(batch *pgx.Batch, book *PriceBook, sql string, args ...any) map[string]*bill {
	bills := map[string]*bill{}
	book.queueLoad(batch)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		return eachSum(rows, func(group string, day time.Time, q *quantities) {
			if bills[group] == nil {
				bills[group] = &bill{}
			}
			bills[group].add(book, day, q)
		})
	})
	return bills
}

func reportable(quantity *big.Int) (int64, error) {
	if !quantity.IsInt64() {
		return 0, connect.NewError(connect.CodeOutOfRange, errors.New("a quantity does not fit in 64 bits; ask for the usage of fewer days"))
	}
	return quantity.Int64(), nil
}

// GetUsage lists every meter if the reply is not grouped, and otherwise those that a key, task or day has used.
func (s *Service) GetUsage(ctx context.Context, req *gloveboxv1.GetUsageRequest) (*gloveboxv1.Usage, error) {
	q, err := parseUsageQuery(req, s.now())
	if err != nil {
		return nil, err
	}
	var (
		batch pgx.Batch
		book  PriceBook
	)
	bills := queueBills(&batch, &book, q.sql(), pgx.NamedArgs{
		"tenant": q.tenant, "from": q.from, "to": q.to, "key": q.keyID, "task": q.taskID, "start": q.start, "groups": q.size + 1,
	})
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	if q.by == "" && len(bills) == 0 {
		bills[""] = &bill{}
	}
	groups := sumGroups(bills)
	switch {
	case q.by == "day":
		roundAsRunningTotals(groups)
		groups = slices.DeleteFunc(groups, func(g *group) bool { return g.id < q.start })
	case q.top:
		slices.SortStableFunc(groups, func(a, b *group) int { return b.total.Cmp(a.total) })
		groups = groups[:min(len(groups), q.size)]
	}
	reply := &gloveboxv1.Usage{Currency: book.currency}
	if len(groups) > q.size {
		groups, reply.NextPageToken = groups[:q.size], base64.RawURLEncoding.EncodeToString([]byte(q.by+":"+groups[q.size].id))
	}
	for _, g := range groups {
		items, err := g.items(q.by)
		if err != nil {
			return nil, err
		}
		reply.Items = append(reply.Items, items...)
	}
	return reply, nil
}
