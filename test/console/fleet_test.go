package console

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// An instance of its own, since its one host is cordoned. The specs run one after the other.
func TestHostsAndTenants(t *testing.T) {
	t.Parallel()
	s, instance := ownScene(t, "--pool-min=1")
	database, err := pgx.Connect(t.Context(), "postgres://cluster_owner@/api?sslmode=disable&host="+instance.RunPath("db"))
	stack.Check(t, err)
	defer database.Close(t.Context())
	// As a host leaves it that was cordoned and then stopped, which test/hosts does with a real one.
	_, err = database.Exec(t.Context(), "INSERT INTO cordons (host_id, revision, cordoned_at, comment) VALUES ('retired', 1, now(), 'Failing disk')")
	stack.Check(t, err)
	s.play(t, "fleet")
}
