package gate

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
)

const maxWait = 30 * time.Second

func (s *service) Await(ctx context.Context, req *gatev1.AwaitRequest) (answer *gatev1.Answer, err error) {
	err = s.changes.Until(ctx, req.ApprovalId, min(req.Wait.AsDuration(), maxWait), func() (done bool, err error) {
		answer, err = transact(ctx, s, func(t *transaction) (*gatev1.Answer, error) {
			a, err := t.lockOwn(ctx, req.Subject, req.ApprovalId)
			switch {
			case err != nil:
				return nil, err
			case a.Outcome == sending:
				return wait(a), nil
			case a.State == approved && (isRetried(a.Kind) || req.Subject.HostId != ""):
				return &gatev1.Answer{ApprovalId: a.ID}, nil
			}
			return t.stand(ctx, a)
		})
		return answer.GetWait() == nil, err
	})
	return answer, err
}
