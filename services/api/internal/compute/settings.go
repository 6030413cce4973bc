package compute

import (
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
)

// settings are what a sandbox keeps of its request, and one for a single run lacks.
type settings struct {
	metadata []string
	cwd      string
	// renewal is set for one that pauses when its time is over: how long it then lives again.
	renewal time.Duration
}

func settingsOf(req *v1.CreateSandboxRequest, life time.Duration) (made settings, err error) {
	if req.OnExpiry == OnExpiry(true) {
		made.renewal = max(life, time.Millisecond)
	}
	if made.metadata, err = admit.Metadata(req.Metadata); err == nil {
		made.cwd, err = admit.Cwd(req.Cwd)
	}
	return made, err
}

// OnExpiry is the API's word for what becomes of a sandbox when its time is over.
func OnExpiry(pauses bool) string {
	if pauses {
		return "pause"
	}
	return "end"
}

// shownWhileWaiting encodes what [Execution.Shown] returns.
func (o order) shownWhileWaiting() ([]byte, error) {
	return proto.Marshal(&v1.Sandbox{
		Metadata: admit.MetadataOf(o.settings.metadata), Cwd: o.settings.cwd, OnExpiry: OnExpiry(o.settings.renewal > 0), Volumes: o.mounts.Shown(),
	})
}

// Shown returns a sandbox with only the fields that repeat the execution's request.
func (e *Execution) Shown() *v1.Sandbox {
	shown := new(v1.Sandbox)
	_ = proto.Unmarshal(e.Settings, shown) // The API encoded it.
	return shown
}
