package stored

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/s3test"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestErasureInS3(t *testing.T) {
	t.Parallel()
	const doomed, neighbour = "doomed-tenant", "doomed-tenan"
	at, server := newShop(t, doomed, neighbour), s3test.Start(t)
	s := stack.Prepare(t, append(at.flags, "--s3-endpoint="+server.Endpoint)...)
	for _, name := range []string{"staging", "published", "templates"} {
		s.Flags = append(s.Flags, fmt.Sprintf("--%s=s3://%s/%[1]s", name, s3test.Bucket))
	}
	s.Env = []string{"GLOVEBOX_S3_ACCESS_KEY_ID=" + server.AccessKeyID, "GLOVEBOX_S3_SECRET_ACCESS_KEY=" + server.SecretAccessKey}
	check(t, s.Launch())
	kept := plant(t, s, neighbour)
	plant(t, s, doomed)
	foldersOf := func(tenant string) (folders []string) {
		for _, key := range server.Keys(t, "") {
			if folder, _, found := strings.Cut(key, "/"+tenant+"/"); found {
				folders = append(folders, folder)
			}
		}
		return slices.Compact(folders)
	}
	planted := fmt.Sprint(foldersOf(doomed))
	stack.Contains(t, planted, "published", "staging", "templates", "_volumes", "_snapshots")

	stack.Must(s.Client.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: doomed}))(t)
	ledger := database(t, s, "ledger")
	stack.Eventually(t, func() error {
		if count(t, ledger, "entries WHERE tenant = $1 AND type = 'tenant.erased'", doomed) == 0 {
			return fmt.Errorf("it is not logged as erased, and has objects in %v", foldersOf(doomed))
		}
		return nil
	})
	stack.Equal(t, "where it still has objects", fmt.Sprint(foldersOf(doomed)), "[]")
	stack.Equal(t, "where its neighbour has", fmt.Sprint(foldersOf(neighbour)), planted)
	kept.verify(t, s, at)
}
