package compute

import (
	"testing"

	"connectrpc.com/connect"
)

func TestATenantHasSoManyConnections(t *testing.T) {
	ports := NewPorts(nil)
	var releases []func()
	take := func(tenant string) error {
		release, err := ports.take(tenant)
		if err == nil {
			releases = append(releases, release)
		}
		return err
	}
	for range maxTenantConnections {
		if err := take("acme"); err != nil {
			t.Fatal(err)
		}
	}
	if err := take("acme"); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("one too many: %v", err)
	}
	if err := take("other"); err != nil {
		t.Errorf("another tenant's: %v", err)
	}
	for _, release := range releases {
		release()
	}
	if len(ports.open) > 0 {
		t.Errorf("still counted: %v", ports.open)
	}
}
