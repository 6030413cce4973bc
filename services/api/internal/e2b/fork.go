package e2b

import (
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxCopies is the API's limit.
const maxCopies = 64

// forkResult has one of its fields.
type forkResult struct {
	Sandbox *connection `json:"sandbox,omitempty"`
	Error   *problem    `json:"error,omitempty"`
}

// fork leaves the copies in their source's task, so that they share its limits, budget and labels.
func (a *Adapter) fork(w http.ResponseWriter, r *http.Request) error {
	ctx, until := r.Context(), time.Now().Add(patience)
	asked := struct {
		Timeout *int32 `json:"timeout"`
		Count   int32  `json:"count"`
	}{Count: 1}
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	if asked.Count < 1 || asked.Count > maxCopies {
		return fault.Invalid("count", "must be from 1 to %d", maxCopies)
	}
	ttl, err := lifetime(ctx, "timeout", asked.Timeout)
	if err != nil {
		return err
	}
	source, err := a.started(r)
	if err != nil {
		return err
	}
	kept, err := a.optionsOf(ctx, source.Id)
	if err != nil {
		return err
	}
	copies, err := a.api.Sandboxes.ForkSandbox(ctx, &v1.ForkSandboxRequest{Id: source.Id, Count: uint32(asked.Count), Ttl: ttl})
	if err != nil {
		return a.unlessEnded(r, err)
	}
	results := make([]forkResult, len(copies.Items))
	for i, sandbox := range copies.Items {
		if made, err := a.handOver(ctx, sandbox, kept, until); err != nil {
			results[i].Error = new(problemOf(shown.Public(ctx, err)))
		} else {
			results[i].Sandbox = &made
		}
	}
	writeJSON(w, http.StatusCreated, results)
	return nil
}
