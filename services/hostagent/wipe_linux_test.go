package hostagent

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

func TestAWipeOutwaitsAFetchThatNobodyWants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fetches
		pools := pool.New(pool.Config{
			Peek: func(string) (template.Template, error) { return template.Template{}, template.ErrNotFound },
			Resolve: f.counting(func(string) (template.Template, error) {
				time.Sleep(time.Minute)
				return template.Template{}, nil
			}),
		})
		soon := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
			t.Cleanup(cancel)
			return ctx
		}
		if _, err := pools.Find(soon(), "theirs"); err == nil {
			t.Error("the start did not give up")
		}
		if f.await(soon()) == nil {
			t.Error("the wipe went on beside the fetch")
		}
		if err := f.await(soon()); err != nil {
			t.Error(err)
		}
	})
}
