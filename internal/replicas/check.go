package replicas

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Check returns a test that a call through client would reach a replica which is well, and which takes our certificate.
func Check(client *http.Client, baseURL string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(baseURL, "/")+HealthPath, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		// A service with nothing to check has no such route.
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound {
			return fmt.Errorf("%s answered %s %s", HealthPath, response.Status, reason)
		}
		return nil
	}
}
