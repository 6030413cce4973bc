package handler

import (
	"io"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/load"
)

// smallBytes is what a request that does not say its length counts as, until more of it arrives.
const smallBytes = 64 << 10

var requestLimits = load.Limits{
	Of:      "requests",
	Key:     load.Amount{Count: 256, Bytes: 48 << 20},
	Tenant:  load.Amount{Count: 1024, Bytes: 96 << 20},
	Replica: load.Amount{Count: 16384, Bytes: 512 << 20},
}

// metered bounds the memory that the open requests of a key and of a tenant take, before their bodies are read.
func metered(meter *load.Meter, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, release := callers.From(r.Context()), func() {}
		defer func() { release() }()
		admit := func(size int64) error {
			larger, err := meter.Admit(requestLimits, caller.Tenant, caller.KeyId, int(min(size, maxRequestBytes)))
			if err != nil {
				return fault.Throttled(time.Second, "%v", err)
			}
			release()
			release = larger
			return nil
		}
		size := r.ContentLength
		if size < 0 {
			size = smallBytes
			r.Body = &growingBody{ReadCloser: r.Body, left: smallBytes, grow: func() error { return admit(maxRequestBytes) }}
		}
		if err := admit(size); err != nil {
			callers.Errors.Write(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// growingBody asks once for room, when more than left bytes have been read.
type growingBody struct {
	io.ReadCloser
	left    int
	grow    func() error
	refusal error
}

func (b *growingBody) Read(p []byte) (int, error) {
	if b.left < 0 && b.grow != nil {
		b.refusal, b.grow = b.grow(), nil
	}
	if b.refusal != nil {
		return 0, b.refusal
	}
	n, err := b.ReadCloser.Read(p)
	b.left -= n
	return n, err
}
