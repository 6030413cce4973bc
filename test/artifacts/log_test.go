package artifacts

import (
	"fmt"
	"net/http"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestDownloadsAreLogged(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	a := admin.stage(t, "report")
	stack.Must(admin.read(t, a.Id))(t)
	status, _, _ := admin.newKey(t, "auditor").download(t, a.Id)
	stack.Equal(t, "the download", status, http.StatusOK)
	stack.Eventually(t, func() error {
		keys := map[string]bool{}
		for _, entry := range stack.All(t, admin.ListEntries(t.Context(), glovebox.EntryFilter{Type: "artifact.read"})) {
			stack.Equal(t, "what was read", entry.TaskId+entry.Details["artifact"]+entry.Details["sha256"], a.TaskId+a.Id+hashOf("report"))
			keys[entry.KeyId] = true
		}
		if len(keys) != 2 {
			return fmt.Errorf("the readers are %v", keys)
		}
		return nil
	})
}
