package cordons

import (
	"cmp"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Order is what an operator wants of a host. The zero value puts it in service.
type Order struct {
	Cordon, Drain bool
	// KillAfter is nil for a drain without a deadline.
	KillAfter *time.Duration
	Comment   string
}

// apply returns a host's row after the order, and the events of what changed.
func (o Order) apply(row db.Cordon, onHost *hostv1.Cordon, now time.Time) (_ db.Cordon, news []*v1.Event) {
	note := func(kind string) map[string]string {
		details := map[string]string{}
		if o.Comment != "" {
			details[events.Private+"comment"] = o.Comment
		}
		news = append(news, &v1.Event{Type: kind, Details: details})
		return details
	}
	// The host is ahead of a database that was restored from a backup, and would ignore its revisions.
	if o.Cordon != (row.CordonedAt != nil) || onHost.GetRevision() > row.Revision {
		row = db.Cordon{HostID: row.HostID, Revision: max(row.Revision, onHost.GetRevision()) + 1}
		if !o.Cordon {
			note("host.uncordoned")
			return row, news
		}
		row.CordonedAt = &now
		note("host.cordoned")
	}
	row.Comment = cmp.Or(o.Comment, row.Comment)

	var deadline *time.Time
	if o.KillAfter != nil {
		deadline = new(now.Add(*o.KillAfter))
	}
	var details map[string]string
	switch draining := isDraining(row); {
	case o.Drain && row.DrainStartedAt == nil:
		row.DrainStartedAt, row.Deadline = &now, deadline
		details = note("host.drain_started")
	case o.Drain && draining && (deadline != nil || row.Deadline != nil):
		row.Deadline = deadline
		details = note("host.deadline_changed")
	case !o.Drain && draining:
		row.DrainStartedAt, row.Deadline = nil, nil
		note("host.drain_stopped")
	}
	if details != nil && deadline != nil {
		details["deadline"] = deadline.UTC().Format(time.RFC3339)
	}
	return row, news
}

func isDraining(row db.Cordon) bool { return row.DrainStartedAt != nil && row.DrainedAt == nil }
