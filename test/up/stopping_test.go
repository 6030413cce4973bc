package up

import (
	"io"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAStoppingReplicaServesOnForItsDelay(t *testing.T) {
	t.Parallel()
	l := stack.StartHostless(t)
	api := l.Services["api"]
	fails(t, l.CLI(t, "serve", "api", "--stop-delay=61s"), "--stop-delay must be from 0s to 1m")
	api.Stop(t)
	api.Start(t, "--stop-delay=1m")
	l.URL = "http://" + api.Address
	api.Signal(t, syscall.SIGTERM)
	began := time.Now()
	eventually(t, "it says that it is stopping", func() bool {
		response, err := http.Get(l.URL + "/readyz")
		must(t, err)
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		return response.StatusCode == http.StatusServiceUnavailable && string(reply) == "not ready: stopping\n"
	})
	must(t, stack.ErrOf(l.ClientFor(t, l.Key).CreateKey(t.Context(), &gloveboxv1.CreateKeyRequest{Role: "runner"})))
	if api.Stop(t); time.Since(began) >= time.Minute {
		t.Error("a second signal did not end the delay")
	}
}
