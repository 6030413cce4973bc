package gate

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// The most that a host is given ahead of need.
const (
	maxRequestShare = 1000
	maxUploadShare  = 16 << 20
)

// readsPerWrite gives a key's limit on reads that stop at the gate.
const readsPerWrite = 10

// maxWritten is the most writes that a refusal lists.
const maxWritten = 4096

func keyCounter(subject *gatev1.Subject) string { return "key " + subject.KeyId }

func taskCounter(subject *gatev1.Subject) string { return "task " + subject.TaskId }

// checkWriteLimits refuses one more write of a task that is locked. The limits by the hour apply only to a grant that is new.
func (t *transaction) checkWriteLimits(ctx context.Context, subject *gatev1.Subject, isNew bool) (*gatev1.Answer, error) {
	if !subject.Hourly {
		if counts, err := t.GetCounts(ctx, subject.Tenant, subject.TaskId); err != nil {
			return nil, err
		} else if counts.Writes >= int64(subject.MaxWrites) {
			return refuse("", gatev1.Cause_CAUSE_LIMIT, "the task has reached its limits.writes of %d, so further writes need another task", subject.MaxWrites), nil
		}
	}
	if !isNew {
		return nil, nil
	}
	if subject.Hourly {
		if usedUp, err := t.isHourUsedUp(ctx, subject, taskCounter(subject), int64(subject.MaxWrites)); err != nil {
			return nil, err
		} else if usedUp {
			return refuse("", gatev1.Cause_CAUSE_LIMIT, "the task has made %d risky writes within an hour, which is its limit; try again later", subject.MaxWrites), nil
		}
	}
	usedUp, err := t.isHourUsedUp(ctx, subject, keyCounter(subject), int64(subject.KeyWritesPerHour))
	if err == nil && usedUp {
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the tasks of key %s have reached the tenant's key_writes_per_hour of %d", subject.KeyId, subject.KeyWritesPerHour), nil
	}
	return nil, err
}

func (t *transaction) isHourUsedUp(ctx context.Context, subject *gatev1.Subject, counter string, most int64) (bool, error) {
	if most == 0 {
		return true, nil
	}
	return t.IsUsedUp(ctx, db.IsUsedUpParams{Tenant: subject.Tenant, Counter: counter, Most: most, Since: t.now.Add(-time.Hour)})
}

// addWritten completes the refusal of a write for a limit.
func (q *question) addWritten(ctx context.Context, refusal *gatev1.Refusal) error {
	slots, err := q.TaskSlots(ctx, q.Subject.Tenant, q.Subject.TaskId, maxWritten+1)
	if err == nil && len(slots) <= maxWritten {
		refusal.Written = new(gatev1.Written)
		for _, slot := range slots {
			refusal.Written.WriteKeys = append(refusal.Written.WriteKeys, slot[1:])
		}
	}
	return err
}

// countWrite counts a write of a task that is locked, or refuses it.
func (t *transaction) countWrite(ctx context.Context, subject *gatev1.Subject, isNew bool) (*gatev1.Answer, error) {
	if err := t.Lock(ctx, keyCounter(subject)); err != nil {
		return nil, err
	}
	if refusal, err := t.checkWriteLimits(ctx, subject, isNew); refusal != nil || err != nil {
		return refusal, err
	}
	if isNew {
		if err := t.AddUse(ctx, subject.Tenant, keyCounter(subject)); err != nil {
			return nil, err
		}
	}
	if isNew && subject.Hourly {
		if err := t.AddUse(ctx, subject.Tenant, taskCounter(subject)); err != nil {
			return nil, err
		}
	}
	return nil, t.AddCounts(ctx, db.AddCountsParams{Tenant: subject.Tenant, TaskID: subject.TaskId, Writes: 1})
}

func readCounter(subject *gatev1.Subject) string { return "reads of " + subject.KeyId }

// checkReads refuses a read that stops at the gate once too often. Each leaves a record, so a loop must meet a limit.
func (q *question) checkReads(ctx context.Context) (*gatev1.Answer, error) {
	subject := q.Subject
	counter, most := readCounter(subject), max(1, int64(subject.KeyWritesPerHour))*readsPerWrite
	if err := q.Lock(ctx, counter); err != nil {
		return nil, err
	}
	if usedUp, err := q.isHourUsedUp(ctx, subject, counter, most); err != nil {
		return nil, err
	} else if usedUp {
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the tasks of key %s have asked for %d reads at risk pii in an hour, which is %d times the tenant's key_writes_per_hour",
			subject.KeyId, most, readsPerWrite), nil
	}
	return nil, nil
}

func (s *service) Draw(ctx context.Context, req *gatev1.DrawRequest) (*gatev1.Allowance, error) {
	subject := req.Subject
	return transact(ctx, s, func(t *transaction) (*gatev1.Allowance, error) {
		if err := t.lockTask(ctx, subject); err != nil {
			return nil, err
		}
		counts, err := t.GetCounts(ctx, subject.Tenant, subject.TaskId)
		if err != nil {
			return nil, err
		}
		requests, enough := share(req.Requests, counts.Requests, subject.MaxRequests, maxRequestShare)
		if !enough {
			return exhausted("the task has reached its limits.requests of %d", subject.GetMaxRequests()), nil
		}
		uploadBytes, enough := share(req.UploadBytes, counts.UploadBytes, subject.MaxUploadBytes, maxUploadShare)
		if !enough {
			return exhausted("it would take the task past its limits.upload_mib of %d", subject.GetMaxUploadBytes()>>20), nil
		}
		err = t.AddCounts(ctx, db.AddCountsParams{Tenant: subject.Tenant, TaskID: subject.TaskId, Requests: requests, UploadBytes: uploadBytes})
		return &gatev1.Allowance{Requests: requests, UploadBytes: uploadBytes}, err
	})
}

func exhausted(format string, limit int64) *gatev1.Allowance {
	return &gatev1.Allowance{Refusal: refuse("", gatev1.Cause_CAUSE_LIMIT, format, limit).GetRefusal()}
}

// share returns how much a host gets for a need, or gives back. Shares shrink with what
// is left, so that near a limit no host sits on what another needs.
func share(need, taken int64, limit *int64, largest int64) (amount int64, enough bool) {
	switch {
	case need <= 0:
		return max(need, -taken), true
	case limit == nil:
		return max(need, largest), true
	}
	left := *limit - taken
	return max(need, min(left/16, largest)), need <= left
}
