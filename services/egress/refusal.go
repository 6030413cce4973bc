package egress

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/services/egress/attempts"
)

// The header of a reply that egress made itself says whether it denied or failed.
const (
	deniedHeader = "Glovebox-Denied"
	failedHeader = "Glovebox-Error"
)

// refusal is why something did not go out: a denial, with status 403, or else a failure.
type refusal struct {
	status      int
	reason, fix string
}

func denied(reason, fix string) *refusal { return &refusal{http.StatusForbidden, reason, fix} }

func failed(status int, format string, args ...any) *refusal {
	return &refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

// lastFailure lets all who queued behind a call that failed share its outcome, where each would wait out its own.
type lastFailure struct {
	refusal *refusal
	at      time.Time
}

func (f *lastFailure) note(r *refusal) *refusal {
	f.refusal, f.at = r, time.Now()
	return r
}

// record keeps a refusal for the run's result. Call it before the program can see the refusal, and exit.
func (b *sandbox) record(attempt attempts.Attempt, r *refusal) {
	b.attempts.Denied(attempt, r.reason, r.fix)
}

func (r *refusal) answer(w http.ResponseWriter, request *http.Request, attempt attempts.Attempt) {
	name, code := failedHeader, "failed"
	if r.status == http.StatusForbidden {
		name, code = deniedHeader, "denied"
	}
	// Many clients read no answer until they have sent their body.
	if request.ContentLength != 0 && request.ProtoMajor == 1 && request.Header.Get("Expect") == "" {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * time.Second))
		_, _ = io.CopyN(io.Discard, request.Body, 64<<20)
		w.Header().Set("Connection", "close")
	}
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct {
		Error  string `json:"error"`
		Reason string `json:"reason"`
		Host   string `json:"host"`
		Rule   string `json:"rule,omitempty"`
	}{code, r.reason, attempt.Host, r.fix})
	quoted := strconv.QuoteToASCII(r.reason)
	w.Header().Set(name, quoted[1:len(quoted)-1])
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, body.String())
}
