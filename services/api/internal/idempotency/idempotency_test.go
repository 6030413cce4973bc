package idempotency

import (
	"fmt"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
)

func TestOnlyOneUnforeseenRepeatIsTriedAsACreate(t *testing.T) {
	st := storetest.NewDatabase(t).Store
	tryAll := func(records *Records) (tries int) {
		for i := range 5 {
			claim, _ := NewClaim("key", fmt.Sprint(i), &v1.CreateSandboxRequest{})
			_, err := records.Once(t.Context(), claim, func() error {
				tries++
				return claim.Record(t.Context(), st.Queries, "object")
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		return tries
	}
	if first, atAnotherReplica := tryAll(NewRecords(st)), tryAll(NewRecords(st)); first != 5 || atAnotherReplica != 1 {
		t.Errorf("%d creates were tried, and then %d repeats", first, atAnotherReplica)
	}
}
