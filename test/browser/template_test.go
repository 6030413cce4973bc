package browser

import (
	"fmt"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestTheFirstCallStartsTheTemplatesBuild(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, "--cache="+stack.CacheOfBase(t), "--pool-min=-1")
	pack, err := s.Tools.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: "doc.extract"})
	check(t, err)
	_, err = s.Tools.Packs.ApprovePack(t.Context(), &toolsv1.ApprovePackRequest{Name: pack.Name, Digest: pack.Digest, Terms: &glovebox.Terms{Isolation: "process"}})
	check(t, err)
	stack.Eventually(t, func() error {
		result, err := s.Tools.Call(t.Context(), pack.Name, file("Text"), glovebox.CallOptions{})
		if result.GetError().GetCode() != "unavailable" {
			t.Fatalf("got %v, %v", result, err)
		}
		contains(t, err.Error(), "the host is building it", "glovebox template build browser")
		if !strings.Contains(err.Error(), "copying the base template") {
			return fmt.Errorf("the build has not begun: %w", err)
		}
		return nil
	})
}
