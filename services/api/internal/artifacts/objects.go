package artifacts

import (
	"context"

	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Objects lists what the artifacts need of the two buckets.
func Objects(ctx context.Context, st *store.Store) (inStaging, inPublished []string, err error) {
	rows, err := st.ArtifactsWithObjects(ctx)
	for _, a := range rows {
		if a.State == promoted {
			inPublished = append(inPublished, a.PublishedAs)
		} else {
			inStaging = append(inStaging, stagedName(db.Artifact{Tenant: a.Tenant, ID: a.ID}))
		}
	}
	return inStaging, inPublished, err
}
