package stack

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// ToolsFor returns a client that calls the instance's tool layer with key.
func (s *Stack) ToolsFor(t testing.TB, key string) *glovebox.Tools {
	t.Helper()
	client, err := glovebox.NewTools(glovebox.Options{URL: s.ToolsURL, Key: key})
	Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// NewKey makes a key of the tenant, with a role such as `agent`.
func (n *Tenant) NewKey(t testing.TB, role string) *gloveboxv1.Key {
	t.Helper()
	key, err := n.CreateKey(t.Context(), &gloveboxv1.CreateKeyRequest{Role: role})
	Check(t, err)
	return key
}

// ApprovePack approves a pack with an admin's client, under terms that may be nil.
// Unless they name an isolation, a pack that has a sandbox gets the override `process`.
func ApprovePack(t testing.TB, admin *glovebox.Tools, name string, terms *glovebox.Terms) *glovebox.Pack {
	t.Helper()
	found, err := admin.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: name, Newest: true})
	Check(t, err)
	request := &toolsv1.ApprovePackRequest{Name: name, Terms: &glovebox.Terms{}}
	if found.Kind != "http" {
		request.Terms.Isolation = "process"
	}
	proto.Merge(request.Terms, terms)
	approved, err := admin.Packs.ApprovePack(t.Context(), request)
	Check(t, err)
	return approved
}

// AddPack adds a pack with an admin's client. files are pairs of a path and its content.
func AddPack(t testing.TB, admin *glovebox.Tools, manifest string, files ...string) *glovebox.Pack {
	t.Helper()
	folder := pack.Files{pack.ManifestFile: []byte(manifest)}
	for i := 0; i < len(files); i += 2 {
		folder[files[i]] = []byte(files[i+1])
	}
	added, err := admin.AddPack(t.Context(), folder)
	Check(t, err)
	return added
}
