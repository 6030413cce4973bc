package credential

import (
	"net/http"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy/stake"
)

const gitPushType = "application/x-git-receive-pack-request"

// IsEmptyPush reports whether the request, with this body, is the push of no ref by which git
// tries its login before a large one.
func (m *Message) IsEmptyPush(slot *Slot, body []byte) bool {
	r := m.request
	return r.Method == http.MethodPost && strings.HasSuffix(r.RequestURI, "/git-receive-pack") && !strings.ContainsAny(r.RequestURI, ";%\\") &&
		stake.IsGit(r, gitPushType) && string(body) == "0000" && (slot == nil || slot.Binding.Aws == nil)
}
